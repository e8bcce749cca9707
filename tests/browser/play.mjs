// `node play.mjs FILE SCENARIO BROWSER` plays one scenario, in a sandbox that a Rust test has made.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { General, PATIENCE_MS } from "./general.mjs";

const { chromium, firefox } = createRequire(new URL("../tools/", import.meta.url))(
  "playwright-core",
);
const [file, scenario, program] = process.argv.slice(2);

const executablePath = execSync(`command -v ${program}`, { encoding: "utf8" }).trim();
const args = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
// That channel drives the system's own Firefox, and needs no patched one. Playwright 1.65 asks more of
// it than Firefox ESR 153 can do.
const browser = await (program === "chromium"
  ? chromium.launch({ executablePath, args })
  : firefox.launch({ executablePath, channel: "moz-firefox" }));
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
