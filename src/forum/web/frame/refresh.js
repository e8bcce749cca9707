// Bringing an agent's page up to date in place. One with a script of its own must be loaded anew, since
// only that script knows what it has made of the page.

import { announcePatch, on, post } from "./bridge.js";
import { drawDiagrams, prepareDiagrams } from "./diagrams.js";
import { restoreChoices } from "./memory.js";
import { copyAttributes, morph } from "./morph.js";
import { keepSteady } from "./steady.js";

async function refresh() {
  const html = await (await fetch(location.pathname)).text();
  const next = new DOMParser().parseFromString(html, "text/html");
  // The first is the forum's.
  next.scripts[0]?.remove();
  if (next.scripts.length || next.compatMode !== document.compatMode)
    return post({ type: "stale" });
  prepareDiagrams(next);
  keepSteady(() => {
    copyAttributes(document.documentElement, next.documentElement);
    morph(document.documentElement, next.documentElement);
    restoreChoices();
  });
  announcePatch();
  await drawDiagrams();
}

export function startRefreshing() {
  const hasScripts = document.scripts.length > 0;
  const giveUp = () => post({ type: "stale" });
  let last = Promise.resolve();
  on("refresh", () => {
    post({ type: "refreshing" });
    last = last.then(hasScripts ? giveUp : refresh).catch(giveUp);
  });
}
