// Stepping through a page, and selecting words in it, with no pointer.

/** Each is one stop, whatever is in it. */
const WHOLES = "tr, pre, img, figure, svg, label, summary";

/** The element that a comment on this text is about. @param {Element} element @returns {Element} */
function blockAround(element) {
  const parent = element.parentElement;
  const isInline = /^(inline|contents)/.test(getComputedStyle(element).display);
  return isInline && parent && parent !== document.body ? blockAround(parent) : element;
}

function stops() {
  const walker = document.createTreeWalker(
    document.body,
    NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT,
  );
  /** @type {Set<Element>} */
  const found = new Set();
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const isContent = node instanceof Element ? node.matches("img, svg") : node.textContent?.trim();
    const element = node instanceof Element ? node : node.parentElement;
    if (!isContent || !element?.checkVisibility()) continue;
    found.add(element.closest("figure") ?? element.closest(WHOLES) ?? blockAround(element));
  }
  return [...found];
}

/**
 * The stop beside `current`, or with none the first in view.
 * @param {Element | null} current
 * @param {1 | -1} way
 */
export function nextStop(current, way) {
  const all = stops();
  const at = current ? all.indexOf(current) : -1;
  return (
    (at < 0 ? all.find((stop) => stop.getBoundingClientRect().top >= 0) : all[at + way]) ?? current
  );
}

/** @param {Element} element */
export function selectFirstWord(element) {
  getSelection()?.collapse(element, 0);
  getSelection()?.modify("extend", "forward", "word");
}

/**
 * An arrow key moves a selection by a word, and with Shift its end. Says whether it has.
 * @param {KeyboardEvent} event
 */
export function moveSelection(event) {
  const selection = getSelection();
  const way = { ArrowRight: "forward", ArrowLeft: "backward" }[event.key];
  if (!way || !selection || selection.isCollapsed) return false;
  if (event.shiftKey) {
    selection.modify("extend", way, "word");
  } else {
    if (way === "forward") selection.collapseToEnd();
    else selection.collapseToStart();
    // Over the word and back, which leaves the space out.
    selection.modify("move", way, "word");
    if (way === "forward") selection.modify("move", "backward", "word");
    selection.modify("extend", "forward", "word");
  }
  event.preventDefault();
  return true;
}
