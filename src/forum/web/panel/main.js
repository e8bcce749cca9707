// The panel: it draws the review, and handles the keyboard shortcuts.

/** @import { Item, Mark, State, Thread } from "../protocol.ts" */
import { commentEvents, hasUnqueuedComment, openItem } from "./comment.js";
import { messageBox, send, showComposer } from "./composer.js";
import { connection, tabStorage } from "./connection.js";
import { showConversation } from "./conversation.js";
import { find } from "./dom.js";
import { focusFrame, listenToPage, postToFrame, showPage } from "./iframe.js";
import { showQueue } from "./queue.js";
import { handleOwnPageMessage, handlePageMessage } from "./requests.js";
import "./rescue.js";
import { showStatus } from "./status.js";

/** The page acts on these, wherever the focus is. */
const PAGES_KEYS = ["j", "k", "J", "K", "c", "s"];

const annotating = tabStorage("annotating", true);
const { dataset } = document.body;
/** How many entries there were when the general last saw the conversation. */
let seen = Number.POSITIVE_INFINITY;

/**
 * What the frame may know of an item: its place, and the words only if they are the page's own.
 * @param {Item} item
 * @returns {Mark}
 */
function mark({ uid, tag, page, selector, target, slot, place, outdated, from, prompt }) {
  return {
    uid,
    tag,
    page,
    selector,
    target,
    slot,
    place,
    outdated,
    choice: from === "page" ? prompt : undefined,
  };
}

/** @param {State} state @returns {Thread[]} */
function threads({ entries, queue, own }) {
  return [...entries.flatMap(({ item }) => item ?? []), ...queue].flatMap((item) => {
    const [{ uid, prompt, text }, lines] = [item, own?.places?.[item.uid]];
    return lines ? { ...lines, uid, prompt, text, isQueued: queue.includes(item) } : [];
  });
}

function draw() {
  const { state } = connection;
  showStatus(state);
  if (!state) return;
  const picked = openItem();
  const isOn = annotating.get() && !state.ended;
  showPage(state, {
    annotating: isOn,
    picked: picked && mark(picked),
    queued: state.queue.map(mark),
    ended: !!state.ended,
    threads: threads(state),
  });
  showQueue(state);
  showComposer(state);
  showConversation(state);

  const page = state.file.split("/").pop() ?? "";
  const task = `Review of ${state.own?.name ?? "a task"}`;
  const tries = `Tries of ${state.own?.name ?? "a task"}`;
  const name = { page, task, tries, muster: "Muster" }[state.subject];
  const isInView = !document.hidden && find("#panel").checkVisibility();
  seen = isInView ? state.entries.length : Math.min(seen, state.entries.length);
  const news = state.entries.slice(seen).some(({ html }) => html) ? "● " : "";
  const waiting = state.own?.waiting ? `(${state.own.waiting}) ` : "";
  document.title = `${waiting}${news}${name} · ${state.project ?? "forum"}`;
  Object.assign(find("#name"), { textContent: name, title: state.file });
  find("#project").textContent = state.project;
  find("#annotate").ariaChecked = String(isOn);
  const queued = state.queue.length ? ` · ${state.queue.length}` : "";
  find("#view").textContent =
    dataset.view === "page" ? `${news}Messages${queued}` : "Back to the page";
}

/** @param {"page" | "panel"} view What a narrow window shows. */
function switchView(view) {
  dataset.view = view;
  draw();
}

/** @type {Map<string, () => void>} */
const KEYS = new Map()
  .set("a", () => {
    annotating.set(!annotating.get());
    draw();
  })
  .set("m", () => {
    switchView("panel");
    messageBox.box.focus();
  });

addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (target.closest("dialog") || !find("#board").hidden) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") send();
  } else if (!event.altKey && !target.closest("textarea, input") && KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)?.();
  } else if (
    !event.altKey &&
    !target.closest("textarea, input") &&
    PAGES_KEYS.includes(event.key)
  ) {
    event.preventDefault();
    switchView("page");
    focusFrame();
    postToFrame({ type: "key", key: event.key });
  } else if (event.key === "Escape" && target.id === "draft") {
    switchView("page");
    focusFrame();
  }
});
find("#annotate").addEventListener("click", () => KEYS.get("a")?.());
find("#view").addEventListener("click", () =>
  switchView(dataset.view === "page" ? "panel" : "page"),
);
if (navigator.platform.startsWith("Mac")) find(".modifier").textContent = "⌘";
addEventListener("beforeunload", (event) => {
  if (connection.hasUnsaved || hasUnqueuedComment()) event.preventDefault();
});
document.addEventListener("visibilitychange", draw);
commentEvents.addEventListener("change", draw);
connection.addEventListener("change", draw);
setInterval(() => showStatus(connection.state), 15_000);
listenToPage((message, isOwnPage) => {
  if (!(isOwnPage && handleOwnPageMessage(message)))
    handlePageMessage(message, (key) => KEYS.get(key)?.());
});
connection.connect();
