// What a task's workers have done lately, line by line, as it happens.
import { get, oneAtATime } from "./api.js";
import { h } from "./dom.js";
import { clock } from "./format.js";

/** @import { Entry, Task } from "./types.js" */

/** The page shows as many rows as the server keeps. */
const ROWS = 1000;

/** @param {Entry} entry */
const row = ({ time, kind, text }) => h("li", { className: kind }, h("time", {}, clock(time)), h("span", {}, text));

/** @param {string} id */
export function activityView(id) {
  const list = h("ol", { className: "activity", tabIndex: 0, ariaLabel: "Activity" });
  const node = h("details", { hidden: true }, h("summary", {}, "Activity"), list);
  /** The id of the newest entry that is shown. */
  let last = 0;
  let wasRunning = false;

  // The list follows its end, unless the person has scrolled up.
  let isFollowing = true;
  const follow = () => isFollowing && list.scrollTo(0, list.scrollHeight);
  list.onscroll = () => {
    isFollowing = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
  };
  new ResizeObserver(follow).observe(list);

  /** @param {Entry[]} entries */
  function append(entries) {
    if (!entries.length) return;
    last = entries[entries.length - 1].id;
    list.append(...entries.map(row));
    while (list.childElementCount > ROWS) list.firstElementChild?.remove();
    node.hidden = false;
    follow();
  }

  const catchUp = oneAtATime(async () => {
    // The card itself tells of a failure.
    append(await get(`tasks/${encodeURIComponent(id)}/log`, { after: last }).catch(() => []));
  });

  /** The list unfolds when work starts, and folds when that stops. @param {Task} task */
  function update(task) {
    const isRunning = task.stage === "in-progress" && !task.need;
    if (isRunning !== wasRunning) node.open = isRunning;
    wasRunning = isRunning;
  }

  return { node, catchUp, update };
}
