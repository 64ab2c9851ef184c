// Written by gstack. An opencode plugin that blocks reads through a link that leaves the project.
import { confine } from "./confine.mjs";

/** @param {{ directory: string }} context */
export default async function ({ directory }) {
  return {
    /** @type {(call: unknown, output: { args: Record<string, string | undefined> }) => Promise<void>} */
    "tool.execute.before": async (_call, { args }) => {
      for (const key of ["filePath", "path"]) {
        if (args[key]) args[key] = confine(directory, args[key]);
      }
    },
  };
}
