import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { eventually, example, vxJson } from "./general.mjs";

const LONG = "a line that is far too long for its box";

const BROKEN = `<!doctype html>
  <div id="wide" style="width: 3000px"><p>Wide</p></div>
  <div id="spill" style="width: 60px; border: 1px solid; white-space: nowrap">${LONG}</div>
  <div id="narrow" style="width: 60px; overflow: hidden; white-space: nowrap">${LONG}</div>
  <div id="short" style="width: 60px; height: 20px; overflow: hidden">${LONG}</div>
  <p id="under">One text</p><p style="margin-top: -32px">Another text</p>`;

const MEANT = `<!doctype html>
  <h1 style="position: sticky; top: 0; line-height: 0.9; width: 200px">A tight heading of some lines</h1>
  <pre style="width: 60px; overflow: auto">${LONG}</pre>
  <p style="width: 60px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis">${LONG}</p>
  <p style="position: absolute; width: 1px; height: 1px; overflow: hidden">For screen readers</p>
  <div style="width: 60px; height: 30px; overflow: auto">${LONG}</div><p>Below a scrolling box</p>
  <details><summary>Folded</summary>${LONG}</details><p>Below what is folded</p>`;

export async function faults(general) {
  const tab = await general.review("plan.html", BROKEN);
  await tab.page.reload();
  assert.deepEqual(
    (await tab.faults()).map(({ kind, selector }) => `${kind} ${selector}`),
    ["overflow #wide", "overflow #spill", "clipped #narrow", "clipped #short", "overlap #under"],
  );
  await tab.page.getByRole("button", { name: "5 layout faults" }).click();
  await tab.page.locator("#tray").getByText("Add to queue").click();
  await tab.shows("#queue", "#narrow");
  await tab.frame.locator("body").evaluate(() => window.forum.sendQueuedPrompts());
  assert.equal(spawnSync("vx", ["forum", "poll", "plan.html", "--timeout", "1s"]).status, 124);
  assert.deepEqual(vxJson("sentinel", "drain").wakes, []);

  const [{ tag, prompt, queued_by }] = await tab.send();
  assert.deepEqual([tag, queued_by], ["layout-warnings", "page"]);
  assert.match(prompt, /- overlap at #under: “One text” lies over “Another text”/);

  writeFileSync("plan.html", MEANT);
  await eventually(() => tab.faults(), []);
  assert.ok(await tab.page.isHidden("#tray-toggle"));
}

export async function sound(general) {
  const examples = readdirSync(new URL("../../skills/forum/examples", import.meta.url));
  for (const name of examples) writeFileSync(name, example(name));
  const commands = [["muster"], ["review", "jitter"], ["review", "survey"]];
  for (const command of [...commands, ...examples.map((name) => ["forum", name])]) {
    const tab = await general.open(...command);
    assert.deepEqual(await tab.faults(), [], `${command}, wide`);
    await tab.page.setViewportSize({ width: 360, height: 700 });
    assert.deepEqual(await tab.faults(), [], `${command}, narrow`);
    await tab.page.close();
  }
}

export async function hidden(general) {
  const tab = await general.review("plan.html", "<p>Fine</p>");
  const cell =
    '<th style="height: 90px"><div style="width: 20px; white-space: nowrap; rotate: -45deg">A long heading</div></th>';
  const cut = (id) =>
    `<div id="${id}" style="width: 60px; overflow: hidden; white-space: nowrap">${LONG}</div>`;
  const cases = [
    ['<body style="overflow: hidden"><p style="margin-top: 2000px">Far down</p>', ["clipped body"]],
    [`<table><tr>${cell.repeat(6)}</table>`, []],
    [`<p id="left" style="margin-left: -60px">${LONG}</p>`, ["clipped #left"]],
    [
      '<div style="position: fixed; inset: 0 0 auto; height: 60px; background: red">Bar</div><h1 id="under">Title</h1>',
      ["overlap #under"],
    ],
    [
      `<div id="box" style="width: 60px; height: 20px; box-shadow: 0 0 2px">${LONG}</div>`,
      ["overflow #box"],
    ],
    [
      `<button onclick="tab.hidden = false">Tab</button><div style="height: 50px"><div id="tab" hidden>${cut("late")}</div></div>`,
      [],
    ],
  ];
  const found = async () => (await tab.faults()).map(({ kind, selector }) => `${kind} ${selector}`);
  for (const [html, expected] of cases) {
    writeFileSync("plan.html", `<!doctype html>${html}`);
    await eventually(found, expected);
  }
  await tab.frame.getByText("Tab", { exact: true }).click();
  await eventually(found, ["clipped #late"]);

  writeFileSync("plan.html", Array.from({ length: 70 }, (_, n) => cut(`cut${n}`)).join(""));
  await tab.shows("#tray-toggle", "70 layout faults");
  await tab.page.setViewportSize({ width: 375, height: 700 });
  assert.ok(await tab.page.locator("#bar").evaluate((it) => it.scrollWidth <= innerWidth));
}
