// What the forum adds to a page, inside its sandboxed frame.

import { startAnnotating } from "./annotate.js";
import { startAnswering } from "./answers.js";
import { isShortcut, on, post } from "./bridge.js";
import { drawDiagrams, prepareDiagrams } from "./diagrams.js";
import { startFollowing } from "./follow.js";
import { watchLayout } from "./layout.js";
import { restoreState, startRemembering } from "./memory.js";
import { startRefreshing } from "./refresh.js";

/** @param {EventTarget} target @param {string} event */
const next = (target, event) =>
  new Promise((done) => target.addEventListener(event, done, { once: true }));

if (document.readyState === "loading") await next(document, "DOMContentLoaded");
const href = new URL("frame.css", import.meta.url).href;
const style = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
style.dataset.forumAdded = "";
document.head.append(style);
const styled = Promise.race([next(style, "load"), next(style, "error")]);

startAnswering();
startAnnotating();
startFollowing();
startRefreshing();
// After the others, so that all they have to say is said.
on("flush", () => post({ type: "flushed" }));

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

on("key", ({ key }) =>
  document.body.dispatchEvent(
    new KeyboardEvent("keydown", { key, shiftKey: /[A-Z]/.test(key), bubbles: true }),
  ),
);

// An image is for the panel, and must not take the page's place.
for (const type of ["dragenter", "dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (!(event instanceof DragEvent && event.dataTransfer?.types.includes("Files"))) return;
    event.preventDefault();
    post(
      type === "drop"
        ? { type: "files", files: [...event.dataTransfer.files] }
        : { type: "dragging-files" },
    );
  });
}
addEventListener("paste", ({ clipboardData }) => {
  if (clipboardData?.files.length) post({ type: "files", files: [...clipboardData.files] });
});

const ownPage = document.querySelector("#page[data-part]") && (await import("../pages/parts.js"));

// A script that focuses its field must not take the keys that the general is typing in the panel.
if (!ownPage) {
  const { focus } = HTMLElement.prototype;
  HTMLElement.prototype.focus = function (options) {
    if (document.hasFocus()) focus.call(this, options);
  };
}

on("start", async ({ memory, pack, subject }) => {
  const isOwn = subject !== "page";
  if (isOwn) await ownPage?.firstDrawn;
  else prepareDiagrams(document);
  await Promise.all([drawDiagrams(pack), styled]);
  if (document.readyState !== "complete") await next(window, "load");
  restoreState(memory);
  startRemembering();
  post({ type: "shown" });
  watchLayout(!isOwn);
});
on("adopt", ({ memory }) => {
  restoreState(memory);
  post({ type: "shown" });
});
post({ type: "hello", path: location.pathname });
