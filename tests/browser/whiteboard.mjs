import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { describeRedrawing } from "../../src/forum/web/panel/redrawing.js";
import { eventually, example, vx } from "./general.mjs";

const FLOW = example("diagram.html");

const labels = (path) =>
  JSON.parse(readFileSync(path, "utf8"))
    .elements.flatMap((it) => it.originalText ?? [])
    .sort();

async function openBoard({ frame, page }, at = 0) {
  await frame.getByText("Open as whiteboard").nth(at).click();
  await page.locator("#canvas canvas.interactive").waitFor();
}

async function drawBox({ page }, label) {
  await page.mouse.click(500, 700);
  await page.keyboard.press("r");
  await page.mouse.move(560, 620);
  await page.mouse.down();
  await page.mouse.move(720, 690, { steps: 4 });
  await page.mouse.up();
  await page.keyboard.press("Enter");
  await page.locator("#canvas textarea").fill(label);
  await page.keyboard.press("Escape");
}

async function sendBoard(tab) {
  await tab.page.locator("#board").getByText("Add to queue").click();
  await tab.page.locator("#board").waitFor({ state: "hidden" });
  return (await tab.send())[0];
}

/** Makes one change of each kind to a real scene of the example, and reads their summary. */
function checkSummary(path) {
  const { elements } = JSON.parse(readFileSync(path, "utf8"));
  const changed = structuredClone(elements);
  const label = (text) => changed.find(({ originalText }) => originalText === text);
  const shape = (text) => changed.find(({ id }) => id === label(text).containerId);
  shape("Client").y += 100;
  shape("API").backgroundColor = "#ffc9c9";
  shape("writes").endBinding.elementId = shape("Client").id;
  shape("reads").isDeleted = true;
  label("Worker").originalText = "Two\nworkers";
  assert.deepEqual(describeRedrawing(elements, changed).sort(), [
    'Moved box "Client" down',
    'Reconnected arrow "writes" from box "API" to box "Store": it now runs from box "API" to box "Client"',
    'Relabelled box "Worker" as "Two workers"',
    'Removed arrow "reads" from box "Worker" to box "Store"',
    'Restyled box "API": backgroundColor #ffc9c9',
  ]);
}

/** The words for `edit` of the scene at `path`, in which it finds shapes by their labels. */
function wordsFor(path, edit) {
  const { elements } = JSON.parse(readFileSync(path, "utf8"));
  const changed = structuredClone(elements);
  const label = (text) => changed.find(({ originalText }) => originalText === text);
  edit((text) => changed.find(({ id }) => id === label(text).containerId), label, changed);
  return describeRedrawing(elements, changed);
}

const sceneOf = (item) => item.attachments[0].path;
const fenced = (...sources) => sources.map((it) => `\`\`\`mermaid\n${it}\n\`\`\`\n`).join("\n");

export async function words(general) {
  const talk = "sequenceDiagram\n  A->>B: first\n  B->>C: second\n  C->>A: third";
  const tab = await general.review(
    "plan.md",
    fenced("flowchart LR\n  c[Client] --> a[API] -->|calls| w[Worker]", talk),
  );
  await openBoard(tab);
  await tab.page.mouse.click(500, 700);
  await tab.page.keyboard.press("a");
  const flow = sceneOf(await sendBoard(tab));
  const { elements } = JSON.parse(readFileSync(flow, "utf8"));
  const [left, right] = [
    Math.min(...elements.map((it) => it.x)),
    Math.max(...elements.map((it) => it.x + it.width)),
  ];
  const client = elements.find((it) => it.originalText === "Client");
  const worker = elements.find((it) => it.originalText === "Worker");
  const onScreen = ({ x, width }) => 640 + x + width / 2 - (left + right) / 2;
  await openBoard(tab);
  await tab.page.mouse.click(500, 700);
  await tab.page.keyboard.press("a");
  await tab.page.mouse.move(onScreen(client), 442);
  await tab.page.mouse.down();
  await tab.page.mouse.move(onScreen(worker), 442, { steps: 8 });
  await tab.page.mouse.up();
  assert.equal((await sendBoard(tab)).prompt, '- Added arrow from box "Client" to box "Worker"');

  const calls = 'arrow "calls" from box "API" to box "Worker"';
  const cases = [
    [
      (shape) => Object.assign(shape("calls"), { startArrowhead: "arrow", endArrowhead: null }),
      `Reversed ${calls}: it now runs from box "Worker" to box "API"`,
    ],
    [
      (shape) => Object.assign(shape("calls"), { startArrowhead: "arrow" }),
      `Gave ${calls} two heads`,
    ],
    [(shape) => Object.assign(shape("API"), { width: 400 }), 'Resized box "API"'],
    [(shape) => Object.assign(shape("API"), { angle: 1 }), 'Rotated box "API"'],
    [
      (shape, label) => [
        Object.assign(shape("Client"), { y: 300 }),
        Object.assign(label("Client"), { originalText: "App" }),
      ],
      'Relabelled box "Client" as "App"',
      'Moved box "Client" down',
    ],
  ];
  for (const [edit, ...expected] of cases) assert.deepEqual(wordsFor(flow, edit), expected);

  await openBoard(tab, 1);
  const sequence = sceneOf(await sendBoard(tab));
  const free = { startBinding: null, endBinding: null };
  assert.deepEqual(
    wordsFor(sequence, (shape) =>
      Object.assign(shape("third"), free, { y: shape("first").y - 15 }),
    ),
    ['Reordered the messages, which now go: "third", "first", "second"'],
  );
  assert.deepEqual(
    wordsFor(sequence, (shape) =>
      Object.assign(shape("first"), free, {
        points: [
          [0, 0],
          [shape("third").x - shape("first").x, 0],
        ],
      }),
    ),
    ['Reconnected arrow "first" from box "A" to box "B": it now runs from box "A" to box "C"'],
  );
}

export async function owners(general) {
  const [first, second, added] = [
    "a[Apple] --> b[Banana]",
    "x[Xenon] --> y[Yttrium]",
    "n[New] --> o[Other]",
  ].map((it) => `flowchart LR\n  ${it}`);
  writeFileSync("more.md", fenced(second));
  const tab = await general.review("plan.md", `[More](more.md)\n\n${fenced(first)}`);
  const { page, frame } = tab;
  const note = page.getByLabel("Note on the drawing");
  await openBoard(tab);
  await drawBox(tab, "Mine");
  await note.fill("For the fruit");
  await note.press("Escape");

  await frame.getByText("More").click();
  await frame.getByText("Xenon").waitFor();
  await openBoard(tab);
  assert.equal(await note.inputValue(), "");
  const linked = await sendBoard(tab);
  assert.deepEqual([linked.page, labels(sceneOf(linked))], ["more.md", ["Xenon", "Yttrium"]]);

  writeFileSync("plan.md", fenced(added, first));
  await page.getByText("First page").click();
  await frame.getByText("Banana").waitFor();
  await openBoard(tab, 1);
  assert.equal(await note.inputValue(), "For the fruit");
  writeFileSync("plan.md", fenced(added, `${first} --> c[Cherry]`));
  await tab.shows("#board-changed", "The agent has changed this diagram");
  await page.locator("#board").getByText("Add to queue").dblclick();
  await page.locator("#board").waitFor({ state: "hidden" });
  const items = await tab.send();
  assert.equal(items.length, 1);
  assert.match(items[0].prompt, /^For the fruit\n- Added box "Mine".*earlier version/s);

  writeFileSync("plan.md", fenced(added, `${first} --> ((`));
  await frame.getByText("Open your drawing").click();
  assert.ok(labels(sceneOf(await sendBoard(tab))).includes("Mine"));
}

export async function legible(general) {
  const row = Array.from({ length: 10 }, (_, n) => `n${n}[A box called ${n}]`).join(" --> ");
  const html = `<pre class="mermaid" id="odd">flowchart LR
    a["Result&lt;Task, Error&gt;"] --> b["Two<br/>lines"]
    b -->|again| b</pre><pre class="mermaid" id="row">flowchart LR\n${row}</pre>`;
  const tab = await general.review("plan.html", html);
  const { page, frame } = tab;
  await frame.locator("#odd svg").getByText("Result<Task, Error>").waitFor();
  assert.ok((await frame.locator("#row svg").getByText("called 3").boundingBox()).height > 12);

  await openBoard(tab);
  await page.locator("#canvas .help-icon").click();
  await page.getByText("Keyboard shortcuts").click();
  await page.keyboard.press("Escape");
  await drawBox(tab, "Gone");
  await page.getByText("Start over").click();
  await tab.shows("#toast", "Your drawing is kept");
  assert.deepEqual(labels(sceneOf(await sendBoard(tab))), [
    "Result<Task, Error>",
    "Two\nlines",
    "again",
  ]);
}

export async function bare(general) {
  const tab = await general.review("flow.html", FLOW);
  assert.match(
    await tab.frame.locator("#upload-flow").textContent(),
    /^flowchart LR\n.*vx forum setup/s,
  );
}

export async function redraw(general) {
  const refusals = [];
  general.context.on(
    "console",
    (line) => /Content Security/.test(line.text()) && refusals.push(line.text()),
  );
  const tab = await general.review("flow.html", FLOW);
  const { page, frame } = tab;
  await frame.locator("svg .node", { hasText: "Worker" }).waitFor();
  await openBoard(tab);

  await drawBox(tab, "Cache");
  await page.getByLabel("Note on the drawing").fill("Put a cache in front");
  const item = await sendBoard(tab);

  assert.deepEqual([item.tag, item.target], ["whiteboard", { diagram: "upload-flow" }]);
  assert.match(item.prompt, /^Put a cache in front\n- Added box "Cache" near box "\w+"$/);
  const [scene, png] = item.attachments;
  const drawn = ["API", "Cache", "Client", "Store", "Worker", "enqueues", "reads", "writes"];
  assert.deepEqual(labels(scene.path), drawn);
  assert.deepEqual(
    [png.type, readFileSync(png.path).toString("latin1", 1, 4)],
    ["image/png", "PNG"],
  );

  checkSummary(scene.path);

  vx("forum", "stop");
  writeFileSync("flow.html", FLOW.replace("[Store]", "[Bucket]"));
  vx("forum", "flow.html", "--no-open");
  await page.reload();
  await frame.locator("svg .node", { hasText: "Bucket" }).waitFor();
  await openBoard(tab);
  await tab.shows("#board-changed", "The agent has changed this diagram");
  const again = await sendBoard(tab);
  assert.deepEqual(labels(again.attachments[0].path), drawn);
  assert.match(again.prompt, /Added box "Cache".*earlier version/s);

  await openBoard(tab);
  await page.click("#board-renew");
  await tab.shows("#toast", "Your drawing is kept in");
  assert.deepEqual(labels((await page.textContent("#toast")).split(" in ")[1]), drawn);
  await page.locator("#board-changed").waitFor({ state: "hidden" });
  const fresh = await sendBoard(tab);
  assert.ok(labels(fresh.attachments[0].path).includes("Bucket"));
  assert.deepEqual(
    [fresh.prompt, labels(scene.path)],
    ["No shape was added, removed, moved or relabelled.", drawn],
  );

  assert.ok(general.requests.some((url) => /\/pack\/fonts\/Excalifont\/.*woff2$/.test(url)));
  assert.deepEqual(refusals, []);
}

export async function rivals(general) {
  const [first, second] = [
    await general.review("flow.html", FLOW),
    await general.open("forum", "flow.html"),
  ];
  for (const tab of [first, second]) {
    await tab.page.bringToFront();
    await openBoard(tab);
  }
  await first.page.bringToFront();
  await drawBox(first, "Mine");
  await sendBoard(first);

  await second.page.bringToFront();
  await drawBox(second, "Yours");
  await second.shows("#toast", "Another tab has drawn here too");
  assert.ok(
    labels((await second.page.textContent("#toast")).split(" kept in ")[1]).includes("Mine"),
  );
  assert.ok(labels((await sendBoard(second)).attachments[0].path).includes("Yours"));
}

export async function kinds(general) {
  await (await general.review("plan.html", example("plan.html"))).faults();
  assert.deepEqual(
    general.requests.filter((url) => url.includes("/pack/")),
    [],
  );

  const sources = [
    "flowchart LR\n  a[<b>Open --> ((",
    "flowchart TD\n  subgraph Back\n    a[One] --> b{Two}\n  end",
    "sequenceDiagram\n  Client->>Server: hello",
    "classDiagram\n  Animal <|-- Duck",
    'pie\n  "Yes": 3\n  "No": 1',
  ];
  const tab = await general.review("kinds.md", fenced(...sources));
  const broken = tab.frame.locator("figure").first();
  assert.equal(await broken.locator("pre").first().textContent(), sources[0]);
  assert.match(await broken.textContent(), /cannot be drawn.*Parse error on line/s);
  await eventually(() => tab.frame.locator("figure svg").count(), 4);

  for (const [at, label] of ["Back", "hello", "Duck", undefined].entries()) {
    await openBoard(tab, at);
    const found = labels((await sendBoard(tab)).attachments[0].path);
    assert.ok(label ? found.includes(label) : !found.length, `${label} in ${found}`);
  }
}

export async function twice(general) {
  const tab = await general.review("flow.html", FLOW);
  for (const note of ["First thought", "Second thought"]) {
    await openBoard(tab);
    await tab.page.getByLabel("Note on the drawing").fill(note);
    await tab.page.locator("#board").getByText("Add to queue").click();
    await tab.shows("#queue", note);
  }
  const notes = (await tab.send()).map(({ prompt }) => prompt.split("\n")[0]);
  assert.deepEqual(notes, ["First thought", "Second thought"]);
}
