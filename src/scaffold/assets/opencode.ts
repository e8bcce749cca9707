// Wakes OpenCode when a vexillum task stops or asks. `vx upgrade` keeps this file up to date.

import type { Hooks, Plugin } from "@opencode-ai/plugin";
import { Awaiter } from "./awaiter.ts";

type Turn = Parameters<NonNullable<Hooks["chat.message"]>>[0];

export const VexillumWake: Plugin = async ({ client, directory }) => {
  // A soldier has this file too, and `opencode run` is over before anything could wake it.
  if (process.env.VX_TASK || process.argv.includes("run")) return {};
  const name = `opencode:${process.pid}`;
  /** The person's last turn. A wake goes to its session, and keeps its agent and its model. */
  let last: Turn | undefined;

  const awaiter = new Awaiter({
    name,
    folder: directory,
    wake: (text) => {
      if (!last) throw new Error("there is no session yet");
      return client.session.promptAsync({
        path: { id: last.sessionID },
        body: { agent: last.agent, model: last.model, parts: [{ type: "text", text }] },
        throwOnError: true,
      });
    },
    warn: (message) => client.tui.showToast({ body: { message, variant: "warning" } }),
  });

  return {
    // So a task's wake comes back to the OpenCode that dispatched it.
    "shell.env": async (_call, shell) => {
      shell.env.VX_COMMANDER = name;
    },
    "chat.message": async (turn) => {
      const session = await client.session.get({ path: { id: turn.sessionID } });
      // A session with a parent is a subagent's.
      if (!session.data?.parentID) last = turn;
    },
    event: async ({ event }) => {
      if (event.type === "session.idle" && last) awaiter.arm();
    },
    dispose: async () => awaiter.disarm(),
  };
};
