// For the benchmarks. Each prints its samples in milliseconds.

import { execFile } from "node:child_process";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { goOn, taskNamed, vxJson } from "./general.mjs";

const run = promisify(execFile);
const POLL_MS = 5000;
const ROUNDS = 11;

/** From the record's change to the frame after its card's, and to a poll's end. */
export async function status(general) {
  const tab = await general.open("muster");
  await tab.card("t1").getByText("1 file").waitFor();
  await pause(POLL_MS);
  const samples = [];
  for (let round = 0; round < ROUNDS; round++) {
    const name = `t${round + 1}`;
    await tab.card(name).scrollIntoViewIfNeeded();
    const shown = tab.card(name).evaluate(
      (card) =>
        new Promise((done) => {
          const isThere = () => card.querySelector(".badge").textContent === "failed";
          const look = () => isThere() && requestAnimationFrame(() => done(Date.now()));
          new MutationObserver(look).observe(card, {
            subtree: true,
            childList: true,
            characterData: true,
          });
        }),
    );
    const polled = pause(POLL_MS + 1000)
      .then(() => run("vx", ["status", "--json"], { maxBuffer: 1 << 26 }))
      .then(Date.now);
    await pause((POLL_MS * (2 * round + 1)) / (2 * ROUNDS));
    await run("vx", ["prompt", name, "sleep 1; exit 1"]);
    const times = await Promise.all([shown, polled]);
    samples.push(times.map((time) => time - Date.parse(taskNamed(name).updated_at)));
  }
  console.log(JSON.stringify(samples));
}

/** From the command to the page on the screen, in a first round and a second. */
export async function rounds(general) {
  const samples = [];
  const timed = async (name) => {
    const start = Date.now();
    const tab = await general.open("review", name);
    await tab.frame.locator(".line").first().waitFor();
    return [tab, Date.now() - start];
  };
  for (const { name } of vxJson("status").tasks) {
    const [tab, first] = await timed(name);
    for (const line of [10, 20, 30]) {
      await tab.frame.locator(`[data-new="${line}"]`).click();
      await tab.comment(`On ${line}`);
    }
    await tab.send();
    await tab.page.close();
    goOn(
      name,
      "sed -i '1i // Above' big.rs; sed -i '0~100s/u32/u64/' big.rs; git commit -qam Second",
    );
    const [again, second] = await timed(name);
    await again.frame.locator(".thread").nth(2).waitFor();
    await again.page.close();
    samples.push([second, first]);
  }
  console.log(JSON.stringify(samples));
}
