// A change, unified or split, with the spec's words beside the lines that serve them.
import { choice, h } from "./dom.js";

/**
 * @typedef {{side: string, start: number, end: number, spec: string, specStart: number, specEnd: number, text: string,
 *   suggested: boolean}} Quote
 * @typedef {{path: string, header: string, hunks: string, quotes: Quote[]}} FileDiff
 * @typedef {{commit: string, files: FileDiff[], notices: string[]}} Diff
 * @typedef {{sign: string, before: number, after: number, text: string, quotes: Quote[]}} Line
 */

/** Rows are built a block at a time, when the block comes near the screen. */
const BLOCK_ROWS = 150;
const ROW_PIXELS = 20;

/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", " ": "" };

/** @param {FileDiff} file */
function parse(file) {
  let [before, after] = [0, 0];
  const lines = file.hunks
    .split("\n")
    .slice(0, -1)
    .map((line) => {
      const [sign, start] = [line[0] ?? " ", /^@@ -(\d+)\S* \+(\d+)/.exec(line)];
      if (start) [before, after] = [Number(start[1]) - 1, Number(start[2]) - 1];
      if (" -".includes(sign)) before += 1;
      if (" +".includes(sign)) after += 1;
      return /** @type {Line} */ ({ sign, before, after, text: sign in KINDS ? line.slice(1) : line, quotes: [] });
    });
  for (const quote of file.quotes) {
    /** @param {Line} line */
    const isFirst = (line) =>
      quote.side === "proposed"
        ? line.sign === "+" && line.after >= quote.start
        : line.sign === "-" && line.before >= quote.start;
    (lines.find(isFirst) ?? lines[0])?.quotes.push(quote);
  }
  return lines;
}

/** Sets each run of removed lines beside the added ones that follow it. @param {Line[]} lines */
function pair(lines) {
  /** @type {(Line | undefined)[][]} */
  const rows = [];
  let unpaired = 0;
  for (const line of lines) {
    if (line.sign === "-") rows.push([line, undefined]);
    else if (line.sign === "+" && unpaired < rows.length) rows[unpaired++][1] = line;
    else unpaired = rows.push(line.sign === "+" ? [undefined, line] : [line, line]);
  }
  return rows;
}

/** @param {Quote} quote */
const quoteNode = ({ spec, specStart, specEnd, text, suggested }) =>
  h("blockquote", {}, h("cite", {}, `${suggested ? "Suggested: " : ""}${spec}:${specStart}–${specEnd}`), text);

/** @param {number | false} value */
const number = (value) => h("span", { className: "number" }, value !== false && String(value));

/** @param {Line | undefined} line */
const code = (line) =>
  h("span", { className: `code ${line ? KINDS[line.sign] : "gap"}` }, line && line.sign + line.text);

/** @param {(Line | undefined)[]} row */
function rowNodes(row) {
  const [left, right] = row;
  const line = /** @type {Line} */ (left ?? right);
  const quotes = [...new Set(row)].flatMap((each) => each?.quotes ?? []).map(quoteNode);
  if (!(line.sign in KINDS)) return [...quotes, h("div", { className: "hunk" }, line.text)];
  const cells =
    row.length === 1
      ? [number(line.sign !== "+" && line.before), number(line.sign !== "-" && line.after), code(line)]
      : [number(left?.before ?? false), code(left), number(right?.after ?? false), code(right)];
  return [...quotes, h("div", { className: row.length === 1 ? "line" : "line split" }, ...cells)];
}

/** @param {FileDiff} file @param {boolean} isSplit @param {(block: HTMLElement, fill: () => void) => void} whenNear */
function fileNode(file, isSplit, whenNear) {
  const lines = parse(file);
  const rows = isSplit ? pair(lines) : lines.map((line) => [line]);
  /** @param {string} sign */
  const count = (sign) => lines.filter((line) => line.sign === sign).length;
  const facts = file.header.split("\n").filter((line) => /^(new|deleted|old|Binary) /.test(line));
  const about = [
    `+${count("+")} −${count("-")}`,
    ...facts.map((fact) => fact.replace(/^Binary.*/, "binary").replace(" mode 100644", "")),
  ].join(" · ");
  const node = h(
    "details",
    { className: "file", open: true },
    h("summary", {}, h("code", {}, file.path), h("span", { className: "meta" }, about)),
  );
  for (let start = 0; start < rows.length; start += BLOCK_ROWS) {
    const own = rows.slice(start, start + BLOCK_ROWS);
    const block = node.appendChild(h("div", {}));
    block.style.minHeight = `${own.length * ROW_PIXELS}px`;
    whenNear(block, () => block.append(...own.flatMap(rowNodes)));
  }
  return node;
}

/** @param {Diff} diff */
export function diffView(diff) {
  const files = h("div", {});
  /** @type {WeakMap<Element, () => void>} */
  const fillers = new WeakMap();
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        observer.unobserve(target);
        fillers.get(target)?.();
      }
    },
    { root: document.getElementById("card"), rootMargin: "1500px" },
  );
  /** @param {HTMLElement} block @param {() => void} fill */
  const whenNear = (block, fill) => {
    fillers.set(block, fill);
    observer.observe(block);
  };
  /** @param {string} form */
  const show = (form) => {
    observer.disconnect();
    files.replaceChildren(...diff.files.map((file) => fileNode(file, form === "Split", whenNear)));
  };
  const forms = choice("diff", ["Unified", "Split"], show);
  show(forms.current());
  const bar = h(
    "div",
    { className: "bar" },
    h("h3", {}, "Change"),
    h("div", { className: "switch" }, ...forms.buttons),
  );
  return h("section", {}, bar, ...diff.notices.map((notice) => h("p", { className: "meta" }, notice)), files);
}
