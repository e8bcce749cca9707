import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { eventually, vx, vxJson } from "./general.mjs";

const idOf = (name) => vxJson("status", name).tasks[0].id;

/** Each of `texts` is on the page as it stands, so none was taken for markup. */
async function showsAll(frame, texts) {
  const shown = await frame.locator("body").textContent();
  for (const text of texts)
    assert.ok(shown.includes(text), `${text} is not in ${shown.slice(0, 3000)}`);
}

export async function muster(general) {
  const tab = await general.open("muster");
  const { frame } = tab;
  const names = (section) => frame.locator(`#${section} h3`).allTextContents();
  const first = ["keys", "The commander asks", "jitter", "backoff", "survey"];
  assert.deepEqual(
    [await names("attention"), await names("under-way")],
    [[...first, "flaky"], ["slow"]],
  );
  await showsAll(frame, [
    "Which <b>hash</b>?",
    "Keep the <b>v1</b> API?",
    "Three <b>places</b> retry.",
    "jitter conflicts with backoff",
  ]);

  await frame.getByRole("button", { name: "SHA-256" }).click();
  await frame.getByRole("button", { name: "BLAKE3" }).click();
  await frame.getByRole("group", { name: "jitter" }).getByText("Land").click();
  await tab.queued(["Answer keys: BLAKE3", "Land jitter, then strike it."]);
  assert.deepEqual(vxJson("forum", "inbox").items, []);
  writeFileSync("../gate", "");
  await eventually(() => names("attention"), [...first, "slow", "flaky"]);
  await eventually(
    () => frame.locator("[aria-pressed=true]").allTextContents(),
    ["BLAKE3", "Land and strike"],
  );

  const { id, question, asked_at } = vxJson("status", "keys").tasks[0].decision;
  assert.deepEqual(
    (await tab.send()).map(({ from, target }) => [from, target]),
    [
      [
        "general",
        { task: idOf("keys"), action: "decide", request: id, question, asked_at, answer: "BLAKE3" },
      ],
      ["general", { task: idOf("jitter"), action: "land" }],
    ],
  );

  const land = frame.getByRole("group", { name: "jitter" }).getByText("Land");
  await land.click({ modifiers: ["Alt"] });
  await tab.comment("Did the tests pass?");
  assert.deepEqual((await tab.send())[0].target, { task: idOf("jitter") });
}

export async function diff(general) {
  const tab = await general.open("review", "jitter");
  const { frame, page } = tab;
  await showsAll(frame, ["<b>name.txt", "// <b>code</b>", "<b>Wait</b> longer"]);
  assert.equal(await frame.locator(".line .k").first().textContent(), "fn");
  const number = (text) => frame.locator(".line", { hasText: text }).locator("i");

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
    { task: idOf("jitter"), path: "retry.rs", line, end_line, side },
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

export async function renewed(general) {
  const review = await general.open("review", "work");
  const folded = () => review.frame.locator(".file:not([open]) summary").allTextContents();
  await review.frame.locator(".file summary").click();
  const before = await folded();
  const board = await general.open("muster");
  await board.frame.getByLabel("Answer").fill("Blue");
  await board.page.keyboard.press("Enter");
  await board.send();

  vx("decide", "work", "Blue");
  await board.frame.getByText("And after Blue?").waitFor();
  assert.equal(await board.frame.getByLabel("Answer").inputValue(), "");
  vx("review", "work", "--no-open");
  await eventually(() => review.frame.locator(".file").count(), 2);
  assert.deepEqual(await folded(), before);
}
