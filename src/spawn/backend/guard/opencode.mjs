// Written by gstack. An opencode plugin that keeps reads within the project, and away from its private files.
import { allowed, withoutPrivateFiles } from "./reach.mjs";

export default async function () {
  return {
    /** @type {(call: unknown, output: { args: Record<string, string | undefined> }) => Promise<void>} */
    "tool.execute.before": async (_call, { args }) => {
      for (const key of ["filePath", "path"]) {
        if (args[key]) args[key] = allowed(args[key]);
      }
    },
    /** @type {(call: { tool: string }, result: { output: string }) => Promise<void>} */
    "tool.execute.after": async ({ tool }, result) => {
      if (tool === "grep") result.output = withoutPrivateFiles(result.output, /^((?:[/\\]|[a-z]:).*):$/i, "/");
    },
  };
}
