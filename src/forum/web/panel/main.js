// The panel: it draws the review, and handles the keyboard shortcuts.

/** @import { Item, Topic } from "../protocol.ts" */
import { commentEvents, commentTopic, hasUnqueuedComment } from "./comment.js";
import { focusComposer, hasUnqueuedImages, send, showComposer } from "./composer.js";
import { connection, tabStorage } from "./connection.js";
import { showConversation } from "./conversation.js";
import { find } from "./dom.js";
import { listenToPage, showPage } from "./iframe.js";
import { handlePageMessage } from "./requests.js";
import { showStatus } from "./status.js";

const annotating = tabStorage("annotating", true);
const { dataset } = document.body;
/** How many entries there were when the general last saw the conversation. */
let seen = Number.POSITIVE_INFINITY;

/**
 * What the frame may know of an item: its place, and the words only if they are the page's own.
 * @param {Topic & Partial<Item>} item
 */
function mark({ tag, page, selector, target, slot, from, prompt }) {
  return { tag, page, selector, target, slot, choice: from === "page" ? prompt : undefined };
}

function draw() {
  const { state } = connection;
  showStatus(state);
  if (!state) return;
  const picked = commentTopic();
  const isOn = annotating.get() && !state.ended;
  showPage(state, {
    annotating: isOn,
    picked: picked && mark(picked),
    queued: state.queue.map(mark),
  });
  showConversation(state);
  showComposer(state);

  const page = state.file.split("/").pop() ?? "";
  const task = page.replace(/^review-(.*)-\w+\.html$/, "Review of $1");
  const name = { page, task, muster: "Muster" }[state.subject];
  const isInView = !document.hidden && find("#panel").checkVisibility();
  seen = isInView ? state.entries.length : Math.min(seen, state.entries.length);
  const news = state.entries.slice(seen).some(({ html }) => html) ? "● " : "";
  document.title = `${news}${name} · ${state.project ?? "forum"}`;
  Object.assign(find("#name"), { textContent: name, title: state.file });
  find("#project").textContent = state.project;
  find("#annotate").ariaChecked = String(isOn);
  const queued = state.queue.length ? ` · ${state.queue.length}` : "";
  find("#view").textContent =
    dataset.view === "page" ? `${news}Conversation${queued}` : "Back to the page";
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
    focusComposer();
  });

addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (target.closest("dialog")) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") send();
  } else if (!event.altKey && !target.closest("textarea, input") && KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)?.();
  } else if (event.key === "Escape" && target.id === "draft") {
    switchView("page");
    find("#stage iframe").focus();
  }
});
find("#annotate").addEventListener("click", () => KEYS.get("a")?.());
find("#view").addEventListener("click", () =>
  switchView(dataset.view === "page" ? "panel" : "page"),
);
if (navigator.platform.startsWith("Mac")) find(".modifier").textContent = "⌘";
addEventListener("beforeunload", (event) => {
  if (connection.hasUnsaved || hasUnqueuedComment() || hasUnqueuedImages()) event.preventDefault();
});
document.addEventListener("visibilitychange", draw);
commentEvents.addEventListener("change", draw);
connection.addEventListener("change", draw);
setInterval(() => showStatus(connection.state), 15_000);
listenToPage((message) => handlePageMessage(message, (key) => KEYS.get(key)?.()));
connection.connect();
