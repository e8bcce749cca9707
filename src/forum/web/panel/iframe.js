// The frame that holds the page. A new version loads behind the old, and takes its place when it
// has found its scroll position, so nothing flashes.

/** @import { FromFrame, Marks, Memory, State, ToFrame } from "../protocol.ts" */
import { connection, tabStorage } from "./connection.js";
import { find, h } from "./dom.js";

/** How long a page that has loaded may take to say that it is ready to be seen. */
const GRACE_MS = 3000;
/** A new version waits for a pause this long in the general's typing and scrolling. */
const PAUSE_MS = 800;

const stage = find("#stage");
const memory = tabStorage("memory", /** @type {Memory | null} */ (null));
/** @type {HTMLIFrameElement | null} */
let frame = null;
let version = "";
let touchedAt = 0;
let loadTimer = 0;
/** @type {Marks} */
let marks = { annotating: false, picked: null, queued: [] };
/** The path of the page under review, and of the one that its links have led to. */
let [home, current] = ["", ""];

const frames = () => [...stage.querySelectorAll("iframe")];

/** @param {ToFrame} message */
export function postToFrame(message) {
  for (const each of frames()) each.contentWindow?.postMessage(message, "*");
}

const folder = () => home.slice(0, home.lastIndexOf("/") + 1);

/** The name of the page in the frame, unless that is the one under review. */
export function linkedPage() {
  const [own, name] = [home, current].map((it) => decodeURIComponent(it.slice(folder().length)));
  return name === own ? undefined : name;
}

function postMarks() {
  const shown = linkedPage();
  const queued = marks.queued.filter(({ page }) => page === shown);
  postToFrame({ type: "marks", marks: { ...marks, queued } });
}

/** @param {HTMLIFrameElement} ready */
function reveal(ready) {
  if (ready !== frame) return;
  const hadFocus =
    stage.contains(document.activeElement) || document.activeElement === document.body;
  for (const old of frames()) if (old !== ready) old.remove();
  ready.classList.remove("loading");
  if (hadFocus) ready.focus();
}

/** @param {State} state @param {Marks} newMarks */
export function showPage({ page, revision, pack }, newMarks) {
  if (home !== page) [home, current] = [page, page];
  if (JSON.stringify(marks) !== JSON.stringify(newMarks)) {
    marks = newMarks;
    postMarks();
  }
  // A new server does not know what changed while none ran.
  const wanted = [connection.connections, revision, pack].join();
  if (wanted === version) return;
  version = wanted;
  load();
}

function load() {
  clearTimeout(loadTimer);
  const wait = touchedAt + PAUSE_MS - Date.now();
  if (wait > 0) {
    loadTimer = window.setTimeout(load, wait);
    return;
  }
  stage.querySelector(".loading")?.remove();
  const next = h("iframe", { title: "The page under review", className: "loading" });
  next.setAttribute("sandbox", "allow-scripts allow-forms");
  next.src = current;
  next.addEventListener("load", () => setTimeout(() => reveal(next), GRACE_MS), { once: true });
  frame = next;
  stage.append(next);
}

/** Where the frame begins in the window. */
export const iframeRect = () => stage.getBoundingClientRect();

/**
 * Passes on the page's messages. Its own scripts can send any of them, so none is trusted.
 * @param {(message: FromFrame) => void} handler
 */
export function listenToPage(handler) {
  addEventListener("message", ({ source, data }) => {
    const sender = frames().find((each) => each.contentWindow === source);
    if (!sender || !data) return;
    if (data.type === "hello") {
      const { pathname } = new URL(data.path, location.href);
      if (pathname.startsWith(folder())) current = pathname;
      find("#home").hidden = !linkedPage();
      const start = { type: "start", memory: memory.get(), pack: connection.state?.pack };
      sender.contentWindow?.postMessage(start, "*");
      postMarks();
    } else if (data.type === "shown") {
      reveal(sender);
    } else if (data.type === "memory") {
      memory.set(data.memory);
      if (navigator.userActivation.isActive || stage.matches(":hover")) touchedAt = Date.now();
    } else {
      handler(data);
    }
  });
}

// A linked page may have no link back, or be gone by now.
find("#home").addEventListener("click", () => {
  current = home;
  load();
});
