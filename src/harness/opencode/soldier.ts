// Tells the supervisor what OpenCode has used. In a pane, it also passes on all other events, and
// gives OpenCode its commander's messages and answers.

import { readFileSync } from "node:fs";
import type { Hooks, Plugin, PluginInput } from "@opencode-ai/plugin";
import { type Link, link, type Tell } from "../link.ts";

/** What `--prompt` holds in place of the message, which is too long for a command line. */
const PLACEHOLDER = "vexillum-brief";

interface Permit {
  type: "permit";
  path: { id: string; permissionID: string };
  response: "once" | "reject";
}

type Turn = Parameters<NonNullable<Hooks["chat.message"]>>[0];

/** With the events that the plugin's own types do not have yet. */
type Event =
  | Parameters<NonNullable<Hooks["event"]>>[0]["event"]
  | { type: "permission.asked"; properties: { id: string; sessionID: string } }
  | { type: "permission.replied"; properties: { requestID: string } };

export const VexillumSoldier: Plugin = async ({ client }) => {
  const supervisor = link<Tell | Permit>();
  if (!supervisor) return {};
  const opening = process.env.VX_MESSAGE;
  const pane = opening ? inPane(client, supervisor, readFileSync(opening, "utf8")) : {};
  return {
    ...pane,
    event: async ({ event }) => {
      if (event.type === "message.part.updated" && event.properties.part.type === "step-finish") {
        supervisor.send({ type: "step_finish", part: event.properties.part });
      }
      await pane.event?.({ event });
    },
  };
};

function inPane(
  client: PluginInput["client"],
  supervisor: Link<Tell | Permit>,
  opening: string,
): Hooks {
  let sessionID = process.env.VX_CONVERSATION;
  /** The last prompt. The next keeps its agent and its model. */
  let last: Turn | undefined;
  /** The prompts that no request to the model has held yet, by their ids, which sort by time. */
  const unread = new Map<string, string>();
  const announcedTools = new Set<string>();
  /** From an abort of ours until the model is asked again. What ends meanwhile is no news. */
  let isInterrupting = false;
  let hasBegun = (): void => {};
  /** Orders wait for each other, and for the first prompt. */
  let queue = new Promise<unknown>((resolve) => {
    hasBegun = () => resolve(undefined);
  });

  function prompt(id: string, text: string): Promise<unknown> {
    const parts = [{ type: "text" as const, text }];
    const body = { agent: last?.agent, model: last?.model, parts };
    return client.session.promptAsync({ path: { id }, body });
  }

  async function obey(order: Tell | Permit): Promise<void> {
    if (order.type === "permit") {
      const { path, response } = order;
      await client.postSessionIdPermissionsPermissionId({ path, body: { response } });
    } else if (sessionID) {
      isInterrupting ||= order.now;
      if (order.now) await client.session.abort({ path: { id: sessionID } });
      await prompt(sessionID, order.text);
    }
  }

  supervisor.onOrder = (order) => {
    queue = queue.then(() => obey(order)).catch(() => {});
  };
  // Not awaited: the server answers only once its plugins have loaded.
  if (sessionID) void prompt(sessionID, opening);

  function passOn(event: Event): void {
    if (event.type === "permission.asked" || event.type === "permission.replied") {
      supervisor.send({ ...event.properties, type: event.type.replace(".", "_") });
    } else if (event.type === "message.updated") {
      const { info } = event.properties;
      if (info.sessionID !== sessionID || info.role !== "assistant") return;
      for (const [id, text] of unread) {
        if (id > info.parentID) continue;
        unread.delete(id);
        isInterrupting = false;
        supervisor.send({ type: "took", text });
      }
    } else if (event.type === "message.part.updated") {
      const { part } = event.properties;
      if (part.sessionID !== sessionID) return;
      if (part.type === "text" && part.time?.end) supervisor.send({ type: "text", part });
      if (part.type === "step-start") supervisor.send({ type: "step_start" });
      if (part.type !== "tool" || part.state.status === "pending") return;
      if (!announcedTools.has(part.id)) supervisor.send({ type: "tool_start", part });
      announcedTools.add(part.id);
      if (part.state.status !== "running") supervisor.send({ type: "tool_end", part });
    } else if (event.type === "session.error" || event.type === "session.idle") {
      if (event.properties.sessionID !== sessionID) return;
      const error = event.type === "session.error" ? event.properties.error : undefined;
      if (error && error.name !== "MessageAbortedError") isInterrupting = false;
      if (!isInterrupting) supervisor.send(error ? { type: "error", error } : { type: "idle" });
    }
  }

  return {
    "chat.message": async (turn, { message, parts }) => {
      const texts = parts.filter((part) => part.type === "text");
      for (const part of texts) if (part.text === PLACEHOLDER) part.text = opening;
      sessionID ??= turn.sessionID;
      if (turn.sessionID !== sessionID) return;
      last = turn;
      unread.set(message.id, texts.map((part) => part.text).join("\n"));
      supervisor.send({ type: "began", sessionID });
      hasBegun();
    },
    event: async ({ event }) => passOn(event),
  };
}
