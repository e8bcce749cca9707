import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { eventually, goOn, sh, takeInbox, taskNamed, vx } from "./general.mjs";

const idOf = (name) => taskNamed(name).id;
const tipOf = (name) => sh(`git rev-parse ${taskNamed(name).camp_branch}`);

/** Each of `texts` is on the page as it stands, so none was taken for markup. */
async function showsAll(frame, texts) {
  const shown = await frame.locator("body").textContent();
  for (const text of texts)
    assert.ok(shown.includes(text), `${text} is not in ${shown.slice(0, 3000)}`);
}

export async function diff(general) {
  const tab = await general.open("review", "jitter");
  const { frame, page } = tab;
  await showsAll(frame, ["<b>name.txt", "// <b>code</b>", "<b>Wait</b> longer"]);
  assert.equal(await frame.locator(".line .k").first().textContent(), "fn");
  const number = (text) => tab.number(text);

  await number("200").click();
  await tab.comment("Too long");
  await number("fn old").click();
  await tab.comment("Still used");
  await number("fn delay").hover();
  await page.mouse.down();
  await number("200").hover();
  await page.mouse.up();
  await tab.comment("Name it");
  await eventually(() => frame.locator(".line.noted").count(), 4);
  for (const key of ["j", "Shift+J", "c"]) await page.keyboard.press(key);
  await tab.comment("By keyboard");
  await number("fn delay").hover();
  await page.mouse.down();
  await number("100").hover();
  // Longer than the browser counts a press as recent.
  await pause(5500);
  await page.mouse.up();
  await tab.comment("Why did this go?");
  await page.keyboard.press("a");
  await frame.locator(".line", { hasText: "200" }).selectText();
  await page.keyboard.press("c");
  await tab.comment("Selected");

  const place = (line, end_line, side) => [
    "review",
    { task: idOf("jitter"), path: "retry.rs", line, end_line, side, commit: tipOf("jitter") },
  ];
  assert.deepEqual(
    (await tab.send()).map(({ tag, target }) => [tag, target]),
    [
      place(3, 3, "new"),
      place(5, 5, "old"),
      place(1, 3, "new"),
      place(4, 5, "new"),
      place(1, 2, "old"),
      place(3, 3, "new"),
    ],
  );

  const report = await general.open("review", "survey");
  await report.shows("#how", "Click anything");
  await report.frame.locator("#report").getByText("Three <b>places</b> retry.").click();
  await report.comment("Which?");
  assert.deepEqual((await report.send())[0].target, { task: idOf("survey") });
}

export async function large(general) {
  const tab = await general.open("review", "odd");
  const file = (name) =>
    tab.frame.locator(".file", { has: tab.frame.locator("summary", { hasText: name }) });
  assert.match(await file("after.txt").textContent(), /before\.txt → after\.txt.*renamed/);
  assert.match(await file("gone.txt").textContent(), /deleted/);
  assert.match(await file("logo.bin").textContent(), /Binary file/);
  assert.match(await file("huge.txt").textContent(), /Too large to show: 200000 lines/);

  await file("table.rs").locator('[data-new="5000"]').click();
  await tab.comment("The last");
  const [{ text, target }] = await tab.send();
  assert.deepEqual(
    [text, target.path, target.line],
    ["const N5000: u32 = 5000;", "table.rs", 5000],
  );
}

const edit = (script) => `${script}; git add -A; git commit -qm More`;
const places = (items) =>
  items.map(({ target, outdated }) => [target.path, target.line, target.end_line, outdated]);

/** Each comment in the page, with the line that it is under. */
const threads = ({ frame }) =>
  frame
    .locator(".thread")
    .evaluateAll((all) =>
      all.map((it) => [
        it.previousElementSibling.textContent,
        it.querySelector("p").textContent,
        it.textContent.includes("outdated"),
      ]),
    );

export async function rounds(general) {
  const tab = await general.open("review", "work");
  const { frame, page } = tab;
  await tab.number("changed 25").click();
  await tab.comment("Stays");
  await tab.number("changed 70").click();
  await tab.comment("Gets fixed");
  const first = tipOf("work");
  assert.deepEqual(
    (await tab.send()).map(({ target }) => target.commit),
    [first, first],
  );
  await tab.number("line 27").click();
  await tab.comment("Queued meanwhile");
  await frame.locator(".file", { hasText: "other.txt" }).getByRole("checkbox").click();
  await frame.locator("nav .read", { hasText: "other.txt" }).waitFor();

  sh("echo theirs > theirs.txt; git add theirs.txt; git commit -qm Theirs");
  goOn(
    "work",
    edit(
      "git rebase -q main; sed -i '1i added above' long.txt; sed -i 's/changed 70/fixed 70/' long.txt",
    ),
  );
  await frame.getByText("It has changed since this was shown").waitFor();
  assert.equal(await frame.locator(".line", { hasText: "added above" }).count(), 0);
  await page.click("#send-end");
  await tab.shows("#toast", "Not sent: it has changed");
  await frame.getByText("Approve and land").click();
  await frame.locator(".outcome", { hasText: "Refused" }).waitFor();
  assert.deepEqual([takeInbox(), taskNamed("work").status], [[], "done"]);

  await frame.getByText("Show the newest").click();
  await eventually(
    () => threads(tab),
    [
      ["changed 25", "Stays", false],
      ["line 27", "Queued meanwhile", false],
      ["fixed 70", "Gets fixed", true],
    ],
  );
  await tab.shows("#queue .topic", "long.txt:28");
  assert.deepEqual(await frame.locator(".line.fresh").allTextContents(), [
    "added above",
    "fixed 70",
  ]);
  assert.deepEqual(await frame.locator(".file:not([open]) .path").allTextContents(), [
    "other.txt",
    "package-lock.json",
  ]);
  await page.locator(".sent .topic", { hasText: "outdated" }).click();
  await eventually(
    () =>
      frame
        .locator(".thread")
        .last()
        .evaluate((it) => it.getBoundingClientRect().bottom < innerHeight),
    true,
  );

  await frame.getByText("Since you last sent").click();
  await eventually(
    () => frame.locator(".line:is(.added, .removed)").allTextContents(),
    ["added above", "changed 70", "fixed 70"],
  );
  const second = tipOf("work");
  const items = await tab.send("#send-end");
  assert.deepEqual(places(items.slice(0, 1)), [["long.txt", 28, 28, undefined]]);
  assert.deepEqual(
    items.map(({ target, go_ahead }) => [target.commit, go_ahead]),
    [
      [second, undefined],
      [second, true],
    ],
  );

  await frame.getByText("Approve and land").click();
  await frame.locator(".outcome", { hasText: "Landed work on main" }).waitFor();
  assert.equal(sh("git rev-parse main"), second);
}

export async function reading(general) {
  const tab = await general.open("review", "work");
  const { frame, page } = tab;
  const file = (name) =>
    frame.locator(".file", { has: frame.locator("summary", { hasText: name }) });
  assert.deepEqual(await file("long.txt").locator("mark").allTextContents(), [
    "line",
    "changed",
    "line",
    "changed",
  ]);
  assert.match(await file("dos.txt").textContent(), /line ends differ/);
  assert.deepEqual(await file("dos.txt").locator(".crlf").allTextContents(), ["one", "two"]);
  assert.match(await file("run.sh").textContent(), /not executable → executable/);

  assert.equal(await file("package-lock.json").locator(".line").count(), 0);
  await file("package-lock.json").locator(".path").click();
  await file("package-lock.json").getByText("locked").waitFor();

  await tab.number("changed 25").hover();
  await page.mouse.down();
  await tab.number("line 68").hover();
  await page.mouse.up();
  await tab.comment("Across a gap");
  await tab.number("line 72").hover();
  await page.mouse.down();
  await file("other.txt").locator("summary").hover();
  await page.mouse.up();
  await tab.comment("Past the end");
  await file("logo.bin").getByText("Binary file").click();
  await tab.comment("A binary");
  await tab.number("old name 3").click();
  await tab.comment("Before its rename");
  const items = await tab.send();
  assert.deepEqual(places(items), [
    ["long.txt", 25, 68, undefined],
    ["long.txt", 72, 73, undefined],
    ["logo.bin", undefined, undefined, undefined],
    ["renamed.txt", 3, 3, undefined],
  ]);
  assert.match(items[0].text, /^changed 25\n.*line 28\n⋯\nline 67\nline 68$/s);
  assert.deepEqual([items[3].target.old_path, items[3].target.side], ["before.txt", "old"]);

  await file("long.txt").getByText("38 lines unchanged").click();
  await tab.number("line 50").waitFor();
  await frame.getByText("Side by side").click();
  const pair = frame.locator(".pair", { hasText: "changed 70" }).locator("code");
  await eventually(() => pair.allTextContents(), ["line 70", "changed 70"]);
  await tab.number("line 69").click();
  await tab.comment("On the left");
  assert.equal((await tab.send())[0].target.side, "old");

  const topOf = () =>
    tab.number("line 50").evaluate((it) => Math.round(it.getBoundingClientRect().top / 5));
  await tab.number("line 50").evaluate((it) => {
    it.scrollIntoView({ block: "center" });
    return new Promise((done) => setTimeout(done, 300));
  });
  const before = await topOf();
  await page.reload();
  await eventually(topOf, before);
}

export async function soldier(general) {
  const tab = await general.open("review", "work");
  await tab.number("first try").click();
  await tab.comment("Try harder");
  await tab.page.fill("#draft", "And be quick");
  await tab.page.dblclick("#send-soldier");

  await tab.shows(".reply.soldier strong", "harder");
  await eventually(
    () => tab.page.locator(".sent footer", { hasText: "To the soldier" }).count(),
    2,
  );
  await tab.frame.getByText("Show the newest").click();
  await eventually(() => threads(tab), [["second try", "Try harder", true]]);
  assert.deepEqual([takeInbox(), taskNamed("work").amendments.length], [[], 1]);

  vx("forum", "stop");
  await tab.page.fill("#draft", "One more thing");
  await tab.shows("#status", "Reconnecting");
  await tab.page.click("#send-soldier");
  await tab.shows("#toast", "Nothing was done");
  await tab.queued(["One more thing"]);
}
