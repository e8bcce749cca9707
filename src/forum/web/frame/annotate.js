// Choosing what to comment on: an element or a selection, by pointer or by keyboard.

import { isShortcut, marks, on, pick, post, withMarks } from "./bridge.js";
import { lookUp, oneLine, selectorOf, targetOf, visibleText } from "./selectors.js";

/** A click on one of these is the page's own, unless Alt is held. */
const CONTROLS = `a[href], button, input, label, select, summary, textarea, audio, video, [onclick],
  [contenteditable], [role=button], [role=tab], [data-forum-ignore]`;
const KEYBOARD_STOPS =
  "h1, h2, h3, h4, h5, h6, p, li, dt, dd, tr, pre, img, figure, legend, blockquote";

/** @type {Element | null} */
let current = null;

/** @param {string} attribute @param {(Element | null)[]} elements */
function markOnly(attribute, elements) {
  for (const old of document.querySelectorAll(`[${attribute}]`)) old.removeAttribute(attribute);
  for (const element of elements) element?.setAttribute(attribute, "");
}

/** @param {Element | null} element */
function setCurrent(element) {
  if (element === current) return;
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

/** @param {Element} element */
function pickElement(element) {
  const about = {
    selector: selectorOf(element),
    text: visibleText(element),
    target: targetOf(element),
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
  const topic = { tag: "text", selector: selectorOf(element), text, target: targetOf(element) };
  pick(topic, range.getBoundingClientRect());
  return true;
}

/** @param {1 | -1} way */
function step(way) {
  const stops = [...document.querySelectorAll(KEYBOARD_STOPS)].filter(
    (stop) => stop.checkVisibility() && !stop.parentElement?.closest("figure, li:not(:has(li))"),
  );
  const at = current ? stops.indexOf(current) : -1;
  const inView = stops.find((stop) => stop.getBoundingClientRect().top >= 0);
  setCurrent((at < 0 ? inView : stops[at + way]) ?? current);
  current?.scrollIntoView({ block: "nearest" });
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
  addEventListener("keydown", (event) => {
    if (!isShortcut(event)) return;
    if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
    if (event.key === "Escape") setCurrent(null);
    if (event.key === "c" && !pickSelection() && current) pickElement(current);
  });
  withMarks(() => {
    const { picked, queued, annotating } = marks;
    if (!annotating) setCurrent(null);
    if (picked?.tag !== "text") CSS.highlights.delete("forum");
    markOnly("data-forum-picked", picked?.tag === "text" ? [] : [lookUp(picked?.selector)]);
    const comments = queued.filter(({ slot }) => !slot);
    markOnly(
      "data-forum-noted",
      comments.map(({ selector }) => lookUp(selector)),
    );
  });
  on("reveal", ({ selector }) => {
    setCurrent(lookUp(selector));
    current?.scrollIntoView({ block: "center" });
  });
}
