// Choosing what to comment on: an element or a selection, by pointer or by keyboard.

import { isCommand, marks, on, pick, tell, withMarks } from "./bridge.js";
import { lookUp, selectorOf, targetOf, tidy, wordsOf } from "./places.js";

/** A click on one of these is the page's own, unless Alt is held. */
const CONTROLS = `a[href], button, input, label, select, summary, textarea, audio, video, [onclick],
  [contenteditable], [role=button], [role=tab], [data-forum-ignore]`;
const STOPS = "h1, h2, h3, h4, h5, h6, p, li, dt, dd, tr, pre, img, figure, legend, blockquote";

/** @type {Element | null} */
let current = null;

/** @param {string} attribute @param {(Element | null)[]} elements */
function flag(attribute, elements) {
  for (const old of document.querySelectorAll(`[${attribute}]`)) old.removeAttribute(attribute);
  for (const element of elements) element?.setAttribute(attribute, "");
}

/** @param {Element | null} element */
function point(element) {
  if (element === current) return;
  current = element;
  flag("data-forum-current", [element]);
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
    text: wordsOf(element),
    target: targetOf(element),
  };
  pick({ tag: element.localName, ...about }, element.getBoundingClientRect());
}

/** Says whether there was a selection to comment on. */
function pickSelection() {
  const selection = getSelection();
  const text = tidy(selection?.toString(), 1500);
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
  const stops = [...document.querySelectorAll(STOPS)].filter(
    (stop) => stop.checkVisibility() && !stop.parentElement?.closest("figure, li:not(:has(li))"),
  );
  const at = current ? stops.indexOf(current) : -1;
  const inView = stops.find((stop) => stop.getBoundingClientRect().top >= 0);
  point((at < 0 ? inView : stops[at + way]) ?? current);
  current?.scrollIntoView({ block: "nearest" });
}

export function startAnnotating() {
  addEventListener("mousedown", () => tell({ type: "drag" }), true);
  addEventListener("mousemove", (event) => {
    // Scrolling under a resting pointer must not take the place that the keyboard has reached.
    if (event.movementX || event.movementY) point(event.buttons ? null : candidate(event));
  });
  document.documentElement.addEventListener("mouseleave", () => point(null));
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
    if (!isCommand(event)) return;
    if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
    if (event.key === "Escape") point(null);
    if (event.key === "c" && !pickSelection() && current) pickElement(current);
  });
  withMarks(() => {
    const { picked, queued, annotating } = marks;
    if (!annotating) point(null);
    if (picked?.tag !== "text") CSS.highlights.delete("forum");
    flag("data-forum-picked", picked?.tag === "text" ? [] : [lookUp(picked?.selector)]);
    const comments = queued.filter(({ slot }) => !slot);
    flag(
      "data-forum-noted",
      comments.map(({ selector }) => lookUp(selector)),
    );
  });
  on("reveal", ({ selector }) => {
    point(lookUp(selector));
    current?.scrollIntoView({ block: "center" });
  });
}
