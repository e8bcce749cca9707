import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** The exit status with which `vx sentinel await` says that its stderr is a wake. */
const WAKE = 2;
const PAUSE_AFTER_KILL_MS = 1000;

interface Commander {
  /** The harness and its process id, as `VX_COMMANDER` takes them. */
  name: string;
  folder: string;
  /** Hands a wake to the model, and starts a turn. */
  wake(text: string): unknown;
  /** Tells the person that wakes are not getting through. */
  warn(text: string): unknown;
}

/** Keeps one `vx sentinel await` running for a commander. */
export class Awaiter {
  readonly #commander: Commander;
  #child: ChildProcess | undefined;
  /** Wakes that vx has handed over and the model has not had yet. */
  #owed = "";

  constructor(commander: Commander) {
    this.#commander = commander;
  }

  /** Starts to wait, unless it is waiting. Call it whenever a turn ends. */
  arm(): void {
    void this.#deliver();
    if (this.#child) return;
    const link = join(process.env.VX_HOME || join(homedir(), ".vexillum"), "bin", "vx");
    const child = spawn(existsSync(link) ? link : "vx", ["sentinel", "await"], {
      cwd: this.#commander.folder,
      env: { ...process.env, VX_COMMANDER: this.#commander.name },
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.#child = child;

    let said = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      said += text;
    });
    // A machine with no vx, such as a teammate's, has nothing to wait for.
    child.on("error", () => this.#release(child));
    child.on("close", (status, signal) => {
      if (!this.#release(child)) return;
      if (status === WAKE) {
        this.#owed += said;
        this.arm();
      } else if (signal) {
        setTimeout(() => this.arm(), PAUSE_AFTER_KILL_MS).unref();
      } else if (status !== 0) {
        this.#commander.warn(`vexillum cannot wake this agent: ${said}`);
      }
    });
  }

  disarm(): void {
    this.#child?.kill();
    this.#child = undefined;
  }

  /** Forgets a child that has ended, and tells whether it was still wanted. */
  #release(child: ChildProcess): boolean {
    if (this.#child !== child) return false;
    this.#child = undefined;
    return true;
  }

  async #deliver(): Promise<void> {
    const text = this.#owed;
    if (!text) return;
    this.#owed = "";
    try {
      await this.#commander.wake(text);
    } catch (error) {
      this.#owed = text + this.#owed;
      this.#commander.warn(`vexillum will deliver a wake after the next turn: ${error}`);
    }
  }
}
