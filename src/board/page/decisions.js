// What a person can do with a task. The server says which of these are possible.
import { post } from "./api.js";
import { commentsOf } from "./comments.js";
import { arrange, button, byId, h, nodeCache } from "./dom.js";
import { clearDraft, draft, drafts } from "./drafts.js";
import { count } from "./format.js";
import { buttons, draftField, form, labelled, submit } from "./forms.js";
import { showNotices } from "./header.js";

/** @import { Detail, Task } from "./types.js" */

/** The decisions that take one press. @type {Record<string, {label: string, tone: string, warning?: string}>} */
const BUTTONS = {
  start: { label: "Start", tone: "primary" },
  apply: { label: "Apply to my files", tone: "primary" },
  accept: { label: "Overrule the reviewer", tone: "" },
  cancel: {
    label: "Cancel task",
    tone: "quiet",
    warning: "Stop this task? Its workspace stays, and a revision returns to the change that had passed.",
  },
  discard: {
    label: "Discard",
    tone: "quiet danger",
    warning: "Stop this task for good? Any workspace that it has is given up.",
  },
};

/** @param {Task} task @param {string} decision @param {object} [details] */
export async function decide(task, decision, details = {}) {
  const { notices } = await post(`tasks/${task.id}/${decision}`, details);
  showNotices(notices, byId(byId("card").hasAttribute("open") ? "card-notices" : "notices"));
}

/** @type {() => void} */
let onDraftChange = () => {};
drafts.addEventListener("change", () => onDraftChange());

/** The buttons of one card, and the form that one of them unfolds. */
export function decisionsView() {
  const cached = nodeCache();
  const drawer = h("div", { className: "drawer" });
  /** The name of the form that is unfolded. */
  let unfolded = "";
  /** @type {Record<string, () => HTMLElement>} */
  let forms = {};

  /** @param {string} name */
  function unfold(name) {
    unfolded = name === unfolded ? "" : name;
    arrange(drawer, unfolded ? [forms[unfolded]()] : []);
    /** @type {HTMLElement | null} */ (drawer.querySelector("input, textarea"))?.focus();
  }
  const fold = () => unfold("");

  /** @param {Detail} task @param {string | undefined} commit The commit of the diff that is on the page. */
  function update(task, commit) {
    const { can } = task;
    forms = {
      ...(can.includes("apply") && { branch: () => branchForm(task, commit, fold) }),
      ...(can.includes("revise") && { revise: () => reviseForm(task, fold) }),
      ...(can.includes("edit") && { edit: () => editForm(task, fold) }),
    };
    if (unfolded && !forms[unfolded]) fold();
    return [cached("buttons", [can, commit], () => buttonsForm(task, commit)), drawer];
  }

  /** @param {Task} task @param {string | undefined} commit */
  function buttonsForm(task, commit) {
    /** @param {string} decision */
    const send = async (decision) => {
      const { warning } = BUTTONS[decision];
      if (!warning || confirm(warning)) await decide(task, decision, { commit });
    };
    /** @param {string[]} names */
    const direct = (...names) =>
      names.map((name) => task.can.includes(name) && submit(BUTTONS[name].label, BUTTONS[name].tone, name));
    /** @param {string} name @param {string} label */
    const opener = (name, label) => name in forms && button(label, () => unfold(name));
    const revise = opener("revise", "Revise…");
    onDraftChange = () => {
      const { length } = commentsOf(task.id);
      const label = length ? `Send back ${count(length, "comment")}…` : "Revise…";
      if (revise && revise.textContent !== label) revise.textContent = label;
    };
    onDraftChange();
    const openers = [opener("branch", "Make a branch…"), revise, opener("edit", "Edit…")];
    return form(send, buttons(...direct("start", "apply", "accept"), ...openers, ...direct("cancel", "discard")));
  }

  return { update };
}

/** @param {string} label @param {() => void} fold */
const sendOrFold = (label, fold) => buttons(submit(label, "primary"), button("Not now", fold, "quiet"));

/** @param {Task} task @param {string | undefined} commit @param {() => void} fold */
function branchForm(task, commit, fold) {
  const name = `branch ${task.id}`;
  const words = task.title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [task.id];
  const field = Object.assign(draftField("input", name, words.slice(0, 6).join("-")), { required: true });
  const send = async () => {
    const branch = field.value;
    await decide(task, "apply", { commit, branch: branch.trim() });
    clearDraft(name, branch);
  };
  const label = "Name of the new branch. It gets one commit on top of HEAD, and your files stay as they are";
  return form(send, labelled(label, field), sendOrFold("Make the branch", fold));
}

/** @param {Task} task @param {() => void} fold */
function reviseForm(task, fold) {
  const name = `revise ${task.id}`;
  const field = draftField("textarea", name);
  const send = async () => {
    const [text, comments] = [field.value, commentsOf(task.id)];
    await decide(task, "revise", { text, comments: comments.map(({ name, ...comment }) => comment) });
    for (const sent of [{ name, text }, ...comments]) clearDraft(sent.name, sent.text);
  };
  // Here a comment can be changed even if its line is no longer in the change.
  const comments = commentsOf(task.id).map(({ name, path, line }) =>
    labelled(`${path}:${line}`, Object.assign(draftField("textarea", name), { className: "short" })),
  );
  const label = comments.length ? "Anything else? (optional)" : "What should change?";
  return form(send, labelled(label, field), ...comments, sendOrFold("Send back", fold));
}

/** @param {Detail} task @param {() => void} fold */
function editForm(task, fold) {
  const names = [`title ${task.id}`, `brief ${task.id}`];
  const title = Object.assign(draftField("input", names[0], task.title), { required: true });
  const brief = draftField("textarea", names[1], task.brief);
  const send = async () => {
    const typed = names.map(draft);
    await decide(task, "edit", { title: title.value, brief: brief.value });
    for (const [index, name] of names.entries()) clearDraft(name, typed[index]);
    if (!names.some(draft)) fold();
  };
  return form(send, labelled("Title", title), labelled("Brief", brief), sendOrFold("Save", fold));
}
