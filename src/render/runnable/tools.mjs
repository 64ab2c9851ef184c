// Written by gstack. Shows a harness's tool calls to hooks under the names and keys that plugins are written for.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** @typedef {Record<string, any>} Input */
/** @typedef {{ name: string, input: Input }} Call */
/** @typedef {{ tools: Record<string, string>, patchTool: string | null }} Names */

/** Keys of harnesses' tools, each with the usual key. */
const KEYS = new Map([
  ["filePath", "file_path"],
  ["oldString", "old_string"],
  ["oldText", "old_string"],
  ["old_str", "old_string"],
  ["newString", "new_string"],
  ["newText", "new_string"],
  ["new_str", "new_string"],
  ["replaceAll", "replace_all"],
  ["file_text", "content"],
  ["dir_path", "path"],
  ["agent_name", "subagent_type"],
]);
const IS_WINDOWS = process.platform === "win32";
const FILE_TOOLS = ["Read", "Write", "Edit"];
/** Earlier names that matchers still use. */
const ALIASES = new Map([
  ["Edit", "MultiEdit"],
  ["Agent", "Task"],
]);

/** @type {(tool: string, key: string) => string} */
export function usualKey(tool, key) {
  if (key === "path" && FILE_TOOLS.includes(tool)) return "file_path";
  if (key === "name" && tool === "Skill") return "skill";
  return KEYS.get(key) ?? key;
}

/**
 * The calls that one call of the harness amounts to. A hook sees one file and one change at a time.
 * @type {(call: Call, names: Names, cwd: string) => Call[]}
 */
export function usualCalls(call, names, cwd) {
  const name = names.tools[call.name] ?? call.name;
  let calls = [{ name, input: withUsualKeys(name, call.input) }];
  const { input } = calls[0];
  const patch = Object.values(input).find((value) => typeof value === "string" && value.includes("*** Begin Patch"));
  if (call.name === names.patchTool || (name === "Edit" && patch && !input.file_path)) {
    calls = patchCalls(patch ?? "");
    if (!calls.length) calls = [{ name: "Edit", input }];
  } else if (name === "Edit" && Array.isArray(input.edits) && input.edits.length) {
    const { edits, ...rest } = input;
    calls = edits.map((/** @type {Input} */ edit) => ({ name, input: { ...rest, ...withUsualKeys(name, edit) } }));
  } else if (name === "Read" && Array.isArray(input.include) && input.include.length) {
    calls = input.include.map((path) => ({ name, input: { file_path: path } }));
  } else if (name === "WebFetch" && !input.url) {
    const urls = String(input.prompt).match(/https?:\/\/\S+/g);
    if (urls) calls = urls.map((url) => ({ name, input: { ...input, url } }));
  }
  for (const { name, input } of calls) {
    if (FILE_TOOLS.includes(name) && typeof input.file_path === "string") {
      input.file_path = absolute(input.file_path, cwd);
    }
  }
  return calls;
}

/** @type {(tool: string, input: Input) => Input} */
function withUsualKeys(tool, input) {
  const entries = Object.entries(input ?? {});
  if (tool.startsWith("mcp__")) return Object.fromEntries(entries);
  // The harness's own key comes last, since that is the one that its tool acts on.
  const renamed = entries.filter(([key]) => usualKey(tool, key) !== key);
  const kept = entries.filter(([key]) => usualKey(tool, key) === key);
  return Object.fromEntries([...kept, ...renamed.map(([key, value]) => [usualKey(tool, key), value])]);
}

/**
 * Hooks expect an absolute path. Some tools also take `@path`, `~/path` and a file's URL.
 * @type {(path: string, cwd: string) => string}
 */
function absolute(path, cwd) {
  if (path.startsWith("file:///")) return fileURLToPath(path);
  const home = IS_WINDOWS ? /^~(?=[/\\]|$)/ : /^~(?=\/|$)/;
  return resolve(cwd, nativePath(path.replace(/^@/, "")).replace(home, homedir));
}

/**
 * On Windows, a harness may write `C:/` as a URL, Git Bash, Cygwin or WSL does.
 * @type {(path: string) => string}
 */
export function nativePath(path) {
  return IS_WINDOWS ? path.replace(/^\/(?:mnt\/|cygdrive\/)?([a-z]):?(?:\/|$)/i, "$1:/") : path;
}

/**
 * A `Write` for each file that a patch adds, deletes or moves, and an `Edit` for each of its hunks.
 * @type {(patch: string) => Call[]}
 */
function patchCalls(patch) {
  /** @type {Call[]} */
  const calls = [];
  /** @type {Input} */
  let change = {};
  /** @type {(file_path: string) => void} */
  const startEdit = (file_path) => {
    change = { file_path, old_string: "", new_string: "" };
    calls.push({ name: "Edit", input: change });
  };
  for (const line of patch.split(/\r?\n/)) {
    const [, action, path] = /^\*\*\* (Add File|Update File|Delete File|Move to):\s*(.*)$/s.exec(line.trim()) ?? [];
    if (action === "Update File") {
      startEdit(path);
    } else if (action === "Move to") {
      calls.push({ name: "Write", input: { file_path: change.file_path, content: "" } });
      calls.push({ name: "Write", input: { file_path: path, content: "" } });
      startEdit(path);
    } else if (action) {
      change = { file_path: path, content: "" };
      calls.push({ name: "Write", input: change });
    } else if ("content" in change) {
      if (line.startsWith("+")) change.content += `${line.slice(1)}\n`;
    } else if (line.startsWith("@@")) {
      if (change.old_string || change.new_string) startEdit(change.file_path);
    } else if ("file_path" in change) {
      if (/^[ -]/.test(line)) change.old_string += `${line.slice(1)}\n`;
      if (/^[ +]/.test(line)) change.new_string += `${line.slice(1)}\n`;
    }
  }
  return calls;
}

/**
 * A matcher is empty or `*` for all, a list of whole names, or else a regular expression.
 * @type {(matcher: string | null, name: string) => boolean}
 */
export function matches(matcher, name) {
  if (!matcher || matcher === "*") return true;
  if (/^[\w\- ,|]+$/.test(matcher)) return matcher.split(/[|,]/).some((listed) => listed.trim() === name);
  try {
    return new RegExp(matcher).test(name);
  } catch {
    return false;
  }
}

/** @type {(matcher: string | null, name: string) => boolean} */
export function matchesTool(matcher, name) {
  if (matches(matcher, name) || matches(matcher, ALIASES.get(name) ?? name)) return true;
  // Some harnesses turn each `-` in the name of a server's tool into `_`.
  const folded = matcher?.replace(/\[[^\]]*\]|-/g, (found) => (found === "-" ? "_" : found)) ?? null;
  return name.startsWith("mcp__") && matches(folded, name.replaceAll("-", "_"));
}

/**
 * Whether a call meets a hook's `if`, such as `Bash(git push *)` or `Edit(*.ts)`. In doubt it does.
 * @type {(rule: string | null, call: Call) => boolean}
 */
export function meets(rule, { name, input }) {
  const [, tool, pattern] = /^([^(]+)(?:\((.*)\))?$/s.exec(rule ?? "") ?? [];
  if (!tool) return true;
  const isSameTool = matchesTool(tool, name) || name.startsWith(`${tool}__`) || (tool === "Edit" && name === "Write");
  if (!isSameTool || !pattern) return isSameTool;
  /** @type {(glob: string) => string} */
  const source = (glob) => glob.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replace(/\*+\/?/g, ".*");
  if (name === "Bash") {
    const words = source(pattern.replace(/[: ]\*$/, "")).replace(/ +/g, "\\s+");
    return new RegExp(`(^|[\\s;&|(\`'"/])${words}($|[\\s;&|)\`'"])`, "s").test(input.command);
  }
  if (typeof input.file_path !== "string") return true;
  // A rule has slashes on every system, and names a drive as in `//c/Users`. Windows ignores letter case.
  const path = IS_WINDOWS ? input.file_path.replaceAll("\\", "/").replace(":", "") : input.file_path;
  return new RegExp(`(^|/)${source(pattern.replace(/^[.~]?\/+/, ""))}($|/)`, IS_WINDOWS ? "si" : "s").test(path);
}
