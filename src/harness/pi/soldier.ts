// Gives Pi its commander's messages. In a pane, it also passes on the events that `--mode rpc` prints.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { link, type Tell } from "../link.ts";

export default function (pi: ExtensionAPI) {
  /** They wait here, since an abort would move Pi's own queue into the general's draft. */
  const held: string[] = [];
  const takeHeld = (): string => held.splice(0).join("\n\n");
  let isInterrupting = false;
  /** From a prompt of ours until its run starts, when Pi still says that it is idle. */
  let isStarting = false;

  function proceed(context: ExtensionContext): void {
    if (held.length === 0 || isStarting) return;
    if (context.isIdle()) {
      [isStarting, isInterrupting] = [true, false];
      pi.sendUserMessage(takeHeld(), { deliverAs: "steer" });
    } else if (isInterrupting) {
      context.abort();
    }
  }

  function passOn(event: object, context: ExtensionContext): void {
    if (context.mode === "tui") link()?.send(event);
  }

  pi.on("session_start", (_event, context) => {
    // Headless, the first prompt comes on stdin.
    isStarting = context.mode !== "tui";
    const supervisor = link<Tell>();
    if (!supervisor) return;
    supervisor.onOrder = ({ text, now }) => {
      held.push(text);
      isInterrupting ||= now;
      proceed(context);
    };
  });
  pi.on("agent_start", (event, context) => {
    isStarting = false;
    passOn({ type: "session", id: context.sessionManager.getSessionId() }, context);
    passOn(event, context);
    proceed(context);
  });
  pi.on("message_end", passOn);
  pi.on("session_compact", ({ compactionEntry: { usage } }, context) =>
    passOn({ type: "compaction_end", result: { usage } }, context),
  );
  pi.on("turn_end", () => {
    if (held.length === 0 || isInterrupting) return;
    const message = { customType: "vexillum", content: takeHeld(), display: true };
    pi.sendMessage(message, { deliverAs: "steer" });
  });
  pi.on("agent_settled", (event, context) => {
    passOn(event, context);
    // After the general's own Esc, the supervisor sends anew what is still wanted.
    if (event.aborted && !isInterrupting) held.length = 0;
    setTimeout(() => proceed(context));
  });
}
