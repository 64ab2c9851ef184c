// Written by gstack. Gives pi a `spawn` tool, an `ask` tool and the router's slash command.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";

const ROUTER = "{{ pack.name }}";
const SKILL_FOLDER = fileURLToPath(new URL(`../skills/${ROUTER}/`, import.meta.url));
// Tells our tools from another extension's of the same name.
const MARK = "(gstack)";

interface SpawnInput {
  role: string;
  briefs: { text: string; attach?: string[] }[];
}

interface AskInput {
  question: string;
  options?: string[];
}

const result = (text: string) => ({ content: [{ type: "text" as const, text }], details: {} });
const strings = { type: "array", items: { type: "string" } };

/** The model may give a role as a name, as the link that it read, or as a full path. */
function roleFile(role: string): string {
  const inFolder = role.replace(/^(\.\.\/)+/, "");
  const candidates = [resolve(SKILL_FOLDER, inFolder), join(SKILL_FOLDER, "roles", `${role}.md`)];
  return candidates.find((path) => path.endsWith(".md") && existsSync(path)) ?? role;
}

/** Resolves with the reports if any subagent succeeded. An abort sends SIGTERM, which ends them all. */
function gstack(args: string[], cwd: string, signal: AbortSignal | undefined, progress: (line: string) => void) {
  return new Promise<string>((succeed, fail) => {
    const child = execFile("gstack", args, { cwd, signal }, (error, stdout, stderr) => {
      if (!error || /^\{"status":"ok"/m.test(stdout)) succeed(stdout);
      else fail(new Error(stdout || stderr || error.message));
    });
    child.stdin?.end();
    child.stderr?.on("data", (chunk: string) => progress(chunk.trim()));
  });
}

const spawn: ToolDefinition = {
  name: "spawn",
  label: "Spawn",
  description: `Run read-only subagents, one for each brief. ${MARK}`,
  parameters: {
    type: "object",
    required: ["role", "briefs"],
    properties: {
      role: { type: "string", description: "The role file's path" },
      briefs: {
        type: "array",
        minItems: 1,
        items: { type: "object", required: ["text"], properties: { text: { type: "string" }, attach: strings } },
      },
    },
  },
  async execute(_id, params, signal, onUpdate, ctx) {
    const { role, briefs } = params as SpawnInput;
    // A brief may be longer than an argument can be.
    const folder = await mkdtemp(join(tmpdir(), "g-stack-briefs-"));
    try {
      const args = ["spawn", `--role=${roleFile(role)}`];
      for (const [number, brief] of briefs.entries()) {
        const file = join(folder, `${number}.md`);
        await writeFile(file, brief.text);
        args.push(`--brief=${file}`, ...(brief.attach ?? []).map((path) => `--with=${path}`));
      }
      return result(await gstack(args, ctx.cwd, signal, (line) => onUpdate?.(result(line))));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  },
};

const ask: ToolDefinition = {
  name: "ask",
  label: "Ask",
  description: `Ask the user one question. ${MARK}`,
  executionMode: "sequential",
  parameters: {
    type: "object",
    required: ["question"],
    properties: { question: { type: "string" }, options: strings },
  },
  async execute(_id, params, signal, _onUpdate, ctx) {
    if (!ctx.hasUI) return result("Nobody can answer here. Put the question in your reply, and stop.");
    const { question, options = [] } = params as AskInput;
    const other = "Something else";
    const picked = options.length ? await ctx.ui.select(question, [...options, other], { signal }) : other;
    const answer = picked === other ? await ctx.ui.input(question, "", { signal }) : picked;
    return result(answer ?? "The user did not answer.");
  },
};

export default function (pi: ExtensionAPI): void {
  // pi will not start if two extensions register one tool while loading, as a user and a project copy would.
  pi.on("session_start", () => {
    // On Windows `gstack` may be a script that only a shell can start. Without the tool, the router uses the shell.
    for (const tool of process.platform === "win32" ? [ask] : [spawn, ask]) {
      const names = [tool.name, `gstack_${tool.name}`];
      const taken = pi.getAllTools().filter((other) => names.includes(other.name));
      if (taken.some((other) => other.description.endsWith(MARK))) continue;
      pi.registerTool({ ...tool, name: names[taken.length ? 1 : 0] });
    }
  });

  // The prompt template alone would split the task into words, and lose its quotes and newlines.
  pi.on("input", ({ text }) => {
    const task = new RegExp(`^/${ROUTER}(?:\\s+([^]*))?$`).exec(text);
    return task ? { action: "transform", text: `/skill:${ROUTER} ${task[1] ?? ""}` } : { action: "continue" };
  });
}
