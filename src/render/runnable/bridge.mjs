// Written by gstack. Runs one plugin's hooks with the input that they are written for, and reads their answers.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { runScript } from "./script.mjs";
import { matches, matchesTool, meets, nativePath, usualCalls, usualKey } from "./tools.mjs";

/** @typedef {import("./tools.mjs").Input} Input */
/** @typedef {import("./tools.mjs").Call} Call */
/** @typedef {import("./script.mjs").Exit} Exit */
/**
 * @typedef {object} Hook
 * @property {string} id
 * @property {string} event
 * @property {string | null} matcher
 * @property {string | null} if
 * @property {number} timeout In seconds.
 * @property {boolean} failureBlocks
 */
/**
 * What hooks want, together. An approval is not among it: the harness's own rules decide what needs one.
 * @typedef {object} Verdict
 * @property {string} [block] Why the tool or prompt is stopped, or why the agent has to go on.
 * @property {string} [ask] Why the user has to approve the tool.
 * @property {string} [halt] Why the agent has to stop altogether.
 * @property {string} [context] For the model.
 * @property {string} [message] For the user.
 * @property {Input} [input] The tool's new input, under the harness's keys.
 */

const FOLDER = dirname(fileURLToPath(import.meta.url));
/** @type {import("./tools.mjs").Names & { plugin: string, holdsStartContext: boolean, hooks: Hook[] }} */
const TABLE = JSON.parse(readFileSync(join(FOLDER, "hooks.json"), "utf8"));
const GUARDS = ["PreToolUse", "PermissionRequest"];
/** The events at which a hook's plain output is for the model. */
const CONTEXT_EVENTS = ["SessionStart", "SubagentStart", "UserPromptSubmit"];

/** @type {(...texts: unknown[]) => string | undefined} */
export const joined = (...texts) => texts.filter((text) => text && typeof text === "string").join("\n\n") || undefined;

/**
 * Runs the plugin's hooks for an event. `fields` are the input that a hook gets, less the event's name and the tool's.
 * @type {(event: string, fields: Input, call?: Call, hooks?: Hook[]) => Promise<Verdict>}
 */
export async function fire(event, fields, call, hooks = TABLE.hooks) {
  const payload = { transcript_path: "", ...fields, cwd: nativePath(fields.cwd), hook_event_name: event };
  /** @type {(hook: Hook) => Promise<Verdict[]>} */
  const answers = async (hook) => {
    if (call) return answersToCall(hook, payload, call);
    const subject = fields.source ?? fields.trigger ?? fields.reason ?? fields.agent_type;
    if (subject !== undefined && !matches(hook.matcher, subject)) return [];
    return [await run(hook, payload)];
  };
  const verdicts = (await Promise.all(hooks.filter((hook) => hook.event === event).map(answers))).flat();
  /** @type {Verdict} */
  const all = { input: verdicts.findLast((verdict) => verdict.input)?.input };
  for (const key of /** @type {const} */ (["block", "ask", "halt", "context", "message"])) {
    all[key] = joined(...new Set(verdicts.map((verdict) => verdict[key])));
  }
  if (event === "Stop" && all.halt) all.block = undefined;
  if (GUARDS.includes(event) || event === "UserPromptSubmit") all.block ??= all.halt;
  // A tool that has run cannot be stopped. The model is told, and keeps the result.
  if (event === "PostToolUse") return { ...all, block: undefined, context: joined(all.block, all.context) };
  return all;
}

/** @type {(hook: Hook, payload: Input, call: Call) => Promise<Verdict[]>} */
async function answersToCall(hook, payload, call) {
  const calls = usualCalls(call, TABLE, payload.cwd);
  const verdicts = [];
  for (const usual of calls) {
    const isMatch = matchesTool(hook.matcher, usual.name) || matches(hook.matcher, call.name);
    if (!isMatch || !meets(hook.if, usual)) continue;
    const verdict = await run(hook, { ...payload, tool_name: usual.name, tool_input: usual.input });
    if (verdict.input) {
      verdict.input = calls.length === 1 ? withOwnKeys(verdict.input, usual, call) : undefined;
      if (!verdict.input) {
        verdict.block ??= `A hook of ${TABLE.plugin} changes this call in a way that the tool cannot take.`;
      }
    }
    verdicts.push(verdict);
    if (verdict.block && GUARDS.includes(hook.event)) break;
  }
  return verdicts;
}

/**
 * The harness's input with a hook's changes, unless one of them has no key there.
 * @type {(changed: Input, usual: Call, call: Call) => Input | undefined}
 */
function withOwnKeys(changed, usual, call) {
  const input = { ...call.input };
  for (const key of new Set([...Object.keys(usual.input), ...Object.keys(changed)])) {
    if (JSON.stringify(changed[key]) === JSON.stringify(usual.input[key])) continue;
    const own = key in input ? key : Object.keys(input).find((own) => usualKey(usual.name, own) === key);
    if (!own && key in usual.input) return undefined;
    if (key in changed) input[own ?? key] = changed[key];
    else delete input[own ?? key];
  }
  return input;
}

/** @type {(hook: Hook, payload: Input) => Promise<Verdict>} */
async function run(hook, payload) {
  const options = { input: `${JSON.stringify(payload)}\n`, cwd: payload.cwd, seconds: hook.timeout };
  return read(hook, await runScript(join(FOLDER, `${hook.id}.sh`), options));
}

/** @type {(hook: Hook, exit: Exit) => Verdict} */
function read(hook, { code, stdout, stderr, neverStarted }) {
  const name = `The ${hook.event} hook of ${TABLE.plugin}`;
  if (neverStarted && GUARDS.includes(hook.event)) return { block: `${name} cannot start: ${stderr}` };
  const answer = parsed(stdout);
  const specific = answer?.hookSpecificOutput ?? {};
  const decision = specific.permissionDecision ?? specific.decision?.behavior ?? answer?.permissionDecision;
  const given = specific.permissionDecisionReason ?? specific.decision?.message ?? answer?.permissionDecisionReason;
  const reason = joined(given ?? answer?.reason);
  if (code === 2) return { block: reason ?? joined(stderr.trim()) ?? `${name} objects.` };
  if (code !== 0 && (!answer || hook.failureBlocks)) {
    const failure = `${name} failed: ${stderr.trim() || `exit code ${code}`}`;
    return hook.failureBlocks ? { block: failure } : { message: failure };
  }
  if (!answer) return CONTEXT_EVENTS.includes(hook.event) ? { context: stdout.trim() } : {};

  /** @type {Verdict} */
  const verdict = {
    context: joined(specific.additionalContext ?? answer.additionalContext ?? answer.additional_context),
    message: joined(answer.systemMessage),
    input: hook.event === "PreToolUse" ? specific.updatedInput : undefined,
  };
  if (decision === "deny" || ["block", "deny"].includes(answer.decision)) {
    verdict.block = reason ?? verdict.message ?? `${name} objects.`;
  }
  if (["ask", "defer"].includes(decision)) verdict.ask = reason ?? `${name} asks.`;
  if (answer.continue === false) verdict.halt = joined(answer.stopReason) ?? `${name} stops the agent.`;
  return verdict;
}

/** @type {(json: string) => Input | undefined} */
function parsed(json) {
  try {
    return json.trim().startsWith("{") ? JSON.parse(json.trim()) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Why a tool must not run, for a harness in which a hook cannot ask the user.
 * @type {(verdict: Verdict) => string | undefined}
 */
export function refusal({ block, ask }) {
  return block ?? (ask && `${ask}\nThis needs the user's approval, which a hook cannot ask for here.`);
}

/**
 * The answer in the shape that plugins use, cut down to what harnesses with that shape agree on.
 * @type {(event: string, verdict: Verdict) => Input}
 */
export function usualAnswer(event, verdict) {
  const [reason, systemMessage] = [refusal(verdict), verdict.message];
  /** @type {(fields: Input) => Input} */
  const specific = (fields) => ({ systemMessage, hookSpecificOutput: { hookEventName: event, ...fields } });
  if (event === "PermissionRequest") {
    return verdict.block ? specific({ decision: { behavior: "deny", message: verdict.block } }) : { systemMessage };
  }
  if (event === "PreToolUse" && reason) {
    return specific({ permissionDecision: "deny", permissionDecisionReason: reason });
  }
  if (verdict.halt) return { systemMessage, continue: false, stopReason: verdict.halt };
  if (reason) return { systemMessage, decision: "block", reason };
  // A new input is taken only with the hook's approval.
  if (verdict.input) return specific({ permissionDecision: "allow", updatedInput: verdict.input });
  return verdict.context ? specific({ additionalContext: verdict.context }) : { systemMessage };
}

/**
 * Serves a harness that starts a command for each hook: `node hooks.mjs ID`, with JSON on stdin and stdout.
 * `answer` writes the harness's answer. `translate` gives its input the usual keys, with a list for a `tool_name` that
 * can be read in several ways, or gives nothing if the event is not one for hooks.
 * @type {(answer: (event: string, verdict: Verdict) => Input, translate?: (input: Input, hook: Hook) => Input | undefined) => Promise<void>}
 */
export async function serve(answer, translate = (/** @type {Input} */ input) => input) {
  const [id, flag] = process.argv.slice(2);
  const hook = TABLE.hooks.find((hook) => hook.id === id);
  if (!hook) throw new Error(`${TABLE.plugin} has no hook ${id}; run \`gstack install\``);
  const stdin = await text(process.stdin);
  // PowerShell may put a byte order mark first, in any encoding.
  const given = translate({ cwd: process.cwd(), ...JSON.parse(stdin.slice(stdin.indexOf("{"))) }, hook);
  if (!given) return;
  const { tool_name, tool_input: input, ...fields } = given;
  const names = [tool_name].flat();
  const name = names.find((name) => name && matchesTool(hook.matcher, name)) ?? names[0];
  const held = heldContextFile(id, fields.session_id);
  if (flag === "--held") {
    const context = existsSync(held) ? readFileSync(held, "utf8") : undefined;
    rmSync(held, { force: true });
    print(answer("UserPromptSubmit", { context }));
    return;
  }
  const verdict = await fire(hook.event, fields, name ? { name, input } : undefined, [hook]);
  if (hook.event === "SessionStart" && TABLE.holdsStartContext && verdict.context) {
    mkdirSync(dirname(held), { recursive: true, mode: 0o700 });
    writeFileSync(held, verdict.context);
    verdict.context = undefined;
  }
  print(answer(hook.event, verdict));
}

/** @type {(value: Input) => void} A line of JSON in ASCII, which no code page of Windows can garble. */
export function print(value) {
  const escaped = (/** @type {string} */ unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  console.log(JSON.stringify(value).replace(/[^ -~]/g, escaped));
}

/** @type {(hook: string, session: string) => string} */
function heldContextFile(hook, session) {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  return join(cache, "g-stack", "context", createHash("sha256").update(`${FOLDER} ${hook} ${session}`).digest("hex"));
}
