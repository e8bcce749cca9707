// What the page in the frame may ask of the panel. None of it is trusted.

/** @import { FromFrame, Item, Topic } from "../protocol.ts" */
import { closeEmptyComment, moveComment, openComment, openItem } from "./comment.js";
import { connection } from "./connection.js";
import { noteDiagrams } from "./diagrams.js";
import { find, toast } from "./dom.js";
import { showLayout } from "./faults.js";
import { iframeRect, linkedPage } from "./iframe.js";
import { attach, awaitDrop } from "./images.js";
import { bytesOf, checkSize, newItem } from "./items.js";
import { peekAt } from "./queue.js";

/** So that a script in a loop cannot bury the general's own comments. */
const MAX_FROM_PAGE = 500;
const MAX_TARGET_BYTES = 8 << 10;
const MAX_PLACE_BYTES = 256 << 10;
/** Short enough for the server to leave it whole. */
const MAX_SLOT = 330;

/** Where the focus is while the general uses the page. A double click's first click opens a box. */
const ON_PAGE = "iframe, #note textarea:placeholder-shown";

const USER_ACTIONS = ["pick", "link", "key", "files", "whiteboard"];

/** User activation expires during a slow drag, whose end may still open one comment box. */
let isDragging = false;

/**
 * The fields of a topic that the page may choose.
 * @param {Topic} topic
 * @returns {Topic}
 */
function sanitized({ tag, selector, text, target, slot, place }) {
  const words = (/** @type {unknown} */ value) =>
    value ? String(value).slice(0, 2000) : undefined;
  // Left out if it is too large, as the server would refuse the general's words along with it.
  const json = JSON.stringify(target ?? null, null, 2);
  const placeJson = JSON.stringify(place ?? null);
  return {
    tag: /^[a-z0-9-]{1,40}$/i.test(tag ?? "") ? String(tag) : "feedback",
    page: linkedPage(),
    selector: words(selector),
    text: words(text),
    target:
      bytesOf(json) > MAX_TARGET_BYTES
        ? { omitted: "over 8 KiB" }
        : (JSON.parse(json) ?? undefined),
    slot: words(slot)?.slice(0, MAX_SLOT),
    place: JSON.parse(bytesOf(placeJson) > MAX_PLACE_BYTES ? "null" : placeJson) ?? undefined,
  };
}

/** Whether the general is using the page. */
const isInUse = () =>
  !!document.activeElement?.matches(ON_PAGE) && navigator.userActivation.isActive;

/** What only one of vx's own pages may ask. Says whether it was that. @param {FromFrame} message */
export function handleOwnPageMessage(message) {
  if (message.type === "order") {
    if (connection.state?.own?.gives_orders) connection.order(message.uid, message.order);
  } else if (message.type === "look") {
    connection.changeLook(message.look);
  } else if (message.type === "read") {
    connection.edit({ op: "read", path: message.path, version: message.version });
  } else if (message.type === "review") {
    window.open(`reviews/${encodeURIComponent(message.task)}`, "_blank", "noopener");
  } else {
    return false;
  }
  return true;
}

/** @param {FromFrame & {type: "moved"}} message */
function move({ uid, selector, outdated }) {
  const place = {
    selector: selector ? String(selector).slice(0, 900) : undefined,
    outdated: !!outdated,
  };
  const differs = (/** @type {Item | null | undefined} */ item) =>
    item?.uid === uid && (item.selector !== place.selector || !!item.outdated !== place.outdated);
  if (differs(openItem())) moveComment(place);
  if (connection.state?.queue.some(differs)) connection.edit({ op: "move", uid, ...place });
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
    const item = newItem(sanitized(message.topic), prompt, [], "page");
    connection.edit({ op: "put", item });
    if (isInUse() && !openItem()) peekAt(item);
  } else if (message.type === "withdraw") {
    const item = fromPage.find(({ slot }) => slot === String(message.slot).slice(0, MAX_SLOT));
    if (item) connection.edit({ op: "remove", uid: item.uid });
  } else if (message.type === "moved") {
    move(message);
  } else if (message.type === "diagrams") {
    noteDiagrams(message.diagrams);
  } else if (message.type === "dragging-files") {
    awaitDrop();
  } else if (message.type === "send") {
    // The layout faults are in the page's words too, but it is the general who sends them.
    const uids = fromPage.filter(({ slot }) => slot !== "layout").map(({ uid }) => uid);
    connection.edit({ op: "send", uids, by: "page", end: false });
  } else if (message.type === "layout") {
    showLayout(message.layout);
  } else if (message.type === "drag") {
    isDragging = navigator.userActivation.isActive;
    closeEmptyComment();
  } else if (USER_ACTIONS.includes(message.type) && document.activeElement?.matches(ON_PAGE)) {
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
  } else if (message.type === "files") {
    attach([...message.files].filter((file) => file instanceof File));
    toast("An image has come from the page. It goes with what you send, unless you remove it.");
  } else if (message.type === "whiteboard") {
    import("./whiteboard.js").then(({ openBoard }) => openBoard(Number(message.at))).catch(toast);
  }
}
