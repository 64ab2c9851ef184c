// Builds the page from nodes. Text is only ever set as text, so nothing that a worker wrote can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string | false | null | undefined)} children
 */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) element.append(child);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} label @param {() => unknown} onclick */
export const button = (label, onclick, className = "") => h("button", { type: "button", className, onclick }, label);

/**
 * Makes `nodes` the children of `parent`. A node that is already in place is not touched, and so keeps its focus.
 * @param {Element} parent @param {Element[]} nodes
 */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/** Waits while a button is held down. If the page changed under it, the click would be lost. */
export async function released() {
  while (document.querySelector("button:active")) await new Promise((resume) => setTimeout(resume, 20));
}

/** Gives the same node for a key for as long as what it shows is the same. */
export function nodeCache() {
  /** @type {Map<string, {shown: string, node: HTMLElement}>} */
  const nodes = new Map();
  /** @param {string} key @param {unknown} data @param {() => HTMLElement} build */
  return (key, data, build) => {
    const shown = JSON.stringify(data);
    const known = nodes.get(key);
    if (known?.shown === shown) return known.node;
    const node = build();
    nodes.set(key, { shown, node });
    return node;
  };
}

/**
 * Buttons of which one is on. The choice is kept in the browser.
 * @param {string} name @param {string[]} labels @param {(label: string) => void} onChange
 */
export function choice(name, labels, onChange) {
  const current = () => labels.find((label) => label === localStorage.getItem(name)) ?? labels[0];
  const mark = () => {
    for (const each of buttons) each.ariaPressed = String(each.textContent === current());
  };
  const buttons = labels.map((label) =>
    button(label, () => {
      localStorage.setItem(name, label);
      mark();
      onChange(label);
    }),
  );
  mark();
  return { buttons, current };
}

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
