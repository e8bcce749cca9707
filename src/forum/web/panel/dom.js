// Building the panel's elements. Text is only ever added as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string | null | undefined | false)} children
 */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/**
 * An element that index.html is known to have.
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} within
 * @param {new () => Kind} [_kind]
 */
export function find(selector, within = document, _kind) {
  return /** @type {Kind} */ (within.querySelector(selector));
}

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Makes `list` show `values`. A child whose value is unchanged stays, with its focus and selection.
 * @template Value
 * @param {Element} list
 * @param {Value[]} values
 * @param {(value: Value) => Element} draw
 */
export function fill(list, values, draw) {
  const old = new Map([...list.children].map((child) => [keys.get(child), child]));
  const children = values.map((value) => {
    const key = JSON.stringify(value);
    const child = old.get(key) ?? draw(value);
    old.delete(key);
    keys.set(child, key);
    return child;
  });
  const kept = new Set(children);
  for (const child of [...list.children]) if (!kept.has(child)) child.remove();
  children.forEach((child, at) => {
    if (list.children[at] !== child) list.insertBefore(child, list.children[at] ?? null);
  });
}

let toastTimer = 0;

/** @param {unknown} what A message, or an error. */
export function toast(what) {
  const element = find("#toast");
  element.textContent = what instanceof Error ? what.message : String(what);
  element.hidePopover();
  element.showPopover();
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => element.hidePopover(), 7000);
}

/** @param {string} timestamp */
export function formatTime(timestamp) {
  const then = new Date(timestamp);
  const isToday = then.toDateString() === new Date().toDateString();
  return then.toLocaleString([], { timeStyle: "short", dateStyle: isToday ? undefined : "medium" });
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
