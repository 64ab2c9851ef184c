// The page's address. Its fragment, which never reaches a server or a log, holds the token and what is open.

const parts = () => new URLSearchParams(location.hash.slice(1));
/** The token outlasts Back, which may lead to an address from before the server was restarted. */
let token = parts().get("token");
/** @type {(() => void)[]} */
const listeners = [];

export const currentToken = () => token;

/** The id of the open task, or `new` for the form. */
export const opened = () => parts().get("task");

/** @param {string | null} task */
const fragment = (task) => `#${new URLSearchParams({ token: token ?? "", ...(task && { task }) })}`;

/** Opens a task, or closes what is open, as a step that Back undoes. @param {string | null} task */
export function go(task) {
  if (task === opened()) return;
  history.pushState({ isOurs: true }, "", fragment(task));
  for (const listener of listeners) listener();
}

/** @param {() => void} listener */
export const onMove = (listener) => listeners.push(listener);

/** @param {string | null} next */
function useToken(next) {
  token = next;
  history.replaceState({ isOurs: true }, "", fragment(opened()));
}

useToken(token);
window.addEventListener("popstate", (event) => {
  // Only an address that the person has entered brings a token of its own.
  useToken(event.state?.isOurs ? token : parts().get("token"));
  for (const listener of listeners) listener();
});

// A restarted server opens a new tab. That tab passes the new token to the old ones, which then carry on.
const tabs = new BroadcastChannel("token");
tabs.onmessage = (event) => useToken(event.data);
export const shareToken = () => tabs.postMessage(token);
