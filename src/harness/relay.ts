// The way from a soldier's extension to its supervisor.

import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const [program, ...args]: string[] = JSON.parse(process.env.VX_HOOK ?? "[]");

/** What the soldier is to be told first. */
export function message(): string {
  return readFileSync(process.env.VX_MESSAGE ?? "", "utf8");
}

/** Passes an event on. It blocks, which keeps events in their order. */
export function tell(event: object): void {
  spawnSync(program, args, { input: JSON.stringify(event), stdio: ["pipe", "ignore", "ignore"] });
}

/** Passes an event on and waits for the reply. There is none if it was settled some other way. */
export function ask<Reply>(event: object): Promise<Reply | undefined> {
  const hook = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
  hook.stdin.end(JSON.stringify(event));
  let reply = "";
  hook.stdout.setEncoding("utf8").on("data", (text: string) => {
    reply += text;
  });
  return new Promise((resolve) => {
    hook.on("error", () => resolve(undefined));
    hook.on("close", () => resolve(reply ? JSON.parse(reply) : undefined));
  });
}
