// All that has happened to a task, the newest first.
import { h, withCode } from "./dom.js";
import { dated } from "./format.js";

/** @import { Detail } from "./types.js" */

/** Only the first line of a text shows, until it is unfolded. @param {Detail["events"][number]} event */
function row({ time, kind, text }) {
  const [first, ...rest] = text.trim().split("\n");
  const said = rest.length
    ? h("details", {}, h("summary", {}, ...withCode(first)), rest.join("\n").trim())
    : h("span", {}, ...withCode(first));
  return h("li", {}, h("time", {}, dated(time)), h("b", {}, kind.replace("-", " ")), said);
}

export function timelineView() {
  const list = h("ol", { className: "timeline" });
  const node = h("details", { open: true }, h("summary", {}, "Timeline"), list);
  let hadChange = false;

  /** The timeline folds once there is a change to read below it. @param {Detail} task */
  function update(task) {
    list.prepend(...task.events.slice(list.childElementCount).map(row).reverse());
    if (task.commit && !hadChange) {
      node.open = false;
      hadChange = true;
    }
  }

  return { node, update };
}
