// Describing an element by its selector, text and target, and finding it again.

/**
 * A selector for the element alone: from its nearest ancestor with an id, or else from the body.
 * @param {Element} element
 * @returns {string}
 */
export function selectorOf(element) {
  const { id, localName, parentElement: parent } = element;
  if (typeof id === "string" && id && document.getElementById(id) === element) {
    return `#${CSS.escape(id)}`;
  }
  if (!parent || element === document.body) return localName;
  const alike = [...parent.children].filter((sibling) => sibling.localName === localName);
  const place = alike.length > 1 ? `:nth-of-type(${alike.indexOf(element) + 1})` : "";
  return `${selectorOf(parent)} > ${CSS.escape(localName)}${place}`;
}

/** @param {string | undefined} selector It may come from a page's script, and be invalid. */
export function lookUp(selector) {
  try {
    return selector ? document.querySelector(selector) : null;
  } catch {
    return null;
  }
}

/** @param {string | null | undefined} text @param {number} limit */
export function oneLine(text, limit) {
  const line = (text ?? "").replace(/\s+/g, " ").trim();
  return line.length > limit ? `${line.slice(0, limit)}…` : line;
}

/** @param {Element} element */
export function visibleText(element) {
  // biome-ignore lint/performance/useDomNodeTextContent: it is the words as seen that are wanted
  const shown = element instanceof HTMLElement ? element.innerText : element.textContent;
  return oneLine(shown || element.getAttribute("alt") || element.ariaLabel, 300);
}

/**
 * The `data-forum-target` that applies to an element: JSON, or else a plain name.
 * @param {Element} element
 */
export function targetOf(element) {
  const target = element.closest("[data-forum-target]")?.getAttribute("data-forum-target");
  try {
    return target ? JSON.parse(target) : undefined;
  } catch {
    return target;
  }
}

/**
 * A field is known by its form and its name, and a choice by its value too. So what was filled in
 * never moves to another question.
 * @param {Element} field
 */
export function fieldSelector(field) {
  const name = field.getAttribute("name");
  if (!name || field.id) return null;
  const attribute = (/** @type {string} */ key, /** @type {string | null | undefined} */ value) =>
    value ? `[${key}="${CSS.escape(value)}"]` : "";
  const form = field.closest("form");
  const scope =
    attribute("id", form?.getAttribute("id")) ||
    attribute("aria-label", form?.getAttribute("aria-label"));
  const choice = field.matches("[type=radio], [type=checkbox]")
    ? field.getAttribute("value")
    : null;
  return `${scope && `form${scope} `}${field.localName}${attribute("name", name)}${attribute("value", choice)}`;
}

/** @param {string} attribute @param {(Element | null | undefined)[]} elements */
export function markOnly(attribute, elements) {
  for (const old of document.querySelectorAll(`[${attribute}]`)) old.removeAttribute(attribute);
  for (const element of elements) element?.setAttribute(attribute, "");
}
