// What the forum adds to a page, inside its sandboxed frame.

import { startAnnotating } from "./annotate.js";
import { startAnswering } from "./answers.js";
import { isShortcut, on, post } from "./bridge.js";
import { drawDiagrams } from "./diagrams.js";
import { watchLayout } from "./layout.js";
import { restoreState } from "./memory.js";

/** @param {EventTarget} target @param {string} event */
const next = (target, event) =>
  new Promise((done) => target.addEventListener(event, done, { once: true }));

if (document.readyState === "loading") await next(document, "DOMContentLoaded");
const href = new URL("frame.css", import.meta.url).href;
const style = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
document.head.append(style);
const styled = Promise.race([next(style, "load"), next(style, "error")]);

startAnswering();
startAnnotating();

// The frame may not leave the forum, so the panel opens a link to elsewhere in a tab of its own.
addEventListener("click", (event) => {
  const anchor = event.target instanceof Element && event.target.closest("a[href]");
  if (!(anchor instanceof HTMLAnchorElement) || anchor.host === location.host) return;
  if (event.defaultPrevented || anchor.protocol === "javascript:") return;
  event.preventDefault();
  post({ type: "link", url: anchor.href });
});

addEventListener("keydown", (event) => {
  const isSend = event.key === "Enter" && (event.ctrlKey || event.metaKey);
  if (isSend || (isShortcut(event) && "am".includes(event.key))) {
    post({ type: "key", key: isSend ? "m" : event.key });
  }
});

// A file dropped beside the panel must not replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event instanceof DragEvent && event.dataTransfer?.types.includes("Files"))
      event.preventDefault();
  });
}

on("start", async ({ memory, pack }) => {
  await Promise.all([drawDiagrams(pack), styled]);
  if (document.readyState !== "complete") await next(window, "load");
  restoreState(memory);
  post({ type: "shown" });
  watchLayout();
});
post({ type: "hello", path: location.pathname });
