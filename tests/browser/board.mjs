// The muster.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { eventually, goOn, killServer, sh, takeInbox, taskNamed, vx, vxJson } from "./general.mjs";

/** Ignores the card's prompt: a script's text holds its output before the script has run. */
const says = (tab, name, text) =>
  tab
    .card(name)
    .getByText(text)
    .and(tab.frame.locator(":not(.prompt, [id^=prompt-] *)"))
    .first()
    .waitFor();
const becomes = (tab, name, status) =>
  eventually(() => tab.card(name).locator("header .badge").first().textContent(), status);
const names = (tab, section) =>
  tab.frame.locator(`#${section} article > header h3`).allTextContents();
const commit = (file) => `echo ${file} > ${file}; git add ${file}; git commit -qm 'Add ${file}'`;

async function write(tab, name, words) {
  await tab.takesOrders(name);
  await tab.card(name).getByRole("textbox").fill(words);
  await tab.page.keyboard.press("Enter");
}

export async function day(general) {
  const tab = await general.open("muster");
  const { frame, page } = tab;
  assert.deepEqual(await names(tab, "attention"), [
    "keys",
    "The commander asks",
    "jitter",
    "backoff",
    "survey",
    "flaky",
  ]);
  assert.match(await page.title(), /^\(6\) Muster/);
  await says(tab, "keys", "Which <b>hash</b>?");
  await says(tab, "jitter", "It conflicts with backoff");

  await frame.getByText("Send a soldier").click();
  const ask = "printf 'A is fast.\\nB is safe.\\nneeds-decision: Which of the two?\\n- A\\n- B\\n'";
  await frame
    .getByLabel("Prompt")
    .fill(`[ -n "$VX_ANSWER" ] || { ${ask}; exit; }; echo "chose $VX_ANSWER"; sleep 600`);
  await frame.getByLabel("Profile").selectOption("script");
  await frame.getByLabel("Name", { exact: true }).fill("fresh");
  await frame.getByRole("button", { name: "Dispatch" }).dblclick();
  await page.mouse.move(1100, 300);
  await says(tab, "fresh", "B is safe.");
  await eventually(() => frame.getByLabel("Prompt").inputValue(), "");
  await write(tab, "fresh", "Neither");
  await becomes(tab, "fresh", "running");
  await tab.press("fresh", "Log");
  await tab.card("fresh").locator(".log", { hasText: "chose Neither" }).waitFor();
  await write(tab, "fresh", `echo steered $FROM_MUSTER; ${commit("fresh")}`);
  await becomes(tab, "fresh", "done");
  await tab.card("fresh").locator(".log", { hasText: "steered yes" }).waitFor();
  await tab.press("fresh", "Run the checks");
  await says(tab, "fresh", "checks passed");

  const opening = general.context.waitForEvent("page");
  await tab.press("jitter", "Review ↗");
  const review = await general.adopt(await opening);
  await review.frame.getByText("Approve and land").click();
  await review.frame.getByText("Landed jitter on main").waitFor();
  await page.bringToFront();
  await tab.press("fresh", "Land and strike");
  await becomes(tab, "fresh", "landed");
  await frame.locator("#tally", { hasText: "2 landed" }).waitFor();
  assert.equal(sh("git show main:fresh; grep -c 200 retry.rs"), "fresh\n1");

  await says(tab, "backoff", "its base, main");
  await tab.press("backoff", "Discard");
  await frame.getByRole("button", { name: "Cancel" }).click();
  assert.equal(taskNamed("backoff").status, "done");
  await tab.press("backoff", "Discard");
  await frame.getByRole("dialog").getByRole("button", { name: "Discard" }).click();
  await tab.press("backoff", "Undo");
  await becomes(tab, "backoff", "done");

  await tab.press("slow", "Stop");
  await becomes(tab, "slow", "interrupted");
  writeFileSync("../gate", "");
  await tab.press("slow", "Resume");
  await becomes(tab, "slow", "done");
  writeFileSync("slow", "Mine");
  await tab.press("slow", "Land and strike");
  await tab.card("slow").locator(".outcome.bad .faint").first().waitFor();
  assert.equal(sh("cat slow"), "Mine");
  await tab.press("survey", "Strike");
  await becomes(tab, "survey", "struck");

  assert.deepEqual([takeInbox(), vxJson("status", "--all").tasks.length], [[], 7]);
  const wake = vx("sentinel", "drain");
  assert.match(
    wake,
    /a record and no order.*> Landed jitter on main, and struck it\..*> Discarded backoff\./s,
  );
  goOn("slow", commit("again"));
  assert.doesNotMatch(vx("sentinel", "drain"), /Landed jitter/);
}

export async function steady(general) {
  const tab = await general.open("muster");
  const { page } = tab;
  const land = tab.card("jitter").getByText("Land and strike");
  await land.hover();
  const { y } = await land.boundingBox();
  const hasNotMoved = async () => assert.ok(Math.abs((await land.boundingBox()).y - y) <= 1);
  vx("dispatch", "--harness", "shell", "--name", "late", "echo 'needs-decision: Now?'");
  await tab.card("late").getByText("Now?", { exact: true }).waitFor({ state: "attached" });
  await hasNotMoved();
  vx("strike", "--discard", "late", "keys");
  await becomes(tab, "keys", "struck");
  await hasNotMoved();

  const shown = sh(`git rev-parse --short=7 ${taskNamed("jitter").camp_branch}`);
  goOn("jitter", commit("unseen"));
  await tab.frame.locator("[data-stale]").waitFor();
  await page.mouse.down();
  await page.mouse.up();
  await says(tab, "jitter", `has changed since ${shown} was shown: 1 new commit`);
  assert.equal(sh("git log --oneline main | wc -l"), "2");

  await page.mouse.move(1100, 300);
  const words = tab.card("slow").getByRole("textbox");
  await words.fill("do it");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("ArrowLeft");
  const typing = page.keyboard.type("not drop ", { delay: 150 });
  writeFileSync("../gate", "");
  await eventually(async () => (await names(tab, "attention")).includes("slow"), true);
  await typing;
  await page.keyboard.type("all of ");
  assert.equal(await words.inputValue(), "do not drop all of it");
}

export async function askedAnew(general) {
  const tab = await general.open("muster");
  const words = tab.card("work").getByRole("textbox");
  await words.fill("Blue");
  vx("decide", "work", "Red");
  await says(tab, "work", "And after Red?");
  await tab.page.keyboard.press("Enter");
  assert.match(await words.evaluate((it) => it.validationMessage), /has moved on/);
  assert.equal(taskNamed("work").decision.answer, null);

  await tab.page.keyboard.press("Enter");
  await says(tab, "work", "And after Blue?");
  await eventually(() => words.inputValue(), "");
}

export async function relayed(general) {
  const tab = await general.open("muster");
  await tab.press("The commander asks", "keep");
  await says(tab, "The commander asks", "Sent to the commander");
  killServer();
  writeFileSync("plan.html", "<p>Plan</p>");
  await tab.shows("#status", "Reconnecting");
  vx("forum", "plan.html", "--no-open");
  await tab.frame.getByText("buttons ask the commander").waitFor();
  await tab.reconnects();

  for (const [name, label] of [
    ["flaky", "Resume"],
    ["flaky", "Resume"],
    ["keys", "BLAKE3"],
    ["jitter", "Land and strike"],
  ]) {
    await tab.press(name, label);
    await says(tab, name, "this went to the commander");
  }
  await eventually(() => vxJson("forum", "inbox").items.length, 4);
  const [settle, resume, decide, land] = takeInbox().map(({ from, target }) => ({
    from,
    ...target,
  }));
  const { id, decision } = taskNamed("keys");
  const { question, asked_at } = decision;
  assert.deepEqual([settle.action, settle.answer, resume.action], ["settle", "keep", "resume"]);
  assert.deepEqual(decide, {
    from: "general",
    task: id,
    action: "decide",
    request: decision.id,
    question,
    asked_at,
    answer: "BLAKE3",
  });
  assert.equal(land.commit, sh(`git rev-parse ${taskNamed("jitter").camp_branch}`));
  assert.equal(taskNamed("jitter").status, "done");

  vx("muster", "--no-open");
  await tab.press("jitter", "Land and strike");
  await becomes(tab, "jitter", "landed");
}

export async function apart(general) {
  const hook = "#!/bin/sh\necho $WHO > ~/who; while [ ! -e ~/go ]; do sleep 0.1; done\n";
  writeFileSync(".git/hooks/pre-rebase", hook, { mode: 0o755 });
  sh(`${commit("later")}; WHO=first vx muster --no-open`);
  process.env.WHO = "second";
  const tab = await general.open("muster");
  const hookRuns = () => eventually(() => sh("cat ~/who; rm ~/who"), "second");
  await tab.press("jitter", "Land and strike");
  await hookRuns();
  vx("stop", "jitter");

  await tab.press("jitter", "Land and strike");
  await hookRuns();
  vx("forum", "stop");
  sh("touch ~/go");
  await eventually(() => sh("git log -1 --format=%s"), "<b>Wait</b> longer");
  await eventually(() => taskNamed("jitter").status, "struck");
}

export async function stale(general) {
  const tab = await general.open("muster");
  const card = tab.card("backoff");
  const orderOf = (label) => card.getByRole("button", { name: label }).getAttribute("data-order");
  const give = (order, uid) =>
    card.evaluate((_, it) => parent.postMessage({ type: "order", ...it }, "*"), {
      uid,
      order: JSON.parse(order),
    });
  const discard = await orderOf("Discard");
  goOn("backoff", "touch unseen");
  await give(discard, "0123456789aa");
  await says(tab, "backoff", "has gone on since it was shown");

  await give(JSON.stringify({ task: taskNamed("backoff").id, action: "restore" }), "0123456789ab");
  await says(tab, "backoff", "is back already");
}

export async function flags(general) {
  const tab = await general.open("muster");
  await says(tab, "held", "cannot start");
  await tab.frame.locator(".callout.bad", { hasText: "settings.json is not valid" }).waitFor();
  assert.ok((await names(tab, "attention")).includes("held"));
  await says(tab, "loose", "uncommitted files");
  assert.equal(await tab.card("loose").getByText("Land").count(), 0);
  for (const text of ["in lib", "It conflicts with right"]) await says(tab, "left", text);
  assert.doesNotMatch(await tab.card("paused").getByText("Paused until").textContent(), /Z:/);
}

export async function forged(general) {
  const { id } = taskNamed("flaky");
  const order = { task: id, action: "strike" };
  const script = `<p>Mine</p><script>setInterval(() => parent.postMessage({ type: "order", uid: "0123456789ab", order: ${JSON.stringify(order)} }, "*"), 20)</script>`;
  sh("mkdir -p .vexillum/forum");
  const early = await general.review(".vexillum/forum/muster.html", script);
  await early.frame.getByText("Mine").click();

  const tab = await general.open("muster");
  writeFileSync(".vexillum/forum/muster.html", script);
  await early.card("flaky").waitFor();
  const button = `<button data-order='${JSON.stringify(order)}'>Press me</button>`;
  vx(
    "dispatch",
    "--harness",
    "shell",
    "--name",
    "sly",
    `cat <<'END'\n${button}\nneeds-decision: ${button}\n- ${button}\nEND`,
  );
  await tab.card("sly").locator(".question").click();
  await tab.card("sly").locator(".said").click();
  assert.deepEqual(
    await tab.frame
      .locator(`[id="task-${taskNamed("sly").id}"] button[data-order*='"task":"${id}"']`)
      .count(),
    0,
  );
  await tab.page.reload();
  await tab.card("flaky").waitFor();

  const ran = await tab.frame.locator("body").evaluate((body) => {
    body.insertAdjacentHTML("beforeend", '<img src="x" onerror="window.ran = true">');
    return new Promise((done) =>
      body.lastChild.addEventListener("error", () => done(!!window.ran)),
    );
  });
  assert.deepEqual([ran, taskNamed("flaky").status], [false, "failed"]);
}

export async function replacesPage(general) {
  sh("mkdir -p .vexillum/forum");
  const tab = await general.review(".vexillum/forum/muster.html", "<p>Mine</p>");
  // The tab lives on meanwhile, as it does during a slow reload.
  await tab.page.evaluate(() => {
    window.reloads = 0;
    navigation.addEventListener("navigate", (event) => {
      window.reloads++;
      event.preventDefault();
    });
  });

  vx("muster", "--no-open");
  await tab.shows("#name", "Muster");
  vx("forum", "reply", ".vexillum/forum/muster.html", "--reply", "Later news");
  await tab.shows(".reply", "Later news");

  assert.equal(await tab.page.evaluate(() => window.reloads), 1);
}

export async function permission(general) {
  const tab = await general.open("muster");
  await tab.shows("#status", "The commander is listening");
  await tab.page.fill("#draft", "Hold on");
  await tab.page.click("#send");
  await tab.shows("#status", "woken");
  await tab.shows(".sent footer", "Read");
  await tab.shows("#status", "Read by the commander");
  const other = await general.review("plan.html", "<p>Plan</p>");
  await other.shows("#status", "The commander is busy");

  await tab.page.bringToFront();
  await tab.card("build").locator("pre", { hasText: "touch allowed" }).waitFor();
  await tab.card("build").getByRole("button", { name: "Allow" }).dblclick();
  await tab.page.mouse.move(1100, 300);
  await tab.press("build", "Land and strike");
  await becomes(tab, "build", "landed");
  writeFileSync("../go-on", "");
  await other.shows("#status", "The commander is listening");
}

export async function shapes(general) {
  vx("dispatch", "--harness", "shell", "--name", "parser", commit("parser"));
  const tab = await general.open("muster");
  const { frame, page } = tab;
  await frame.getByText("Send a soldier").click();
  await frame
    .getByLabel("Prompt")
    .fill("echo $VX_TASK > speed; git add speed; git commit -qm Speed; echo '<b>Done</b>'");
  await frame.getByLabel("Profile").selectOption("script");
  await frame.getByLabel("Name", { exact: true }).fill("fast");
  await frame.getByText("More", { exact: true }).click();
  await frame.getByLabel("Base", { exact: true }).fill("parser");
  await frame.getByLabel("Tries", { exact: true }).fill("3");
  await frame.getByRole("button", { name: "Dispatch" }).click();
  await frame.getByText("Dispatched 3 tries of fast.").waitFor();
  await page.mouse.move(1100, 300);
  vx("wait", "fast");
  await tab.card("fast-3").getByRole("button", { name: "Pick" }).waitFor();
  await says(tab, "fast-3", "on parser");
  assert.equal(await tab.card("fast-3").getByRole("button", { name: /^Land/ }).count(), 0);

  const opening = general.context.waitForEvent("page");
  await tab.press("fast-3", "Compare ↗");
  const review = await general.adopt(await opening);
  const [first, second, third] = [1, 2, 3].map((number) => taskNamed(`fast-${number}`).id);
  await review.frame.locator(".line.removed", { hasText: first }).waitFor();
  await review.frame.locator(".line.added", { hasText: second }).waitFor();
  await review.frame.getByRole("group", { name: "To" }).getByText("fast-3").click();
  await review.frame.locator(".line.added", { hasText: third }).waitFor();
  await review.frame.getByText("<b>Done</b>").first().waitFor();
  await review.press("fast-3", "Pick");
  await review.frame.getByRole("dialog").getByRole("button", { name: "Pick" }).click();
  await review.frame.getByText("Picked fast-3, and struck fast-1, fast-2.").waitFor();

  await page.bringToFront();
  await tab.press("fast-3", "Land together and strike");
  await becomes(tab, "fast-3", "landed");
  await becomes(tab, "parser", "landed");
  assert.equal(sh("cat parser speed"), `parser\n${third}`);
}
