// What outlasts a new version of the page: what is in view, the caret, and what was filled in or unfolded.

/** @import { Memory } from "../protocol.ts" */
import { rewrite } from "../text.js";
import { post } from "./bridge.js";
import { locate, roughPlaceOf } from "./place.js";
import { fieldSelector, lookUp, selectorOf } from "./selectors.js";
import { elementsInView } from "./steady.js";

const CHOICES = "[type=radio], [type=checkbox]";
const FIELDS = "textarea, select, input:not([type=file], [type=password])";

/** @type {Memory} */
let memory = { path: location.pathname, scroll: [0, 0], fields: {} };

/** @param {Element | null} element */
const textField = (element) =>
  element instanceof HTMLTextAreaElement ||
  (element instanceof HTMLInputElement && !element.matches(CHOICES))
    ? element
    : null;

/** @param {Element} element */
function stateOf(element) {
  if (element instanceof HTMLDetailsElement) return element.open;
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((it) => it.value);
  return textField(element)?.value ?? Reflect.get(element, "checked");
}

/** @param {Element} element @param {Memory["fields"][string]} state */
export function setState(element, state) {
  const field = textField(element);
  if (field) rewrite(field, String(state));
  else if (element instanceof HTMLSelectElement) {
    for (const option of element.options) option.selected = [state].flat().includes(option.value);
  } else Reflect.set(element, element.matches("details") ? "open" : "checked", state);
}

/** @param {Element} element */
function keyOf(element) {
  const byName = fieldSelector(element);
  return byName && document.querySelectorAll(byName).length === 1 ? byName : selectorOf(element);
}

/** @param {string} [kinds] Those to restore. */
export function restoreFields(kinds = `details, ${FIELDS}`) {
  for (const [key, state] of Object.entries(memory.fields)) {
    const element = lookUp(key);
    if (element?.matches(kinds)) setState(element, state);
  }
}

/** A patch keeps all else by itself. But a choice that is new and ticked would untick the general's. */
export const restoreChoices = () => restoreFields("[type=radio][name][value]");

/** @param {Memory | null} last */
export function restoreState(last) {
  if (last?.path !== memory.path) return;
  memory = last;
  restoreFields();
  if (memory.caret) textField(lookUp(memory.focus))?.setSelectionRange(...memory.caret);
  const [[left, top], anchor] = [memory.scroll, locate(memory.anchor?.[0])];
  scrollTo({ left, top, behavior: "instant" });
  if (!anchor || !top) return;
  // Parts that were out of view get their true height only once they are drawn.
  const align = () => {
    scrollBy({
      top: anchor.getBoundingClientRect().top - (last.anchor?.[1] ?? 0),
      behavior: "instant",
    });
  };
  align();
  requestAnimationFrame(() => requestAnimationFrame(align));
}

/** @param {Partial<Memory>} change */
function report(change) {
  memory = { ...memory, ...change };
  post({ type: "memory", memory });
}

function noteScroll() {
  const [anchor] = elementsInView();
  report({
    scroll: [scrollX, scrollY],
    anchor: anchor && [roughPlaceOf(anchor), anchor.getBoundingClientRect().top],
  });
}

function noteCaret() {
  const focused = document.activeElement;
  const { selectionStart: start, selectionEnd: end } = textField(focused) ?? {};
  const caret =
    typeof start === "number" ? /** @type {[number, number]} */ ([start, end]) : undefined;
  report({ focus: focused?.matches(FIELDS) ? keyOf(focused) : undefined, caret });
}

/** @param {Event} event */
function noteField({ target }) {
  if (!(target instanceof Element && target.matches(`details, ${FIELDS}`))) return;
  const isRival = (/** @type {Element} */ other) =>
    ["name", "form"].every((key) => Reflect.get(other, key) === Reflect.get(target, key));
  const changed = target.matches("[type=radio]")
    ? [...document.querySelectorAll("[type=radio]")].filter(isRival)
    : [target];
  for (const element of changed) memory.fields[keyOf(element)] = stateOf(element);
  noteCaret();
}

export function startRemembering() {
  // Only once the panel has given this frame the focus, so that none is taken from the panel.
  const refocus = () =>
    /** @type {HTMLElement | null} */ (lookUp(memory.focus))?.focus({ preventScroll: true });
  addEventListener("focus", refocus, { once: true });
  addEventListener("scroll", noteScroll, { passive: true });
  for (const type of ["click", "focusin", "keyup"]) addEventListener(type, noteCaret);
  for (const type of ["input", "toggle"]) addEventListener(type, noteField, true);
}
