// Written by gstack. Runs a plugin's hook for Copilot CLI.
import { print, refusal, serve } from "./bridge.mjs";

/** @type {(name: string) => string[]} A server's tool is named `server-tool`, and either part may hold a `-`. */
function serverToolNames(name) {
  return [...name.matchAll(/-/g)].map(({ index }) => `mcp__${name.slice(0, index)}__${name.slice(index + 1)}`);
}

await serve(
  (event, verdict) => {
    // Its answers have no message for the user, who has to hear of a guard that failed.
    if (verdict.message) print({ type: "progress", message: verdict.message });
    const reason = refusal(verdict);
    if (!reason) return { additionalContext: verdict.context, modifiedArgs: verdict.input };
    if (event === "PreToolUse") return { permissionDecision: "deny", permissionDecisionReason: reason };
    return { decision: "block", reason };
  },
  ({ tool_input, tool_result, ...input }) => ({
    ...input,
    source: input.source === "new" ? "startup" : input.source,
    tool_name: input.tool_name?.includes("-") ? serverToolNames(input.tool_name) : input.tool_name,
    tool_input: typeof tool_input === "string" ? { patch: tool_input } : tool_input,
    tool_response: tool_result,
  }),
);
