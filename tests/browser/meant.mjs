// What is sent is what the screen shows, and no word is lost or doubled.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { eventually, example, killServer, takeInbox, vx } from "./general.mjs";

const paragraphs = (numbers) =>
  numbers.map((n) => `<p>This is paragraph ${n} of the plan.</p>`).join("\n");
const upTo = (count) => Array.from({ length: count }, (_, at) => at + 1);
const prompts = (items) => items.map(({ prompt }) => prompt);

export async function changedMind(general) {
  const tab = await general.review("form.html", example("form.html"));
  const { frame, page } = tab;
  await frame.getByLabel("Drop it now").check();
  await frame.getByRole("button").click();
  await frame.getByLabel("Keep it").check();
  await frame.getByLabel("Anything else").fill("On second thought");
  await tab.shows("#queue", "On second thought");
  await page.dblclick("#send-end");

  await tab.shows(".sent .badge", "Go-ahead");
  const [answer, last, ...more] = takeInbox();
  assert.deepEqual([answer.target.answers.v1, last.go_ahead, more], ["keep", true, []]);
  assert.match(answer.prompt, /Keep it for a year.*On second thought/s);
  await tab.queued([]);
  assert.equal(await frame.locator("[data-forum-answered]").count(), 0);
  await page.setViewportSize({ width: 375, height: 700 });
  await page.locator("#ended").waitFor();
}

export async function fields(general) {
  const form = `<form><label>Region <select name="region"><option value="1">EU<option value="2">US East</select></label>
    <label><input type="checkbox" name="backup" checked>Back up first</label></form>`;
  const search = '<form onsubmit="return false"><input name="filter" aria-label="Filter"></form>';
  const tab = await general.review("plan.html", form + search + "<p>Filler</p>".repeat(3));
  await tab.page.setViewportSize({ width: 375, height: 500 });
  await tab.frame.getByLabel("Filter").fill("mine");
  await tab.page.keyboard.press("Enter");
  await tab.frame.getByLabel("Back up first").uncheck();
  await tab.frame.getByLabel("Region").selectOption("2");
  await tab.shows("#peek", "US East");
  await tab.page.click("#view");

  assert.deepEqual(prompts(await tab.send("#send-end")), [
    "Region: US East\nBack up first: no",
    "",
  ]);
}

export async function changedForm(general) {
  const long = "Some more words. ".repeat(25);
  const twin = (topic) =>
    `<h2>${topic}</h2><form>${long}<label><input type="checkbox" name="ok">Agreed</label></form>`;
  const radio = (name, value, best) =>
    `<label><input type="radio" name="${name}" value="${value}" ${value === best ? "checked" : ""}>${value}</label>`;
  const page = (store, verb) => `<p id="long">${long} We ${verb} it.</p>
    <form id="store"><label>Store <select><option>Files<option>${store}</select></label></form>
    <form id="why"><label>Why <textarea></textarea></label>${radio("when", "now")}</form>
    <form id="table">${radio("table", "keep", verb)}${radio("table", "drop", verb)}</form>
    ${twin("Billing")}${twin("Search")}`;
  const tab = await general.review("plan.html", page("Redis", "keep"));
  const { frame } = tab;
  await frame.locator("#long").click();
  await tab.comment("Agree");
  await frame.getByLabel("Store").selectOption("Redis");
  await frame.getByLabel("Why").fill("Safer");
  await frame.getByLabel("now").check();
  for (const at of [0, 1]) await frame.getByLabel("Agreed").nth(at).check();
  await eventually(() => tab.page.locator("#queue .prompt").count(), 5);
  writeFileSync("plan.html", page("MongoDB", "drop"));
  await frame.getByText("We drop it").waitFor();

  assert.ok(await frame.getByLabel("drop").isChecked(), "what was not touched follows the page");
  assert.deepEqual(
    (await tab.send()).map(({ prompt, outdated }) => [prompt, outdated]),
    [
      ["Agree", true],
      ["Store: Redis", true],
      ["Why: Safer\nwhen: now", undefined],
      ["Agreed: yes", undefined],
      ["Agreed: yes", undefined],
    ],
  );
}

export async function restlessPage(general) {
  const html = `<input><main></main><button onclick="document.querySelector('main').innerHTML = '<h2>Shown</h2>'">More</button>
    <script>setInterval(() => document.querySelector("input").focus(), 20)</script>`;
  const other = await general.review("plan.html", html);
  const tab = await general.open("forum", "plan.html");
  await tab.frame.getByText("More").click();
  await tab.frame.locator("main").evaluate(() => clearInterval(1));
  await tab.frame.getByText("Shown").click();
  await tab.comment("On this");
  await other.shows("#queue", "utdated");
  const stored = () => statSync(`${tab.folder}/session.json`).mtimeMs;
  await tab.page.waitForTimeout(500);
  const settled = stored();
  await tab.page.waitForTimeout(1000);
  assert.equal(stored(), settled, "the tabs have stopped correcting each other");

  await other.page.click("#draft");
  await other.page.keyboard.type("my own words", { delay: 30 });
  assert.equal(await other.page.inputValue("#draft"), "my own words");
}

export async function buttons(general) {
  const button = (store) =>
    `<button data-forum-prompt="Use ${store}" data-forum-target='{"store": "${store}"}'>${store}</button>`;
  const row = (...stores) => `<p>${stores.map(button).join(" ")}</p>`;
  const yesOrNo = (question) => `<h2>${question}</h2>${row("yes", "no")}`;
  const tab = await general.review("plan.html", row("Redis", "Postgres") + yesOrNo("Cache?"));
  const { frame, page } = tab;
  await frame.getByText("Redis").click();
  await frame.getByText("yes").click();
  writeFileSync(
    "plan.html",
    `<p>Added</p>${row("Redis", "Postgres", "SQLite")}${yesOrNo("Log?")}${yesOrNo("Cache?")}`,
  );
  await frame.getByText("SQLite").click();
  await frame.getByText("no").first().click();
  await tab.queued(["Use SQLite", "Use yes", "Use no"]);
  await eventually(
    () => frame.locator("[aria-pressed=true]").allTextContents(),
    ["SQLite", "no", "yes"],
  );

  await page.getByRole("button", { name: "Edit" }).first().click();
  await tab.comment("Keep Postgres");
  const [{ prompt, target, queued_by }] = await tab.send();
  assert.deepEqual([prompt, target, queued_by], ["Keep Postgres", undefined, undefined]);
}

async function followsItsPlace(general, script) {
  const tab = await general.review("plan.html", script + paragraphs(upTo(80)));
  const { frame } = tab;
  for (const n of [38, 40, 42]) {
    await frame.getByText(`paragraph ${n} `).click();
    await tab.comment(`On ${n}`);
  }
  await frame.getByText("paragraph 44 ").click();
  await tab.page.fill("#note textarea", "Half written");
  const top = () =>
    frame.getByText("paragraph 38 ").evaluate((it) => Math.round(it.getBoundingClientRect().top));
  const next = paragraphs([101, 102, ...upTo(80).filter((n) => n !== 42)]).replace(
    "40 of the plan",
    "40 of the new plan",
  );
  // Where the eye is taken to rest.
  await frame.getByText("paragraph 38 ").evaluate((it) => {
    scrollBy(0, it.getBoundingClientRect().top + 5 - (innerHeight * 3) / 8);
  });
  const before = await top();
  writeFileSync("plan.html", script + next);
  await frame.getByText("the new plan").waitFor();

  assert.ok(Math.abs((await top()) - before) <= 1);
  const nth = (n) => `body > p:nth-of-type(${n})`;
  assert.match(await frame.locator("[data-forum-noted]").first().textContent(), /paragraph 38/);
  assert.deepEqual(
    (await tab.send()).map(({ selector, outdated }) => [selector, outdated]),
    [
      [nth(40), undefined],
      [nth(42), true],
      [undefined, true],
      [nth(45), undefined],
    ],
  );
}

export const moved = (general) => followsItsPlace(general, "");
export const movedByReload = (general) => followsItsPlace(general, "<script>0</script>");

async function keepsEveryKey(general, script) {
  const page = (
    title,
  ) => `<!doctype html>${script}<h1>${title}</h1><a href="more.html">More</a>${"<p>Filler</p>".repeat(title.length)}
    <form><select name="os" multiple><option>A<option>B<option>C</select><textarea name="why"></textarea></form>`;
  writeFileSync("more.html", "<p>Elsewhere</p>");
  const tab = await general.review("plan.html", page("First"));
  const {
    frame,
    page: { keyboard },
  } = tab;
  await frame.locator("select").selectOption(["A", "C"]);
  await frame.locator("textarea").click();
  await keyboard.type("do it");
  for (const key of ["ArrowLeft", "ArrowLeft"]) await keyboard.press(key);
  for (const [at, letter] of [..."not drop "].entries()) {
    writeFileSync("plan.html", page("Version".padEnd(8 + at, "!")));
    await keyboard.type(letter, { delay: 120 });
  }
  await frame.getByText("Version!!!!!!!!!").waitFor();
  await frame.locator("textarea:focus").waitFor();
  await keyboard.type("all of ");
  const held = () => frame.locator("form").evaluate((form) => [...new FormData(form).values()]);
  assert.deepEqual(await held(), ["A", "C", "do not drop all of it"]);

  await tab.page.getByLabel("Remove", { exact: true }).click();
  await frame.getByText("More").click();
  await frame.getByText("Elsewhere").click();
  await tab.page.getByText("First page").click();
  await eventually(held, ["A", "C", "do not drop all of it"]);
}

export const typing = (general) => keepsEveryKey(general, "");
export const typingByReload = (general) => keepsEveryKey(general, "<script>0</script>");

export async function keys(general) {
  const html = `<p>One two three four</p><div>Bare text</div><details><summary>Folded</summary></details>
    <label>A label <input></label><p>Last</p>`;
  const tab = await general.review("plan.html", html);
  const press = async (...keys) => {
    for (const key of keys) await tab.page.keyboard.press(key);
  };
  const onFrame = () => tab.frame.locator("[data-forum-current]").waitFor();
  await press("s", "ArrowRight", "Shift+ArrowRight", "c");
  await tab.comment("Selected");
  await press("j", "j", "c");
  await tab.comment("Stepped");
  const sent = await tab.send();
  await press("Escape", "j");
  await tab.frame.locator("label[data-forum-current]").waitFor();
  await tab.page.reload();
  await tab.frame.getByText("Last").waitFor();
  await press("j");
  await onFrame();
  await press("j", "c");
  await tab.comment("After a reload");
  assert.deepEqual(
    [...sent, ...(await tab.send())].map(({ text }) => text),
    ["two three", "Folded", "Bare text"],
  );
}

export async function twoTabs(general) {
  const [one, two] = [
    await general.review("form.html", example("form.html")),
    await general.open("forum", "form.html"),
  ];
  const whileDown = async (work) => {
    killServer();
    for (const tab of [one, two]) await tab.shows("#status", "Reconnecting");
    await work();
    vx("forum", "form.html", "--no-open");
    for (const tab of [one, two]) await tab.reconnects();
  };
  const drafts = () =>
    Promise.all(
      [one, two].map(async ({ page }) => (await page.inputValue("#draft")).split("\n").sort()),
    );

  await whileDown(() =>
    Promise.all([one.page.fill("#draft", "First tab"), two.page.fill("#draft", "Second tab")]),
  );
  await eventually(drafts, Array(2).fill(["First tab", "Second tab"]));
  const image = await one.page.screenshot();
  assert.ok(await one.give("paste", "#draft", "shot.png", image), "the text is pasted too");
  await two.page.locator("#composer img").waitFor();
  await whileDown(() => Promise.all([one, two].map(({ page }) => page.click("#send"))));
  for (const { page } of [one, two])
    await eventually(
      () => page.locator(".sent").evaluateAll((all) => all.map((it) => it.className)),
      ["sent"],
    );
  assert.deepEqual(
    takeInbox().map(({ attachments }) => attachments.length),
    [1],
  );
  assert.deepEqual(await drafts(), [[""], [""]]);

  await one.frame.getByLabel("Drop it now").check();
  await eventually(() => two.frame.getByLabel("Drop it now").isChecked(), true);
}

export async function images(general) {
  const tab = await general.review("plan.html", "<h1>Plan</h1>");
  const { page, frame } = tab;
  const shot = (width) => page.screenshot({ clip: { x: 0, y: 0, width, height: 9 } });
  assert.equal(await tab.give("drop", "#bar", "a.png", await shot(1)), false);
  await frame.locator("html").click({ position: { x: 400, y: 400 }, force: true });
  await tab.give("paste", "body", "b.png", await shot(2), frame);
  await tab.give("dragenter", "body", "c.png", await shot(3), frame);
  await page.locator("#drop").waitFor();
  await tab.give("drop", "#drop", "c.png", await shot(3));

  await eventually(() => page.locator("#composer img").count(), 3);
  assert.equal((await tab.send())[0].attachments.length, 3);
}

export async function portTaken(general) {
  const tab = await general.review("plan.html", "<h1>Plan</h1>");
  vx("forum", "stop");
  await tab.shows("#status", "Reconnecting");
  await tab.frame.locator("h1").click();
  await tab.comment("Too short");
  await tab.page.fill("#draft", "And more");
  const other = createServer((socket) => socket.destroy());
  await new Promise((done) =>
    other.listen(Number(new URL(tab.page.url()).port), "127.0.0.1", done).unref(),
  );

  assert.match(
    spawnSync("vx", ["forum", "plan.html", "--no-open"], { encoding: "utf8" }).stderr,
    /is taken, so the forum has a new address/,
  );
  await tab.page.getByText("Copy my unsent words").click();
  assert.equal(await tab.page.inputValue("#words textarea"), "On “Plan”: Too short\n\nAnd more");
}

export async function reading(general) {
  const markdown =
    "\ufeff---\r\ntitle: Plan\r\n---\r\n# Plan\r\n![A picture](shot.png) and [more](more.md)";
  const blank = await general.context.newPage();
  writeFileSync("shot.png", await blank.screenshot());
  const tab = await general.review("plan.md", markdown);
  assert.deepEqual(await tab.frame.locator("h1, h2, hr").allTextContents(), ["Plan"]);
  await eventually(() => tab.frame.locator("img").evaluate((it) => it.naturalWidth), 1280);

  vx("forum", "reply", "plan.md", "--reply", `The start\n\n${"More\n\n".repeat(80)}`);
  const start = await tab.page.getByText("The start").boundingBox();
  assert.ok(start.y > 48 && start.y < 200, `${start.y}`);
}
