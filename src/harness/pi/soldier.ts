// Gives Pi in a pane its message, and passes on the events that `--mode json` would print.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { message, tell } from "../relay.ts";

export default function (pi: ExtensionAPI) {
  pi.on("session_start", (event) => {
    if (event.reason === "startup") pi.sendUserMessage(message());
  });
  pi.on("agent_start", (event, context) => {
    tell({ type: "session", id: context.sessionManager.getSessionId() });
    tell(event);
  });
  pi.on("message_end", (event) => tell(event));
  pi.on("agent_settled", (event) => tell(event));
}
