// The panel: it draws the review, and decides what the page in the frame may ask of it.

/** @import { FromFrame, Item, Topic } from "../protocol.ts" */
import { focusComposer, send, showComposer } from "./composer.js";
import { showConversation } from "./conversation.js";
import { find, toast } from "./dom.js";
import { bytesOf, fits, newItem } from "./items.js";
import { kept, link } from "./link.js";
import { noteEvents, noteTopic, openNote } from "./note.js";
import { listenToPage, showPage, stageCorner } from "./stage.js";
import { showStatus } from "./status.js";
import { showLayout } from "./tray.js";

/** So that a script in a loop cannot bury the general's own comments. */
const MOST_FROM_PAGE = 500;
const LARGEST_TARGET = 8 << 10;

/** Where the focus is while the general uses the page. A double click opens a box on its way. */
const ON_PAGE = "iframe, #note textarea:placeholder-shown";

const annotating = kept("annotating", true);
const { dataset } = document.body;
/** How many entries there were when the general last saw the conversation. */
let seen = Number.POSITIVE_INFINITY;

/**
 * What the frame may know of an item: its place, and the words only if they are the page's own.
 * @param {Topic & Partial<Item>} item
 */
function mark({ tag, selector, target, slot, from, prompt }) {
  return { tag, selector, target, slot, choice: from === "page" ? prompt : undefined };
}

function draw() {
  const { state } = link;
  showStatus(state);
  if (!state) return;
  const picked = noteTopic();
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
function turnTo(view) {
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
    turnTo("panel");
    focusComposer();
  });

/**
 * The fields of a topic that the page may choose.
 * @param {Topic} topic
 * @returns {Topic}
 */
function vetted({ tag, selector, text, target, slot }) {
  const words = (/** @type {unknown} */ value) =>
    value ? String(value).slice(0, 2000) : undefined;
  // Left out if it is too large, as the server would refuse the general's words along with it.
  const json = JSON.stringify(target ?? null, null, 2);
  return {
    tag: /^[a-z0-9-]{1,40}$/i.test(tag ?? "") ? String(tag) : "feedback",
    selector: words(selector),
    text: words(text),
    target:
      bytesOf(json) > LARGEST_TARGET ? { omitted: "over 8 KiB" } : (JSON.parse(json) ?? undefined),
    slot: words(slot),
  };
}

/** @param {FromFrame} message */
function hear(message) {
  const fromPage = link.state?.queue.filter(({ from }) => from === "page") ?? [];
  if (message.type === "queue") {
    const prompt = String(message.prompt);
    if (fromPage.length >= MOST_FROM_PAGE || !prompt.trim() || !fits(prompt)) return;
    link.edit({ op: "put", item: newItem(vetted(message.topic), prompt, [], "page") });
  } else if (message.type === "send") {
    link.edit({ op: "send", uids: fromPage.map(({ uid }) => uid), by: "page", end: false });
  } else if (message.type === "layout") {
    showLayout(message.layout);
  } else if (navigator.userActivation.isActive && document.activeElement?.matches(ON_PAGE)) {
    follow(message);
  }
}

/**
 * An address can carry whatever the page has read, so the general sees it before it is opened.
 * @param {string} url
 */
function offerLink(url) {
  const dialog = find("#leave", document, HTMLDialogElement);
  const { href, host } = new URL(url);
  find("h2", dialog).textContent = host ? `Open ${host}?` : "Write this mail?";
  find("p", dialog).textContent = href;
  find(".primary", dialog).onclick = () => window.open(href, "_blank", "noopener");
  dialog.showModal();
}

/**
 * What takes the focus or opens a window, which a page may ask for only while the general uses it.
 * @param {FromFrame} message
 */
function follow(message) {
  if (message.type === "pick") {
    const [{ left, top, bottom }, { x, y }] = [message.box, stageCorner()];
    const box = { left: +left + x, top: +top + y, bottom: +bottom + y };
    openNote(newItem(vetted(message.topic), ""), box);
  } else if (
    message.type === "link" &&
    /^(https?|mailto):/.test(message.url) &&
    URL.canParse(message.url)
  ) {
    offerLink(message.url);
  } else if (message.type === "key") {
    // Send is the general's word, so from the page its key only leads to the message box.
    KEYS.get(message.key)?.();
  } else if (message.type === "whiteboard") {
    import("./whiteboard.js").then(({ openBoard }) => openBoard(message.diagram)).catch(toast);
  }
}

addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (target.closest("dialog")) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") send();
  } else if (!event.altKey && !target.closest("textarea, input") && KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)?.();
  } else if (event.key === "Escape" && target.id === "draft") {
    turnTo("page");
    find("#stage iframe").focus();
  }
});
find("#annotate").addEventListener("click", () => KEYS.get("a")?.());
find("#view").addEventListener("click", () => turnTo(dataset.view === "page" ? "panel" : "page"));
if (navigator.platform.startsWith("Mac")) find(".modifier").textContent = "⌘";
addEventListener("beforeunload", (event) => {
  if (link.hasUnsaved) event.preventDefault();
});
document.addEventListener("visibilitychange", draw);
noteEvents.addEventListener("change", draw);
link.addEventListener("change", draw);
setInterval(() => showStatus(link.state), 15_000);
listenToPage(hear);
link.connect();
