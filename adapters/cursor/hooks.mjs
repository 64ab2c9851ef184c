// Written by gstack. Runs a plugin's hook for Cursor.
import { refusal, serve } from "./bridge.mjs";

/** @type {(name: string | undefined, matcher: string | null) => (string | undefined)[]} */
function toolNames(name, matcher) {
  // Cursor reports every change of a file as a write.
  if (name === "Write") return ["Write", "Edit"];
  if (!name?.startsWith("MCP:")) return [name];
  // It does not say which server a tool is of, so that could be any that the hook is for.
  const servers = ["unknown", ...(matcher?.replaceAll("__", " ").match(/[\w-]+/g) ?? [])];
  return servers.map((server) => `mcp__${server}__${name.slice("MCP:".length)}`);
}

await serve(
  (event, verdict) => {
    const reason = refusal(verdict);
    if (event === "UserPromptSubmit") return { continue: !reason, user_message: reason };
    if (event === "Stop") return { followup_message: reason };
    if (event !== "PreToolUse") return { additional_context: verdict.context, user_message: verdict.message };
    if (reason) return { permission: "deny", user_message: reason, agent_message: reason };
    return { updated_input: verdict.input, user_message: verdict.message };
  },
  (input, { event, matcher }) => ({
    ...input,
    tool_name: toolNames(input.tool_name, matcher),
    session_id: input.conversation_id,
    // The user's own hooks start in Cursor's folder.
    cwd: input.workspace_roots?.[0] ?? input.cwd,
    source: event === "SessionStart" ? "startup" : undefined,
    stop_hook_active: event === "Stop" ? input.loop_count > 0 : undefined,
    tool_response: input.tool_output,
  }),
);
