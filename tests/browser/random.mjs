// A seeded run of typing, changed answers, rewrites of the page and kills of the server, in two tabs.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { eventually, killServer, takeInbox, vx } from "./general.mjs";

const STEPS = 70;
const COLOURS = ["Red", "Green", "Blue"];

let seed = 20_261;
function pick(values) {
  seed = (seed * 48_271) % 2_147_483_647;
  return values[seed % values.length];
}

function page(version) {
  const radios = COLOURS.map(
    (it) => `<label><input type="radio" name="colour" value="${it}">${it}</label>`,
  );
  const added = Array.from({ length: version % 5 }, (_, n) => `<p>Added ${n}</p>`).join("");
  return `<!doctype html>${version % 3 === 2 ? "<script>0</script>" : ""}<h1>Version ${version}</h1>${added}<p>Alpha</p>
    <form><fieldset><legend>Colour</legend>${radios.join("")}</fieldset><label>Why <input name="why"></label></form>
    <p><button data-forum-prompt="Small">Small</button><button data-forum-prompt="Large">Large</button></p><p>Omega</p>`;
}

/** What the inbox is to get, by the screen alone. */
async function screen({ page, frame }) {
  const queued = await page.locator("#queue .prompt").allTextContents();
  const draft = (await page.inputValue("#draft")).trim();
  const pressed = await frame.locator("[aria-pressed=true]").allTextContents();
  assert.deepEqual(
    queued.filter((it) => /^(Small|Large)$/.test(it)),
    pressed,
  );
  const form = await frame.locator("form").evaluate((it) => {
    const data = new FormData(it);
    const lines = [
      `Colour: ${data.get("colour") ?? "none"}`,
      data.get("why") && `Why: ${data.get("why")}`,
    ];
    return it.hasAttribute("data-forum-answered") ? [lines.filter(Boolean).join("\n")] : [];
  });
  assert.deepEqual(
    queued.filter((it) => it.startsWith("Colour")),
    form,
  );
  return [...queued, ...(draft ? [draft] : [])];
}

export async function run(general) {
  let [version, isUp, sends] = [0, true, 0];
  const tabs = [
    await general.review("plan.html", page(0)),
    await general.open("forum", "plan.html"),
  ];
  const [typed, received] = [[], []];
  const word = () => `w${typed.push(`w${typed.length + 1}x`)}x`;
  const revive = async () => {
    vx("forum", "plan.html", "--no-open");
    isUp = true;
    for (const tab of tabs) await tab.reconnects();
  };

  async function send(tab) {
    if (!isUp) await revive();
    let shown;
    await eventually(async () => {
      const [own, other] = await Promise.all([tab, tabs.find((it) => it !== tab)].map(screen));
      shown = own;
      assert.deepEqual(own, other);
    }, undefined);
    if (!shown.length) return;
    for (const row of await tab.page.locator("#queue li").all()) await row.scrollIntoViewIfNeeded();
    const before = await tab.page.locator(".sent").count();
    await tab.page.click("#send");
    await tab.page.locator(".sent").nth(before).waitFor({ state: "attached" });
    if (pick([true, false])) {
      killServer();
      for (const each of tabs) await each.shows("#status", "Reconnecting");
      await revive();
    }
    await eventually(() => tab.page.locator(".sent:not(.pending)").count(), before + shown.length);
    const items = takeInbox();
    assert.deepEqual(
      items.map(({ prompt }) => prompt),
      shown,
    );
    received.push(...shown);
    sends++;
  }

  const moves = [
    async ({ page }) => {
      await page.locator("#draft").press("Control+End");
      await page.keyboard.insertText(` ${word()}`);
    },
    ({ frame }) => frame.getByLabel(pick(COLOURS)).click(),
    ({ frame }) => frame.getByLabel("Why").fill(pick(["cheap", "fast", "safe"])),
    ({ frame }) => frame.getByText(pick(["Small", "Large"])).click(),
    async (tab) => {
      await tab.frame.getByText(pick(["Alpha", "Omega"])).click();
      await tab.comment(word());
    },
    async () => {
      writeFileSync("plan.html", page(++version));
      if (isUp) for (const { frame } of tabs) await frame.getByText(`Version ${version}`).waitFor();
    },
    async () => {
      if (!isUp) return revive();
      killServer();
      isUp = false;
      for (const tab of tabs) await tab.shows("#status", "Reconnecting");
    },
    send,
  ];
  for (let step = 0; step < STEPS; step++) await pick(moves)(pick(tabs));
  await send(tabs[0]);

  assert.ok(sends > 3);
  assert.deepEqual(received.join(" ").match(/w\d+x/g).sort(), typed.sort());
}
