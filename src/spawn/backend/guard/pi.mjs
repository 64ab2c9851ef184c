// Written by gstack. A pi extension that blocks reads outside the project.
import { confine } from "./confine.mjs";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function (pi) {
  pi.on("tool_call", (event, context) => {
    const input = /** @type {{ path?: string }} */ (event.input);
    try {
      if (input.path) input.path = confine(context.cwd, input.path);
    } catch (error) {
      return { block: true, reason: String(error) };
    }
  });
}
