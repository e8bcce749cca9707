// `node play.mjs FILE SCENARIO` plays one scenario in Chromium, in a sandbox that a Rust test has made.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { General, PATIENCE_MS } from "./general.mjs";

const { chromium } = createRequire(new URL("../tools/", import.meta.url))("playwright-core");
const [file, scenario] = process.argv.slice(2);

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
try {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  context.setDefaultTimeout(PATIENCE_MS);
  const general = new General(context);
  await (await import(`./${file}.mjs`))[scenario](general);
  assert.deepEqual(general.errors, []);
  const isLocal = (url) => /^(http:\/\/127\.0\.0\.1:|data:|blob:)/.test(url);
  assert.deepEqual(
    general.requests.filter((url) => !isLocal(url)),
    [],
  );
} finally {
  await browser.close();
}
