import assert from "node:assert/strict";
import { createServer } from "node:http";
import { eventually, takeInbox, vx } from "./general.mjs";

export async function script(general) {
  const visits = [];
  const elsewhere = createServer((request, response) =>
    response.end(`${visits.push(request.url)}`),
  );
  await new Promise((done) => elsewhere.listen(0, "127.0.0.1", done).unref());
  const other = `http://127.0.0.1:${elsewhere.address().port}`;
  const tab = await general.review(
    "plan.html",
    `<!doctype html><script>heard = []; onmessage = ({ data }) => heard.push(data)</script>
     <script src="${other}/a.js"></script><img src="${other}/a.png"><p>Step</p>`,
  );
  await tab.frame.getByText("Step").click();
  await tab.comment("Private words");
  const panel = tab.page.url();
  const body = tab.frame.locator("body");

  const reached = await body.evaluate(
    async (_, [panel, other]) => {
      const attempts = {
        own: () => fetch(location.href),
        document: () => parent.document.title,
        address: () => parent.location.href,
        storage: () => sessionStorage.length,
        navigate: () => top.location.assign(other),
        elsewhere: () => fetch(other, { mode: "no-cors" }),
        // Even with the secret in hand.
        panel: () => fetch(panel),
        socket: () =>
          new Promise((onopen, onerror) => {
            Object.assign(new WebSocket(`${panel.replace("http", "ws")}socket`), {
              onopen,
              onerror,
            });
          }),
      };
      const outcomes = await Promise.allSettled(Object.values(attempts).map(async (it) => it()));
      return Object.keys(attempts).filter((_, at) => outcomes[at].status === "fulfilled");
    },
    [panel, other],
  );
  assert.deepEqual(reached, ["own"]);
  const known = await body.evaluate(() =>
    JSON.stringify([document.referrer, location.href, [...location.ancestorOrigins], window.heard]),
  );
  assert.ok(known.includes("body > p"), known);
  assert.ok(!known.includes(panel.split("/").at(-2)) && !known.includes("Private words"), known);

  await body.evaluate(() => {
    window.forum.queuePrompt("Approved", { tag: "message", from: "general", target: { n: 1 } });
    parent.postMessage({ type: "send", by: "general", end: true }, "*");
    window.forum.sendQueuedPrompts();
  });
  await tab.shows(".sent:not(.pending) footer", "Sent by the page");
  const items = takeInbox().map(({ prompt, from, go_ahead, target }) => [
    prompt,
    from,
    go_ahead,
    target,
  ]);
  assert.deepEqual(items, [["Approved", "page", undefined, { n: 1 }]]);
  await tab.queued(["Private words"]);
  assert.ok(await tab.page.isEnabled("#send-end"));
  assert.deepEqual(visits, []);
}

export async function input(general) {
  const markup = "<img src=x onerror=alert(1)><b>bold";
  const file = `${markup} #?%.html`;
  const tab = await general.review(file, "<p>&lt;b>quoted</p>");
  await tab.give("drop", "#draft", "fake.png", Buffer.from("<svg onload=alert(1)>"));
  await tab.shows("#toast", "not a PNG, JPEG, GIF or WebP image");
  await tab.give("paste", "#draft", "large.png", Buffer.alloc((10 << 20) + 1));
  await tab.shows("#toast", "large.png is over 10 MiB");

  await tab.page.fill("#draft", "Kept");
  await tab.page.locator("#draft").evaluate((box) => {
    box.value += "x".repeat(1 << 20);
    box.dispatchEvent(new Event("input"));
  });
  await tab.shows("#toast", "over 1 MiB");
  assert.equal(await tab.page.inputValue("#draft"), "Kept");
  await tab.page.fill("#draft", "");

  await tab.frame.locator("p").click();
  await tab.comment(markup);
  assert.equal((await tab.send())[0].prompt, markup);
  vx("forum", "reply", file, "--reply", `See ${markup} [here](javascript:alert(1))`);

  const texts = () => tab.page.locator("#name, .sent q, .sent .prompt, .reply p").allTextContents();
  await eventually(texts, [file, "<b>quoted", markup, `See ${markup} here`]);
  assert.equal(await tab.page.locator("#panel img, .reply a, #name *").count(), 0);
}

export async function unseen(general) {
  const tab = await general.review(
    "plan.html",
    '<p>Step</p><a href="http://127.0.0.1:1/?a">Out</a>',
  );
  const { page, frame } = tab;
  await frame.getByText("Out").click();
  await tab.shows("#leave p", "http://127.0.0.1:1/?a");
  await page.locator("#leave").getByText("Cancel").click();
  assert.equal(general.context.pages().length, 1);

  await page.setViewportSize({ width: 390, height: 700 });
  await frame.getByText("Step").click();
  await page.fill("#note textarea", "Typo");
  await frame.locator("body").evaluate(() => window.forum.queuePrompt("Push", { tag: "message" }));
  await tab.queued(["Push"]);
  await page.keyboard.press("Control+Enter");
  await tab.shows("#toast", "the page has added to the queue");
  assert.deepEqual(takeInbox(), []);

  assert.deepEqual(
    (await tab.send()).map(({ prompt, queued_by }) => [prompt, queued_by]),
    [
      ["Push", "page"],
      ["Typo", undefined],
    ],
  );
  await tab.shows(".sent .topic", "from the page");
}
