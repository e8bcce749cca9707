// Gives OpenCode in a pane its message, and passes on the events that `run --format json` would
// print, with the beginnings and ends of turns and the requests for a permission.

import type { Plugin } from "@opencode-ai/plugin";
import { ask, message, tell } from "../relay.ts";

/** What `--prompt` holds in place of the message, which is too long for a command line. */
const PLACEHOLDER = "vexillum-brief";

/** The events that the plugin's own types do not have yet. */
type PermissionEvent =
  | { type: "permission.asked"; properties: { id: string; sessionID: string } }
  | { type: "permission.replied"; properties: { requestID: string } };

export const VexillumSoldier: Plugin = async ({ client }) => {
  let sessionID = process.env.VX_CONVERSATION;
  // An OpenCode that the soldier itself runs inherits this plugin, and is not the soldier.
  if (process.argv.includes("run")) return {};
  if (sessionID) {
    const path = { id: sessionID };
    // Not awaited: the server answers only once its plugins have loaded.
    void client.session.promptAsync({ path, body: { parts: [{ type: "text", text: message() }] } });
  }

  async function permit(request: { id: string; sessionID: string }): Promise<void> {
    const response = await ask<"once" | "reject">({ ...request, type: "permission_asked" });
    if (!response) return;
    const path = { id: request.sessionID, permissionID: request.id };
    await client.postSessionIdPermissionsPermissionId({ path, body: { response } });
  }

  return {
    "chat.message": async (turn, { parts }) => {
      for (const part of parts) {
        if (part.type === "text" && part.text === PLACEHOLDER) part.text = message();
      }
      sessionID ??= turn.sessionID;
      if (turn.sessionID === sessionID) tell({ type: "began", sessionID });
    },
    event: async (input) => {
      const event = input.event as typeof input.event | PermissionEvent;
      if (event.type === "message.part.updated") {
        const { part } = event.properties;
        if (part.sessionID !== sessionID) return;
        if (part.type === "text" && part.time?.end) tell({ type: "text", part });
        if (part.type === "step-start") tell({ type: "step_start" });
        if (part.type === "step-finish") tell({ type: "step_finish", part });
        if (part.type === "tool" && ["completed", "error"].includes(part.state.status)) {
          tell({ type: "tool_use", part });
        }
      } else if (event.type === "session.error" && event.properties.sessionID === sessionID) {
        tell({ type: "error", error: event.properties.error });
      } else if (event.type === "session.idle" && event.properties.sessionID === sessionID) {
        tell({ type: "idle" });
      } else if (event.type === "permission.asked") {
        void permit(event.properties);
      } else if (event.type === "permission.replied") {
        tell({ ...event.properties, type: "permission_replied" });
      }
    },
  };
};
