// Search in a whole change. The browser's own cannot find rows that are not built yet.
import { button, h } from "./dom.js";
import { isCode } from "./patch.js";

/**
 * @import { FileView } from "./file.js"
 * @import { Line } from "./patch.js"
 * @import { Span } from "./types.js"
 */

/** The most matches that are marked in one line. */
const MARKS = 100;

/** @param {() => FileView[]} files */
export function searchView(files) {
  const field = h("input", {
    type: "search",
    id: "find",
    placeholder: "Search the change",
    ariaLabel: "Search the change",
  });
  const result = h("span", { className: "meta", role: "status" });
  /** @type {RegExp | null} */
  let pattern = null;
  /** A file whose path matches has no line. @type {{file: FileView, line?: Line}[]} */
  let hits = [];
  let current = 0;

  /** @param {number} step */
  function move(step) {
    const left = hits[current]?.file;
    current = hits.length ? (current + step + hits.length) % hits.length : 0;
    result.textContent = hits.length ? `${current + 1} of ${hits.length}` : pattern && "No match";
    left?.repaint();
    hits[current]?.file.reveal(hits[current].line);
  }

  function run() {
    pattern = field.value ? new RegExp(field.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
    /** @param {string} text */
    const has = (text) => pattern !== null && text.search(pattern) >= 0;
    hits = files().flatMap((file) => [
      ...(has(file.path) ? [{ file }] : []),
      ...file.lines.filter((line) => isCode(line) && has(line.text)).map((line) => ({ file, line })),
    ]);
    current = 0;
    for (const file of files()) file.repaint();
    move(0);
  }

  /** @param {Line} line @returns {Span[]} */
  function matchesIn(line) {
    const className = hits[current]?.line === line ? "match current" : "match";
    const found = pattern ? [...line.text.matchAll(pattern)].slice(0, MARKS) : [];
    return found.map((match) => [match.index, match.index + match[0].length, className]);
  }

  field.oninput = run;
  field.onkeydown = (event) => event.key !== "Enter" || move(event.shiftKey ? -1 : 1);
  const steps = [
    Object.assign(
      button("↑", () => move(-1), "quiet"),
      { ariaLabel: "Previous match" },
    ),
    Object.assign(
      button("↓", () => move(1), "quiet"),
      { ariaLabel: "Next match" },
    ),
  ];
  return { node: h("div", { className: "find" }, field, result, ...steps), run, matchesIn };
}

// A second Ctrl-F opens the browser's own search.
document.addEventListener("keydown", (event) => {
  const field = document.getElementById("find");
  if (event.key !== "f" || !(event.ctrlKey || event.metaKey) || !field || field === document.activeElement) return;
  event.preventDefault();
  field.focus();
});
