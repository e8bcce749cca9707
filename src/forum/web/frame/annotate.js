// Choosing what to comment on: an element or a selection, by pointer or by keyboard.

import { isShortcut, marks, on, pick, post, withMarks } from "./bridge.js";
import { elementOf } from "./follow.js";
import { moveSelection, nextStop, selectFirstWord } from "./keyboard.js";
import { placeOf } from "./place.js";
import { markOnly, oneLine, selectorOf, targetOf, visibleText } from "./selectors.js";

/** A click on one of these is the page's own, unless Alt is held. */
const CONTROLS = `a[href], button, input, label, select, summary, textarea, audio, video, [onclick],
  [contenteditable], [role=button], [role=tab], [data-forum-ignore]`;

/** @type {Element | null} */
let current = null;

/** @param {Element | null} element */
function setCurrent(element) {
  if (element === current && current?.hasAttribute("data-forum-current") !== false) return;
  current = element;
  markOnly("data-forum-current", [element]);
}

/**
 * A click on a bold word means its paragraph. To mean the word, one selects it.
 * @param {Element} element
 * @returns {Element}
 */
function blockOf(element) {
  const isWords = element.matches("b, i, em, strong, code, span, small, mark") && !element.id;
  const isInline = isWords && getComputedStyle(element).display.startsWith("inline");
  return isInline && element.parentElement ? blockOf(element.parentElement) : element;
}

/** @param {MouseEvent} event */
function candidate({ target, altKey }) {
  if (!(target instanceof Element) || target.matches("html, body, main")) return null;
  if (!altKey && (!marks.annotating || target.closest(CONTROLS))) return null;
  return target.closest("svg .node") ?? target.closest("svg") ?? blockOf(target);
}

/** There a place is its task, and its words change all the time. */
const isOnBoard = () => !!document.querySelector("#page > #tally");

/** @param {Element} element */
function pickElement(element) {
  const about = {
    selector: selectorOf(element),
    text: visibleText(element),
    target: targetOf(element),
    place: isOnBoard() ? undefined : placeOf(element),
  };
  pick({ tag: element.localName, ...about }, element.getBoundingClientRect());
}

/** Says whether there was a selection to comment on. */
function pickSelection() {
  const selection = getSelection();
  const text = oneLine(selection?.toString(), 1500);
  if (!selection || !text) return false;
  const range = selection.getRangeAt(0);
  const node = range.commonAncestorContainer;
  const element = node instanceof Element ? node : node.parentElement;
  if (!element || element.closest("[data-forum-ignore], [contenteditable]")) return false;
  CSS.highlights.set("forum", new Highlight(range.cloneRange()));
  const place = isOnBoard() ? undefined : placeOf(element, text);
  const topic = {
    tag: "text",
    selector: selectorOf(element),
    text,
    target: targetOf(element),
    place,
  };
  pick(topic, range.getBoundingClientRect());
  return true;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (!isShortcut(event) || moveSelection(event)) return;
  const { key } = event;
  if (["j", "k", "Escape"].includes(key)) getSelection()?.removeAllRanges();
  if (key === "j" || key === "k" || (key === "s" && !current)) {
    setCurrent(nextStop(current, key === "k" ? -1 : 1));
    current?.scrollIntoView({ block: "nearest" });
  }
  if (key === "Escape") setCurrent(null);
  if (key === "s" && current) selectFirstWord(current);
  if (key === "c" && !pickSelection() && current) pickElement(current);
}

export function startAnnotating() {
  addEventListener("mousedown", () => post({ type: "drag" }), true);
  addEventListener("mousemove", (event) => {
    // Scrolling under a still pointer fires this too, and must not undo a choice by keyboard.
    if (event.movementX || event.movementY) setCurrent(event.buttons ? null : candidate(event));
  });
  document.documentElement.addEventListener("mouseleave", () => setCurrent(null));
  addEventListener(
    "click",
    (event) => {
      const element = candidate(event);
      if (!event.isTrusted || !event.altKey || !element) return;
      event.preventDefault();
      event.stopPropagation();
      pickElement(element);
    },
    true,
  );
  addEventListener("click", (event) => {
    if (!event.isTrusted || event.defaultPrevented || !marks.annotating) return;
    const isControl = event.target instanceof Element && event.target.closest(CONTROLS);
    const element = candidate(event);
    if (!isControl && !pickSelection() && element) pickElement(element);
  });
  addEventListener("keydown", onKey);
  withMarks(() => setCurrent(marks.annotating && current?.isConnected ? current : null));
  on("reveal", (item) => {
    setCurrent(elementOf(item));
    current?.scrollIntoView({ block: "center" });
  });
}
