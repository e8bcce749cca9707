// Tells the supervisor what each of Claude Code's requests has used. In a pane, it also tells when a
// turn is over, and gives Claude Code its commander's messages.
//
// This is a plugin's hooks module, which has no Node. Claude Code publishes no types for it, so the
// part that is used is declared here.

interface Engine {
  env: { get(name: string): Promise<string | undefined> };
  process: {
    run(argv: string[], options: { stdin: string }): Promise<unknown>;
    spawn(request: { argv: string[] }): AsyncIterable<{ stream: string; text: string }>;
  };
  prompt: {
    submit(prompt: { text: string; asUser: true; wait: false }): Promise<{ drop?: string }>;
  };
  session: { usage(): Promise<{ cost?: { usd: number } }> };
  tool: { call(call: { tool: string; task_id: string }): Promise<unknown> };
  turn: { abort(turn: { turnId: string }): Promise<void> };
}

interface Input {
  turnId: string;
  /** A subagent's. */
  agentId?: string;
  reason?: string;
  status?: string;
}

interface Result {
  usage?: object | null;
  result?: { backgroundTaskId?: string };
}

type Next = (input: Input) => Promise<Result> & AsyncGenerator<unknown, Result>;
type On = (event: string, hook: ($: Engine, input: Input, next: Next) => unknown) => void;

let runningTurn: string | undefined;
/** The soldier's own tool calls that are under way. */
const runningTools = new Set<Promise<Result>>();
let hasDialog = false;

/** Waits until the supervisor has the event, which keeps it in order with those of the hooks. */
async function report($: Engine, vexillum: string, details: object = {}): Promise<void> {
  const command = await $.env.get("VX_HOOK");
  if (!command) return;
  const cost = (await $.session.usage()).cost?.usd;
  await $.process.run(JSON.parse(command), {
    stdin: JSON.stringify({ vexillum, cost, ...details }),
  });
}

async function interrupt($: Engine): Promise<void> {
  if (!runningTurn) return;
  const tools = [...runningTools];
  // It fails if the turn has just ended by itself.
  await $.turn.abort({ turnId: runningTurn }).catch(() => {});
  // An abort only moves a command to the background.
  for (const tool of await Promise.allSettled(tools)) {
    const task_id = tool.status === "fulfilled" && tool.value.result?.backgroundTaskId;
    if (task_id) await $.tool.call({ tool: "TaskStop", task_id });
  }
}

async function submit($: Engine, text: string): Promise<void> {
  const { drop } = await $.prompt.submit({ text, asUser: true, wait: false });
  if (drop) await report($, "dropped");
}

async function listen($: Engine): Promise<void> {
  const command = await $.env.get("VX_LINK");
  if (!command) return;
  let unread = "";
  for await (const { stream, text } of $.process.spawn({ argv: JSON.parse(command) })) {
    const lines = (unread + (stream === "stdout" ? text : "")).split("\n");
    unread = lines.pop() ?? "";
    for (const line of lines) {
      const order: { text: string; now: boolean } = JSON.parse(line);
      if (order.now) await interrupt($);
      // It resolves only once the message has joined the conversation.
      void submit($, order.text);
    }
  }
}

export function register(on: On): void {
  on("session.start", async ($, input, next) => {
    await report($, "start");
    void listen($);
    return next(input);
  });
  on("turn.start", (_$, input, next) => {
    if (!input.agentId) runningTurn = input.turnId;
    return next(input);
  });
  on("turn.step", async function* ($, input, next) {
    const result = yield* next(input);
    if (result.usage) await report($, "request", { usage: result.usage });
    return result;
  });
  on("tool.call", (_$, input, next) => {
    const call = next(input);
    if (!input.agentId) runningTools.add(call);
    return call.finally(() => runningTools.delete(call));
  });
  on("session.state", async ($, input, next) => {
    if (hasDialog && input.status === "busy") await report($, "dialog_closed");
    hasDialog = input.status === "waiting";
    return next(input);
  });
  on("turn.complete", async ($, input, next) => {
    if (!input.agentId) {
      runningTurn = undefined;
      await report($, "end", { reason: input.reason });
    }
    return next(input);
  });
}
