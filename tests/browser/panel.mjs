import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { eventually, example, killServer, takeInbox, vx } from "./general.mjs";

const PLAN = `<!doctype html><h1>Plan</h1><p id="one">Build a big cache.</p>
  <ul><li>First</li><li>Second</li></ul><button onclick="this.textContent = 'Pressed'">Own</button>`;

const gist = ({ tag, selector, text, prompt }) => [tag, selector, text, prompt];

export async function commander(general) {
  const tab = await general.open("forum", "plan.html");
  await tab.shows("#status", "The commander is listening");
  await tab.frame.locator("#step").click();
  await tab.page.locator("#note").waitFor();
  await tab.give("paste", "#note textarea", "shot.png", await tab.page.screenshot());
  await tab.comment("Too big.");
  await tab.page.click("#send");

  await tab.shows(".reply strong", "smaller");
  await tab.shows(".sent footer", "Read");
  await tab.shows("#status", "Answered");
  await eventually(() => tab.page.locator(".sent img").evaluate((it) => it.naturalWidth), 1280);
}

export async function queue(general) {
  const tab = await general.review("plan.html", PLAN);
  const { page, frame } = tab;
  await tab.shows("#status", "No commander known");
  await frame.getByText("Own").click();
  await frame.getByText("Pressed").waitFor();
  await frame.getByText("Second").click();
  await tab.comment("Drop this");
  await frame.locator("#one").dblclick({ position: { x: 10, y: 8 } });
  await tab.shows("#note .topic", "Selection");
  await tab.comment("Buy");
  await frame.locator("h1").click();
  await tab.comment("A mistake");
  await page.getByLabel("Remove", { exact: true }).last().click();
  await page.getByRole("button", { name: "Edit" }).first().click();
  await tab.comment("Keep this");
  await page.fill("#draft", "Nearly there");
  await page.reload();
  await tab.queued(["Keep this", "Buy"]);
  assert.deepEqual(takeInbox(), []);

  const items = await tab.send();
  assert.deepEqual(items.map(gist), [
    ["li", "body > ul > li:nth-of-type(2)", "Second", "Keep this"],
    ["text", "#one", "Build", "Buy"],
    ["message", undefined, undefined, "Nearly there"],
  ]);
  assert.ok(items.every(({ from, go_ahead }) => from === "general" && !go_ahead));

  const [last] = await tab.send("#send-end");
  assert.equal(last.go_ahead, true);
  await tab.shows("#status", "Review ended");
}

export async function keyboard(general) {
  const tab = await general.review("plan.html", PLAN);
  const { page } = tab;
  await page.setViewportSize({ width: 390, height: 700 });
  for (const key of "jjc") await page.keyboard.press(key);
  await page.locator("#note").waitFor();
  await page.keyboard.type("Smaller\n");
  await tab.shows("#view", "1");
  await page.keyboard.press("m");
  await page.locator("#draft:focus").waitFor();
  await page.keyboard.type("Thanks");
  await page.keyboard.press("Control+Enter");

  await tab.shows(".sent footer", "Forwarded");
  await tab.shows("#status", "Waiting since");
  assert.deepEqual(takeInbox().map(gist), [
    ["p", "#one", "Build a big cache.", "Smaller"],
    ["message", undefined, undefined, "Thanks"],
  ]);
}

export async function form(general) {
  const tab = await general.review("form.html", example("form.html"));
  const submit = () => tab.frame.getByRole("button").click();
  await submit();
  await tab.shows("#queue", "Keep it for a year");
  await tab.frame.getByLabel("Drop it now").check();
  await tab.frame.getByLabel("The CLI").check();
  await tab.frame.getByLabel("Anything else").fill("Soon.");
  await submit();
  await tab.queued([
    [
      "What becomes of v1? Drop it now, and break the old mobile app",
      "Which clients move first? Web, which we can roll back, The CLI, which users must update",
      "Anything else: Soon.",
    ].join("\n"),
  ]);

  const [{ tag, from, target }] = await tab.send();
  const answers = { v1: "drop", clients: ["web", "cli"], notes: "Soon." };
  assert.deepEqual([tag, from, target], ["feedback", "general", { answers }]);
}

export async function reload(general) {
  const page = (
    title,
  ) => `\ufeff<!doctype html>\r\n<link rel="stylesheet" href="look.css"><h1>${title}</h1>
    <div style="height: 4000px"></div><input id="name">`;
  writeFileSync("look.css", "h1 { color: rgb(1, 2, 3) }");
  const tab = await general.review("plan.html", page("Één"));
  const heading = tab.frame.locator("h1");
  const seen = () =>
    heading.evaluate((it) => [
      it.textContent,
      getComputedStyle(it).color,
      scrollY,
      document.compatMode,
    ]);
  await tab.frame.locator("#name").fill("typed");
  await heading.evaluate(() => {
    scrollTo(0, 1500);
    return new Promise((done) => addEventListener("scroll", () => setTimeout(done)));
  });

  writeFileSync("plan.html", page("Two"));
  await eventually(seen, ["Two", "rgb(1, 2, 3)", 1500, "CSS1Compat"]);
  writeFileSync("look.css", "h1 { color: rgb(4, 5, 6) }");
  await eventually(seen, ["Two", "rgb(4, 5, 6)", 1500, "CSS1Compat"]);
  await tab.frame.locator("#name:focus").waitFor();
  await tab.page.keyboard.type(" on");
  assert.equal(await tab.frame.locator("#name").inputValue(), "typed on");
}

export async function tabs(general) {
  const all = [];
  for (let n = 0; n < 10; n++) all.push(await general.review(`${n}.md`, `# Page ${n}`));
  const twin = await general.open("forum", "9.md");
  await all[9].page.fill("#draft", "Seen twice");
  await eventually(() => twin.page.inputValue("#draft"), "Seen twice");
  await twin.page.click("#hold");
  await all[9].queued(["Seen twice"]);

  for (const [n, tab] of all.entries()) {
    await tab.page.fill("#draft", `About ${n}`);
    const { file, prompt } = (await tab.send()).at(-1);
    assert.deepEqual([file.split("/").pop(), prompt], [`${n}.md`, `About ${n}`]);
    vx("forum", "reply", `${n}.md`, "--reply", `Noted ${n}`);
    await tab.shows(".reply", `Noted ${n}`);
  }
  await twin.shows(".reply", "Noted 9");
}

export async function crash(general) {
  const tab = await general.review("plan.html", PLAN);
  const { page } = tab;
  const sendMore = (from) =>
    page.evaluate(async (from) => {
      const draft = document.querySelector("#draft");
      for (let n = from; n < from + 50; n++) {
        draft.value = `item ${n}`;
        draft.dispatchEvent(new Event("input"));
        document.querySelector("#send").click();
        while (draft.value) await new Promise((done) => setTimeout(done, 5));
      }
    }, from);
  const shownAsSent = () => page.locator(".sent:not(.pending) .prompt").allTextContents();
  const received = [];

  for (let from = 0; from < 200; from += 50) {
    const sending = sendMore(from);
    await page.locator(".sent:not(.pending)").nth(from).waitFor();
    killServer();
    await sending;
    await tab.shows("#status", "Reconnecting");
    received.push(...takeInbox().map(({ prompt }) => prompt));
    for (const prompt of await shownAsSent()) assert.ok(received.includes(prompt), prompt);

    await page.fill("#draft", `half a thought ${from}`);
    vx("forum", "plan.html", "--no-open");
    await eventually(async () => (await shownAsSent()).length, from + 50);
    assert.equal(await page.inputValue("#draft"), `half a thought ${from}`);
  }

  received.push(...takeInbox().map(({ prompt }) => prompt));
  const all = Array.from({ length: 200 }, (_, n) => `item ${n}`);
  assert.deepEqual([received, await shownAsSent()], [all, all]);
  const fresh = await general.open("forum", "plan.html");
  await eventually(() => fresh.page.inputValue("#draft"), "half a thought 150");
}

export async function clash(general) {
  const button = (word) => `<button data-forum-prompt="${word}">${word}</button>`;
  const tab = await general.review("plan.html", `<p>${button("Keep")}${button("Drop")}</p>`);
  const { page, frame } = tab;
  await frame.getByText("Keep").click();
  await page.getByRole("button", { name: "Edit" }).click();
  await tab.comment("Keep, for now");
  await frame.getByText("Drop").click();
  await tab.shows("#queue .badge", "One of two answers");
  await page.click("#send");
  await tab.shows("#toast", "Remove one");

  await page.getByLabel("Remove", { exact: true }).first().click();
  assert.deepEqual(
    (await tab.send("#send-end")).map(({ prompt, go_ahead }) => [prompt, go_ahead]),
    [
      ["Drop", undefined],
      ["", true],
    ],
  );
}

export async function unsaved(general) {
  const tab = await general.review("plan.html", "<!doctype html><h1>Plan</h1>");
  vx("forum", "stop");
  await tab.shows("#status", "Reconnecting");
  await tab.page.click("#draft");
  await tab.page.keyboard.type("Keep me");

  const asked = tab.page.waitForEvent("dialog");
  await tab.page.close({ runBeforeUnload: true });
  assert.equal((await asked).type(), "beforeunload");
  await (await asked).dismiss();
  assert.equal(await tab.page.inputValue("#draft"), "Keep me");
}

export async function linked(general) {
  const ask = '<form id="ask"><input name="why" value="Because"><button>Answer</button></form>';
  const details = (words) => `<p id="one">${words}</p>${ask}`;
  writeFileSync("more details.html", details("Old"));
  const tab = await general.review("plan.html", `${ask}<a href="more details.html">More</a>`);
  const { frame } = tab;
  await frame.getByText("Answer").click();
  await frame.getByText("More").click();
  await frame.getByText("Old").waitFor();
  writeFileSync("more details.html", details("New"));
  await frame.getByText("New").click();
  await tab.comment("Here");
  await frame.getByText("Answer").click();
  await tab.queued(["why: Because", "Here", "why: Because"]);

  const pages = (await tab.send()).map(({ page }) => page);
  assert.deepEqual(pages, [undefined, "more details.html", "more details.html"]);

  rmSync("more details.html");
  writeFileSync("plan.html", "<p>All in one</p>");
  await frame.getByText("This page cannot be shown").waitFor();
  await tab.page.getByText("First page").click();
  await frame.getByText("All in one").waitFor();
  assert.ok(await tab.page.isHidden("#home"));
}

export async function moved(general) {
  const ask = (it) => `<p aria-label="${it}?"><button data-forum-prompt="${it}">${it}</button></p>`;
  const tab = await general.review("plan.html", ask("Keep") + ask("Last"));
  const { page, frame } = tab;
  await frame.getByText("Keep").click();
  await tab.queued(["Keep"]);
  writeFileSync("plan.html", ask("First") + ask("Keep") + ask("Last"));
  await frame.getByText("First").click();
  await tab.queued(["Keep", "First"]);

  await page.getByRole("button", { name: "Edit" }).first().click();
  assert.deepEqual(
    (await tab.send()).map(({ queued_by }) => queued_by),
    ["page", "page"],
  );
}

export async function halfWritten(general) {
  const tab = await general.review("plan.html", PLAN);
  await tab.frame.locator("h1").click();
  await tab.page.fill("#note textarea", "Keep me");

  const asked = tab.page.waitForEvent("dialog");
  await tab.page.close({ runBeforeUnload: true });
  await (await asked).dismiss();
  assert.equal((await tab.send())[0].prompt, "Keep me");
}
