// The server's API, and the fields whose text is never lost.
import { h, released } from "./dom.js";

/**
 * @typedef {{id: string, title: string, phase: string, round: number, question: string | null, action: string,
 *   change: string | null, after: string | null, commit: string | null, step: string | null, state: string | null,
 *   options: string[], can: string[]}} Task
 * @typedef {{state: string, name: string | null, heartbeat: string | null, connectedMcps: number | null,
 *   mcps: {name: string, status: string}[]}} Agent
 * @typedef {{project: string, lastEvent: number, trouble: string | null, agent: Agent, queue: {queued: number},
 *   actions: string[], drafts: Record<string, string>, tasks: Task[]}} State
 */

/** The address's fragment never reaches a server or a log. */
export const address = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} path @param {unknown} [body] @param {AbortSignal} [signal] */
async function request(path, body, signal) {
  const headers = { Authorization: `Bearer ${address().get("token")}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/${path}`, {
    method: body ? "POST" : "GET",
    headers,
    body: JSON.stringify(body),
    signal,
  });
  if (response.ok) return response;
  const reason = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(reason.error), { status: response.status });
}

/** @param {string} path @param {unknown} [body] */
export const call = async (path, body) => (await request(path, body)).json();

/**
 * Follows the server's events for as long as the page is open. EventSource could not send the token.
 * @param {(state: State) => void} onState @param {(why: string) => void} onLost
 */
export async function follow(onState, onLost) {
  for (;;) {
    try {
      const body = /** @type {ReadableStream} */ ((await request("events")).body);
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      let unread = "";
      for (let part = await reader.read(); !part.done; part = await reader.read()) {
        const events = (unread + part.value).split("\n\n");
        unread = events.pop() ?? "";
        const newest = events.findLast((event) => event.startsWith("data: "));
        await released();
        if (newest) onState(JSON.parse(newest.slice(6)));
      }
    } catch (error) {
      const isStale = /** @type {{status?: number}} */ (error).status === 401;
      const advice = isStale ? "Open the address that `gstack board` printed." : "Start it again with `gstack board`.";
      onLost(
        `${isStale ? "This link is out of date." : "The board's server has stopped."} ${advice} What you typed is kept.`,
      );
    }
    await new Promise((resume) => setTimeout(resume, 500));
  }
}

/** The server's copies, which outlive this browser and this port. @type {{project: string, drafts: Record<string, string>}} */
export const saved = { project: "", drafts: {} };

/**
 * A field that saves what is typed at once in the browser, and soon after on the server.
 * @template {"input" | "textarea" | "select"} Tag
 * @param {Tag} tag @param {string} name @param {string} label @param {string[]} [options]
 */
export function draftField(tag, name, label, options = []) {
  const key = `${saved.project} ${name}`;
  const field = h(tag, {}, ...options.map((option) => h("option", {}, option)));
  field.name = name;
  field.value = (localStorage.getItem(key) ?? saved.drafts[name]) || (options[0] ?? "");
  let timer = 0;
  const save = () => {
    localStorage.setItem(key, field.value);
    clearTimeout(timer);
    // If the server is away, the browser's copy is enough.
    timer = window.setTimeout(() => call("drafts", { name, text: field.value }).catch(() => {}), 300);
  };
  field.addEventListener("input", save);
  const clear = () => {
    field.value = "";
    save();
    field.value = options[0] ?? "";
  };
  return { field, clear, labelled: h("label", {}, h("span", {}, label), field) };
}

/**
 * A form that shows the server's refusal in place. Ctrl-Enter sends it from any field.
 * @param {(submitter: HTMLElement | null) => Promise<unknown>} send @param {...(Node | false)} children
 */
export function form(send, ...children) {
  const problem = h("p", { className: "problem", role: "alert" });
  const element = h("form", {}, ...children, problem);
  element.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  };
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    problem.textContent = await send(event.submitter).then(
      () => "",
      (error) => error.message,
    );
    element.ariaBusy = null;
  };
  return element;
}
