// A hook that knows only the input and the answers that plugins are written for.
import { json } from "node:stream/consumers";

const { hook_event_name: hookEventName, tool_input: input, stop_hook_active } = await json(process.stdin);
const answer = (fields) =>
  console.log(JSON.stringify({ systemMessage: "For the user.", hookSpecificOutput: { hookEventName, ...fields } }));
const decide = (permissionDecision, permissionDecisionReason) =>
  answer({ permissionDecision, permissionDecisionReason });

if (hookEventName === "Stop") {
  if (!stop_hook_active) console.log(JSON.stringify({ decision: "block", reason: "GO-ON-ONCE", ownKey: 1 }));
} else if (hookEventName === "PostToolUse") {
  answer({ additionalContext: "CONTEXT-AFTER-THE-TOOL" });
} else if (input.file_path === `${process.env.CLAUDE_PROJECT_DIR}/locked.txt`) {
  decide("deny", `STOPPED-AN-EDIT to ${(input.content ?? input.new_string).trim()}`);
} else if (input.command === "touch denied") {
  decide("deny", "STOPPED-BY-A-DENIAL");
} else if (input.command === "touch asked") {
  decide("ask", "STOPPED-BY-A-QUESTION");
} else if (input.command === "touch original") {
  answer({ permissionDecision: "allow", updatedInput: { ...input, command: "touch rewritten" } });
}
