// What the scenarios share: the commands, the tabs, and waiting.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

export const PATIENCE_MS = 90_000;

export const vx = (...args) => execFileSync("vx", args, { encoding: "utf8", timeout: PATIENCE_MS });
export const vxJson = (...args) => JSON.parse(vx(...args, "--json"));

export const sh = (script) => execFileSync("sh", ["-ec", script], { encoding: "utf8" }).trim();
export const taskNamed = (name) =>
  vxJson("status", "--all").tasks.findLast((it) => it.name === name);

export function killServer() {
  process.kill(Number(readFileSync(`${process.env.VX_HOME}/forum/server.pid`, "utf8")), "SIGKILL");
}

/** Has a script go on with `script`, and waits until it has settled. */
export function goOn(name, script) {
  vx("prompt", name, script);
  vx("wait", name);
}

export const example = (name) =>
  readFileSync(new URL(`../../skills/forum/examples/${name}`, import.meta.url), "utf8");

/** Waits until `look` gives `expected`. */
export async function eventually(look, expected) {
  for (const start = Date.now(); ; await pause(50)) {
    try {
      return assert.deepEqual(await look(), expected);
    } catch (error) {
      if (Date.now() - start > PATIENCE_MS) throw error;
    }
  }
}

/** Reads and confirms the whole inbox. */
export function takeInbox() {
  const all = [];
  for (let { items } = vxJson("forum", "inbox"); items.length; ) {
    assert.ok(all.length < 10_000, "the inbox never empties");
    all.push(...items);
    ({ items } = vxJson("forum", "inbox", "--ack", ...items.map(({ uid }) => uid)));
  }
  return all;
}

/**
 * Chromium sends the pointer to a frame that has just been swapped in only once it has drawn it, and a
 * click before that is lost. A person sees the frame first, so each click here waits for the same.
 */
function pointBeforeClicking(locator) {
  const prototype = Object.getPrototypeOf(locator);
  if (prototype.pointsFirst) return;
  prototype.pointsFirst = true;
  const isReached = () => window === top || !!document.querySelector("html:hover");
  for (const name of ["click", "dblclick", "check"]) {
    const act = prototype[name];
    prototype[name] = async function (options = {}) {
      const { position, force } = options;
      for (let tries = 0; tries < 50 && !(await this.evaluate(isReached)); tries++)
        await this.hover({ position, force });
      return act.call(this, options);
    };
  }
}

export class General {
  requests = [];
  errors = [];

  constructor(context) {
    this.context = context;
    context.on("request", (request) => this.requests.push(request.url()));
    context.on("weberror", (error) => this.errors.push(error.error().stack));
  }

  /** Runs a command that opens a review, and goes there. */
  async open(...args) {
    const opened = vxJson(...args, "--no-open");
    const page = await this.context.newPage();
    await page.goto(opened.url);
    return this.adopt(page);
  }

  /** A page that a review has opened in. */
  async adopt(page) {
    await page.waitForURL(/\/r\/\w+\/\w+\/$/);
    const tab = new Tab(page, page.url().split("/").at(-3));
    pointBeforeClicking(page.locator("html"));
    await tab.frame.locator("body").waitFor({ state: "attached" });
    return tab;
  }

  /** Writes a page, and opens it. */
  review(file, html) {
    writeFileSync(file, html);
    return this.open("forum", file);
  }
}

class Tab {
  constructor(page, session) {
    this.page = page;
    this.folder = `${process.env.VX_HOME}/forums/${session}`;
    this.frame = page.frameLocator("#stage iframe:not(.loading)");
  }

  /** Waits until something in the panel that `selector` names holds `text`. */
  shows(selector, text) {
    return this.page.locator(selector, { hasText: text }).first().waitFor();
  }

  /** Waits until the tab has found a new server, and has loaded its page from that. */
  async reconnects() {
    await this.page.locator("#status", { hasText: "Reconnecting" }).waitFor({ state: "detached" });
    await eventually(() => this.page.locator("#stage iframe").count(), 1);
  }

  queued(prompts) {
    return eventually(() => this.page.locator("#queue .prompt").allTextContents(), prompts);
  }

  card(name) {
    return this.frame.getByRole("article", { name, exact: true });
  }

  /** Waits until a card's last order has ended. What the order does may show before that. */
  takesOrders(name) {
    return this.card(name).locator(".outcome.note").waitFor({ state: "detached" });
  }

  /** Presses a button on a card, and takes the pointer away. */
  async press(name, label) {
    await this.takesOrders(name);
    await this.card(name).getByRole("button", { name: label, exact: true }).click();
    await this.page.mouse.move(1100, 300);
  }

  /** The number of the line of a change that holds `text`. */
  number(text) {
    return this.frame.locator(".line", { hasText: text }).first().locator("i");
  }

  /** Writes in the comment box that has just opened, and queues it. */
  async comment(words) {
    await this.page.locator("#note textarea").fill(words);
    await this.page.keyboard.press("Enter");
    await this.shows("#queue .prompt", words);
  }

  /** Pastes or drops a file, and says whether the browser is left to do as it would. */
  give(how, selector, name, bytes, within = this.page) {
    const give = (box, [how, name, base64]) => {
      const data = new DataTransfer();
      if (how === "paste") data.setData("text/plain", "Some words");
      const content = Uint8Array.from(atob(base64), (it) => it.charCodeAt(0));
      data.items.add(new File([content], name, { type: "image/png" }));
      const Kind = how === "paste" ? ClipboardEvent : DragEvent;
      const details = { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true };
      return box.dispatchEvent(new Kind(how, details));
    };
    return within.locator(selector).evaluate(give, [how, name, bytes.toString("base64")]);
  }

  /** Presses a Send button, and gives what then is in the inbox. */
  async send(button = "#send") {
    const receipts = this.page.locator(".sent:not(.pending)");
    const before = await receipts.count();
    await this.page.click(button);
    await receipts.nth(before).waitFor({ state: "attached" });
    return takeInbox();
  }

  /** Waits until the frame has looked at its layout at the present width, and gives the faults. */
  async faults() {
    const width = () => this.frame.locator("html").evaluate((html) => html.clientWidth);
    const layout = () => JSON.parse(readFileSync(`${this.folder}/layout.json`, "utf8"));
    await eventually(async () => layout().width === (await width()), true);
    return layout().faults;
  }
}
