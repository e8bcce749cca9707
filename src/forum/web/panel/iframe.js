// The frame that holds the page. The page brings itself up to date if it can. Else a new version loads
// behind the old, takes over what the general has done there, and is shown in a pause of theirs.

/** @import { FromFrame, Marks, Memory, Parts, State, ToFrame } from "../protocol.ts" */
import { connection, tabStorage } from "./connection.js";
import { find, h } from "./dom.js";

/** How long a page that has loaded may take to say that it is ready to be seen. */
const GRACE_MS = 3000;
/** A new version waits for a pause this long in the general's typing and scrolling. */
const PAUSE_MS = 800;
/** How long a page may take to answer. */
const PATIENCE_MS = 2000;

const stage = find("#stage");
/** By the path of each page that the frame has shown. */
const memories = tabStorage("memories", /** @type {Record<string, Memory>} */ ({}));
/** @type {Map<string, (message: FromFrame) => void>} */
const awaited = new Map();
/** @type {Marks} */
let marks = { annotating: false, picked: null, queued: [] };
/** The path of the page under review, and of the one that its links have led to. */
let [home, current] = ["", ""];
let [loaded, refreshed] = ["", 0];
let touchedAt = 0;
let isReloading = false;

class Frame {
  element = h("iframe", { title: "The page under review", className: "loading" });
  /** One that was loaded as an agent's page stays that, whatever becomes of the review. */
  isOwnPage = connection.state?.subject !== "page";
  isReady = false;
  /** Whether it has yet to take a refresh in. A page that a link has just led to hears none. */
  isOutdated = false;
  /** The count of its last message. */
  heard = 0;
  /** The memory that it was last given, as JSON. */
  given = "";
  timer = 0;

  constructor() {
    this.element.setAttribute("sandbox", "allow-scripts allow-forms");
    this.element.src = current;
    // An image, say, never tells that it is ready.
    const reveal = () => !this.isReady && this.reveal();
    this.element.addEventListener("load", () => setTimeout(reveal, GRACE_MS), { once: true });
    stage.append(this.element);
  }

  /** @param {ToFrame} message */
  post(message) {
    this.element.contentWindow?.postMessage(message, "*");
  }

  memory() {
    const memory = memories.get()[current] ?? null;
    this.given = JSON.stringify(memory);
    return memory;
  }

  postMarks() {
    const { threads, ...rest } = marks;
    const queued = marks.queued.filter(({ page }) => page === linkedPage());
    const picked = marks.picked?.page === linkedPage() ? marks.picked : null;
    // Two versions of the page would not agree on where an item's place is.
    const items = this === shown ? { queued, picked } : { queued: [], picked: null };
    this.post({
      type: "marks",
      marks: { ...rest, ...items, ...(this.isOwnPage && { threads }) },
      heard: this.heard,
    });
  }

  /** @param {Parts} parts */
  postParts(parts) {
    const outcomes = Object.values(connection.state?.own?.outcomes ?? {});
    if (this.isOwnPage) this.post({ type: "parts", parts, look: connection.look, outcomes });
  }

  /** @param {string} path */
  greet(path) {
    const { pathname } = new URL(path, location.href);
    if (pathname.startsWith(folder())) current = pathname;
    find("#home").hidden = !linkedPage();
    const { pack = false, subject = "page" } = connection.state ?? {};
    this.post({ type: "start", memory: this.memory(), pack, subject });
    this.postParts(connection.parts);
    this.postMarks();
    if (this.isOutdated) this.refresh();
  }

  refresh() {
    this.isOutdated = true;
    this.post({ type: "refresh" });
  }

  revealInPause() {
    this.isReady = true;
    const wait = touchedAt + PAUSE_MS - Date.now();
    const isCurrent = this.given === JSON.stringify(memories.get()[current] ?? null);
    if (!shown || (wait <= 0 && isCurrent)) return this.reveal();
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.post({ type: "adopt", memory: this.memory() }), wait);
  }

  reveal() {
    if (this !== loading) return;
    const hadFocus =
      stage.contains(document.activeElement) || document.activeElement === document.body;
    shown?.element.remove();
    [shown, loading] = [this, null];
    this.element.classList.remove("loading");
    if (hadFocus) this.element.focus();
    this.postMarks();
  }
}

let [shown, loading] = /** @type {(Frame | null)[]} */ ([null, null]);

const frames = () => [shown, loading].filter((frame) => frame !== null);
const folder = () => home.slice(0, home.lastIndexOf("/") + 1);

/** @param {ToFrame} message */
export const postToFrame = (message) => shown?.post(message);

export const focusFrame = () => shown?.element.focus();

/** Where the frame begins in the window. */
export const iframeRect = () => stage.getBoundingClientRect();

/** The name of the page in the frame, unless that is the one under review. */
export function linkedPage() {
  const [own, name] = [home, current].map((it) => decodeURIComponent(it.slice(folder().length)));
  return name === own ? undefined : name;
}

/**
 * Posts `message`, and gives the page's next one of that `type`, unless it takes too long.
 * @template {FromFrame["type"]} Type
 * @param {ToFrame} message
 * @param {Type} type
 * @returns {Promise<(FromFrame & {type: Type}) | undefined>}
 */
export function askFrame(message, type, patience = PATIENCE_MS) {
  return new Promise((done) => {
    awaited.set(type, /** @type {(message: FromFrame) => void} */ (done));
    setTimeout(done, shown ? patience : 0);
    postToFrame(message);
  });
}

function load() {
  loading?.element.remove();
  loading = new Frame();
}

/** A second reload would abort the first, which can leave the tab blank. */
function reloadPanel() {
  if (!isReloading) location.reload();
  isReloading = true;
}

/** @param {State} state @param {Marks} newMarks */
export function showPage({ page, subject, revision, assets_revision, pack }, newMarks) {
  if (!home) [home, current] = [page, page];
  // The panel may frame only the address that it was loaded with.
  if (home !== page) return reloadPanel();
  if (JSON.stringify(marks) !== JSON.stringify(newMarks)) {
    marks = newMarks;
    for (const frame of frames()) frame.postMarks();
  }
  // A new server does not know what changed while none ran.
  const wanted = [connection.connections, subject, assets_revision, pack].join();
  if (wanted !== loaded || (revision !== refreshed && (loading || !shown?.isReady))) load();
  else if (revision !== refreshed) shown?.refresh();
  [loaded, refreshed] = [wanted, revision];
}

/** @param {Memory} memory */
function remember(memory) {
  memories.set({ ...memories.get(), [current]: memory });
  if (navigator.userActivation.isActive || stage.matches(":hover")) touchedAt = Date.now();
}

/**
 * Passes on the page's messages. An agent's scripts can send any of them, so none of those is trusted.
 * @param {(message: FromFrame, isOwnPage: boolean) => void} handler
 */
export function listenToPage(handler) {
  addEventListener("message", ({ source, data }) => {
    const sender = frames().find(({ element }) => element.contentWindow === source);
    if (!sender || !data) return;
    sender.heard = Number(data.count ?? sender.heard);
    if (data.type === "hello") sender.greet(data.path);
    else if (data.type === "shown") sender === loading && sender.revealInPause();
    else if (data.type === "stale") load();
    else if (data.type === "refreshing") sender.isOutdated = false;
    else if (data.type === "memory") sender === shown && remember(data.memory);
    else handler(data, sender.isOwnPage);
    // An answer that was dropped has changed no mark, and the page waits to hear of it.
    if (data.type === "queue") sender.postMarks();
    awaited.get(data.type)?.(data);
    awaited.delete(data.type);
  });
}

connection.addEventListener("parts", (event) => {
  for (const frame of frames()) frame.postParts(/** @type {CustomEvent} */ (event).detail);
});
// A linked page may have no link back, or be gone by now.
find("#home").addEventListener("click", () => {
  shown?.element.remove();
  [current, shown] = [home, null];
  load();
});
