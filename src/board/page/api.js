// The server's API.
import { currentToken, shareToken } from "./address.js";
import { released } from "./dom.js";

/** @import { Live, State } from "./types.js" */

const STOPPED = "The board's server has stopped. Start it again with `gstack board`. What you typed is kept.";
const OUT_OF_DATE = "This link is out of date. Open the address that `gstack board` printed. What you typed is kept.";

/** The page cannot reach the queue, whatever it asks. */
export class Disconnected extends Error {}

/** @param {string} path @param {unknown} [body] @param {RequestPriority} [priority] */
async function request(path, body, priority) {
  const headers = { Authorization: `Bearer ${currentToken()}`, "Content-Type": "application/json" };
  const options = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), priority };
  const response = await fetch(`/api/${path}`, options).catch(() => null);
  if (!response) throw new Disconnected(STOPPED);
  if (response.ok) return response;
  if (response.status === 401) throw new Disconnected(OUT_OF_DATE);
  if (response.status === 413) throw new Error("That is more text than the limit of 1 MiB.");
  const reason = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(reason.error);
}

/** @param {string} path @param {Record<string, string | number>} [query] @param {RequestPriority} [priority] */
export async function get(path, query = {}, priority = "auto") {
  const parameters = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  return (await request(parameters.size ? `${path}?${parameters}` : path, undefined, priority)).json();
}

/** @param {string} path @param {unknown} body */
export const post = async (path, body) => (await request(path, body)).json();

/**
 * Wraps `load` so that one run goes at a time. Calls that come during a run lead to one more after it, so the last
 * news is never missed, and a stream of news cannot keep every run from ending.
 * @param {() => Promise<void>} load
 */
export function oneAtATime(load) {
  let [isLoading, isStale] = [false, false];
  return async () => {
    isStale = true;
    if (isLoading) return;
    isLoading = true;
    try {
      while (isStale) {
        isStale = false;
        await load();
      }
    } finally {
      isLoading = false;
    }
  };
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @typedef {{state: (state: State) => void, live: (live: Live) => void, lost: (why: string) => void}} Listeners */

/** Follows the server's events for as long as the page is open. @param {Listeners} listeners */
export async function follow(listeners) {
  for (;;) {
    try {
      await readEvents(listeners);
    } catch (error) {
      if (!(error instanceof Disconnected)) reportError(error);
      listeners.lost(messageOf(error));
    }
    await new Promise((resume) => setTimeout(resume, 500));
  }
}

/** Reads the stream by hand, since EventSource could not send the token. @param {Listeners} listeners */
async function readEvents(listeners) {
  const body = /** @type {ReadableStream} */ ((await request("events")).body);
  shareToken();
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const part = await reader.read().catch(() => null);
    if (!part || part.done) throw new Disconnected(STOPPED);
    const events = (unread + part.value).split("\n\n");
    unread = events.pop() ?? "";
    await released();
    for (const name of /** @type {const} */ (["state", "live"])) {
      const start = `event: ${name}\ndata: `;
      const newest = events.findLast((event) => event.startsWith(start));
      if (newest) listeners[name](JSON.parse(newest.slice(start.length)));
    }
  }
}
