// What the page in the frame may ask of the panel. None of it is trusted.

/** @import { FromFrame, Topic } from "../protocol.ts" */
import { openComment } from "./comment.js";
import { connection } from "./connection.js";
import { find, toast } from "./dom.js";
import { showLayout } from "./faults.js";
import { iframeRect, linkedPage } from "./iframe.js";
import { bytesOf, checkSize, newItem } from "./items.js";

/** So that a script in a loop cannot bury the general's own comments. */
const MAX_FROM_PAGE = 500;
const MAX_TARGET_BYTES = 8 << 10;

/** Where the focus is while the general uses the page. A double click's first click opens a box. */
const ON_PAGE = "iframe, #note textarea:placeholder-shown";

/** User activation expires during a slow drag, whose end may still open one comment box. */
let isDragging = false;

/**
 * The fields of a topic that the page may choose.
 * @param {Topic} topic
 * @returns {Topic}
 */
function sanitized({ tag, selector, text, target, slot }) {
  const words = (/** @type {unknown} */ value) =>
    value ? String(value).slice(0, 2000) : undefined;
  // Left out if it is too large, as the server would refuse the general's words along with it.
  const json = JSON.stringify(target ?? null, null, 2);
  return {
    tag: /^[a-z0-9-]{1,40}$/i.test(tag ?? "") ? String(tag) : "feedback",
    page: linkedPage(),
    selector: words(selector),
    text: words(text),
    target:
      bytesOf(json) > MAX_TARGET_BYTES
        ? { omitted: "over 8 KiB" }
        : (JSON.parse(json) ?? undefined),
    slot: words(slot),
  };
}

/**
 * @param {FromFrame} message
 * @param {(key: string) => void} press Acts on one of the panel's keys.
 */
export function handlePageMessage(message, press) {
  const fromPage = connection.state?.queue.filter(({ from }) => from === "page") ?? [];
  if (message.type === "queue") {
    const prompt = String(message.prompt);
    if (fromPage.length >= MAX_FROM_PAGE || !prompt.trim() || !checkSize(prompt)) return;
    connection.edit({ op: "put", item: newItem(sanitized(message.topic), prompt, [], "page") });
  } else if (message.type === "send") {
    // The layout faults are in the page's words too, but it is the general who sends them.
    const uids = fromPage.filter(({ slot }) => slot !== "layout").map(({ uid }) => uid);
    connection.edit({ op: "send", uids, by: "page", end: false });
  } else if (message.type === "layout") {
    showLayout(message.layout);
  } else if (message.type === "drag") {
    isDragging = navigator.userActivation.isActive;
  } else if (document.activeElement?.matches(ON_PAGE)) {
    const endsDrag = isDragging && message.type === "pick";
    isDragging = false;
    if (endsDrag || navigator.userActivation.isActive) handleUserAction(message, press);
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
 * @param {(key: string) => void} press
 */
function handleUserAction(message, press) {
  if (message.type === "pick") {
    const [{ left, top, bottom }, { x, y }] = [message.box, iframeRect()];
    const box = { left: +left + x, top: +top + y, bottom: +bottom + y };
    openComment(newItem(sanitized(message.topic), ""), box);
  } else if (
    message.type === "link" &&
    /^(https?|mailto):/.test(message.url) &&
    URL.canParse(message.url)
  ) {
    offerLink(message.url);
  } else if (message.type === "key") {
    // Only the general may send, so from the page the Send key only focuses the message box.
    press(message.key);
  } else if (message.type === "whiteboard") {
    import("./whiteboard.js").then(({ openBoard }) => openBoard(message.diagram)).catch(toast);
  }
}
