// The card of one task: loads it, keeps it current, and puts its parts in order.
import { activityView } from "./activity.js";
import { go } from "./address.js";
import { Disconnected, get, messageOf, oneAtATime } from "./api.js";
import { decisionsView } from "./decisions.js";
import { arrange, byId, h, nodeCache, onDismiss, released, section, withCode } from "./dom.js";
import { closeExcerpt } from "./excerpt.js";
import { currentVerdicts, earlierVerdictsView, verdictsView } from "./findings.js";
import { showNotices } from "./header.js";
import { markdown } from "./markdown.js";
import { needView } from "./need.js";
import { reviewView } from "./review.js";
import { about } from "./status.js";
import { timelineView } from "./timeline.js";

/** @import { Detail, Live } from "./types.js" */

/** A longer brief is folded. */
const SHORT_BRIEF = 400;
const dialog = /** @type {HTMLDialogElement} */ (byId("card"));

/** All that lasts for as long as one task's card is open. @param {string} id */
const newCard = (id) => ({
  id,
  cached: nodeCache(),
  activity: activityView(id),
  decisions: decisionsView(),
  timeline: timelineView(),
  review: /** @type {ReturnType<typeof reviewView> | null} */ (null),
});

/** @typedef {ReturnType<typeof newCard>} Card */

/** @type {Card | null} */
let card = null;
/** Loads the open card. Each card has its own, so that a slow one does not hold up the next. */
let reload = async () => {};

onDismiss(dialog, () => go(null));
byId("card-close").onclick = () => go(null);

/** @param {string} id */
export function openCard(id) {
  if (card?.id === id) return;
  const own = newCard(id);
  card = own;
  reload = oneAtATime(async () => {
    if (own === card) await load(own);
  });
  closeExcerpt();
  showNotices([], byId("card-notices"));
  showOnly("Loading…");
  if (!dialog.open) dialog.showModal();
  refreshCard();
}

export function closeCard() {
  card = null;
  closeExcerpt();
  dialog.close();
  byId("card-body").replaceChildren();
}

/** @param {Live} live */
export function followLive(live) {
  if (card && live[card.id]) card.activity.catchUp();
}

export const refreshCard = () => reload();

/** @param {Card} own */
async function load(own) {
  /** @type {Detail | undefined} */
  let task;
  let problem = "";
  try {
    own.activity.catchUp();
    task = await get(`tasks/${encodeURIComponent(own.id)}`);
    if (task?.commit !== own.review?.commit) {
      const diff = task?.commit && (await get(`tasks/${task.id}/diff`));
      // A new round must not take away the field that the person is typing in.
      const field = own.review?.node.querySelector("textarea:focus");
      if (field) field.addEventListener("blur", refreshCard, { once: true });
      else own.review = task && diff ? reviewView(task, diff) : null;
    }
  } catch (error) {
    // The banner tells of this, and the card loads again once the server is back.
    if (error instanceof Disconnected) return;
    [own.review, problem] = [null, messageOf(error)];
  }
  await released();
  if (own !== card) return;
  if (task) show(own, task, problem);
  else showOnly(problem.startsWith("there is no task") ? "There is no such task. It may have been cleared." : problem);
  // The button that was pressed may be gone.
  if (document.activeElement === document.body) byId("card-title").focus();
}

/** @param {string} message */
function showOnly(message) {
  byId("card-title").textContent = card?.id ?? "";
  byId("card-bar").replaceChildren();
  byId("card-body").replaceChildren(h("p", { className: "meta" }, ...withCode(message)));
}

/** @param {Card} own @param {Detail} task @param {string} problem */
function show({ cached, activity, decisions, timeline, review }, task, problem) {
  Object.assign(byId("card-title"), { textContent: task.title, title: task.title });
  const state = [task.need, task.phase, task.state, task.step, task.round, task.runningSince, task.pausedUntil];
  arrange(byId("card-bar"), [
    cached("about", [state, task.after, task.change, task.usage], () => about(task)),
    ...decisions.update(task, review?.commit),
  ]);

  const isAtWork = task.stage === "in-progress";
  const need = [task.need, task.question, task.context, task.options, task.pausedUntil, task.branch, task.can];
  const verdicts = currentVerdicts(task);
  const { report } = task;
  const reportTitle = task.isFinished && !task.commit ? "Answer" : "Report";
  activity.update(task);
  timeline.update(task);
  if (review?.commit === task.commit) review?.update(task);
  const parts = [
    cached("need", need, () => needView(task)),
    isAtWork && activity.node,
    report && cached("report", [report, reportTitle], () => section(reportTitle, markdown(task, report))),
    task.brief && cached("brief", task.brief, () => briefView(task)),
    verdicts.length > 0 && cached("verdicts", verdicts, () => verdictsView(task)),
    cached("earlier", [task.commit, task.jobs.filter((job) => job.verdict).length], () => earlierVerdictsView(task)),
    !isAtWork && activity.node,
    timeline.node,
    problem && h("p", { className: "problem" }, ...withCode(problem)),
    review?.node,
  ];
  arrange(
    byId("card-body"),
    parts.filter((part) => part instanceof HTMLElement),
  );
}

/** @param {Detail} task */
const briefView = (task) =>
  h("details", { open: task.brief.length < SHORT_BRIEF }, h("summary", {}, "Brief"), markdown(task, task.brief));
