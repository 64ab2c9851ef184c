// Written by gstack. Runs a plugin's hook for Qwen Code.
import { serve, usualAnswer } from "./bridge.mjs";

await serve(
  (event, verdict) => {
    // A new input would have to come with an approval of the call, and the call must not run unchanged.
    const refusal = verdict.input && `A hook wants this input instead: ${JSON.stringify(verdict.input)}`;
    return usualAnswer(event, { ...verdict, block: verdict.block ?? refusal });
  },
  // Qwen Code reports each tool's result as an empty prompt.
  (input, { event }) => (event === "UserPromptSubmit" && !input.prompt?.trim() ? undefined : input),
);
