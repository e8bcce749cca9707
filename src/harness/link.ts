// The line between a soldier's extension and its supervisor.

import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";

/** A message for the soldier. With `now`, its running tool is ended first. */
export interface Tell {
  type: "tell";
  text: string;
  now: boolean;
}

export interface Link<Order> {
  /** Passes an event on. */
  send(event: object): void;
  /** Hears each order from now on. */
  onOrder(order: Order): void;
}

/** It outlives a reload of the extension. */
const shared = globalThis as { vexillumLink?: Link<never> };

/** The link of this process. An agent that the soldier itself runs has none. */
export function link<Order>(): Link<Order> | undefined {
  const command = process.env.VX_LINK;
  delete process.env.VX_LINK;
  if (command) shared.vexillumLink = connect(JSON.parse(command));
  return shared.vexillumLink as Link<Order> | undefined;
}

function connect<Order>([program, ...args]: string[]): Link<Order> {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
  // Without its supervisor the soldier is about to be ended anyway.
  child.on("error", () => {}).stdin.on("error", () => {});
  for (const handle of [child, child.stdin as Socket, child.stdout as Socket]) handle.unref?.();
  const connected: Link<Order> = {
    send: (event) => void child.stdin.write(`${JSON.stringify(event)}\n`),
    onOrder: () => {},
  };
  createInterface({ input: child.stdout }).on("line", (line) =>
    connected.onOrder(JSON.parse(line)),
  );
  return connected;
}
