// What outlasts a reload of the page: its scroll position, and what was filled in or unfolded.

/** @import { Memory } from "../protocol.ts" */
import { post } from "./bridge.js";
import { lookUp, selectorOf } from "./selectors.js";

/** @param {Element} element */
function propertyOf(element) {
  if (element.matches("details")) return "open";
  if (element.matches("[type=radio], [type=checkbox]")) return "checked";
  return element.matches("textarea, select, input:not([type=file], [type=password])")
    ? "value"
    : null;
}

/**
 * A choice is known by its name and value, so that a tick never moves to another option.
 * @param {Element} element
 */
function keyOf(element) {
  const name = element.getAttribute("name");
  const form = element.closest("form");
  if (!name || !form) return selectorOf(element);
  const value = propertyOf(element) === "checked" && element.getAttribute("value");
  const option = value ? `[value="${CSS.escape(value)}"]` : "";
  return `${selectorOf(form)} [name="${CSS.escape(name)}"]${option}`;
}

/** @param {Memory | null} last It may be of another page, if a link was followed. */
export function restoreState(last) {
  const path = location.pathname;
  const memory = last?.path === path ? last : null;
  const fields = { ...memory?.fields };
  for (const [key, value] of Object.entries(fields)) {
    const element = lookUp(key);
    const property = element && propertyOf(element);
    if (property) Reflect.set(element, property, value);
  }
  if (memory) scrollTo({ left: memory.scroll[0], top: memory.scroll[1], behavior: "instant" });

  // Only once the panel has given this frame the focus, so that none is taken from the panel.
  const refocus = () =>
    /** @type {HTMLElement | null} */ (lookUp(memory?.focus))?.focus({ preventScroll: true });
  addEventListener("focus", refocus, { once: true });

  let focus = memory?.focus;
  const report = () =>
    post({ type: "memory", memory: { path, scroll: [scrollX, scrollY], fields, focus } });
  const noteFocus = () => {
    const field = document.activeElement;
    focus = field && propertyOf(field) === "value" ? keyOf(field) : undefined;
    report();
  };
  /** @param {Event} event */
  const note = ({ target }) => {
    if (!(target instanceof Element)) return;
    const isRadio = target.matches("[type=radio]");
    for (const element of isRadio ? document.querySelectorAll("[type=radio]") : [target]) {
      const property = propertyOf(element);
      if (property) fields[keyOf(element)] = Reflect.get(element, property);
    }
    report();
  };
  addEventListener("scroll", report, { passive: true });
  addEventListener("click", noteFocus);
  addEventListener("focusin", noteFocus);
  addEventListener("input", note, true);
  addEventListener("toggle", note, true);
}
