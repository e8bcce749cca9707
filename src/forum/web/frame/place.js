// Knowing an element by its content, so that it is found again wherever a new version has put it.

/** @import { Place } from "../protocol.ts" */
import { hashOf, likeness } from "../text.js";
import { oneLine, selectorOf } from "./selectors.js";

const LEAST_LIKENESS = 0.5;

/** @param {Element | null | undefined} element */
const textOf = (element) =>
  oneLine(element?.textContent?.trimStart().slice(0, 2000) || element?.getAttribute("src"), 300);

/** @param {Element} element */
const hashOfText = (element) => hashOf((element.textContent ?? "").replace(/\s/g, ""));

/**
 * The nearest text on one side.
 * @param {Element} element
 * @param {"previousElementSibling" | "nextElementSibling"} side
 * @returns {string}
 */
function neighbour(element, side) {
  const parent = element.parentElement;
  if (element[side] || !parent || parent === document.body) return textOf(element[side]);
  return neighbour(parent, side);
}

/** @param {string} tag */
const allOf = (tag) => [...document.body.getElementsByTagName(tag)];

/**
 * @param {Element} element
 * @returns {Place}
 */
export function roughPlaceOf(element) {
  return {
    tag: element.localName,
    id: element.getAttribute("id") ?? undefined,
    label: element.ariaLabel ?? undefined,
    text: textOf(element),
    before: neighbour(element, "previousElementSibling"),
    after: neighbour(element, "nextElementSibling"),
    selector: selectorOf(element),
  };
}

/**
 * @param {Element} element
 * @param {string} [quote]
 * @returns {Place}
 */
export function placeOf(element, quote) {
  const place = roughPlaceOf(element);
  const isTwin = (/** @type {Element} */ other) =>
    other !== element && other.ariaLabel === element.ariaLabel && textOf(other) === place.text;
  return { ...place, quote, hash: hashOfText(element), hasTwin: allOf(place.tag).some(isTwin) };
}

/** @param {Place} place @param {Element} element */
function holdsQuote({ quote }, element) {
  const squeezed = (/** @type {string | null} */ text) =>
    (text ?? "").replace(/\s|…$/g, "").toLowerCase();
  return squeezed(element.textContent).includes(squeezed(quote ?? ""));
}

/** How well `element` fits, or 0 if it is something else. @param {Place} place @param {Element} element */
function fit(place, element) {
  const [text, label] = [textOf(element), element.ariaLabel ?? undefined];
  if (label && place.label && label !== place.label) return 0;
  const isLabelled = !!label && label === place.label;
  const like = likeness(text, place.text);
  const hasQuote = !!place.quote && holdsQuote(place, element);
  if (like < LEAST_LIKENESS && !isLabelled && !hasQuote) return 0;
  const sides = [
    neighbour(element, "previousElementSibling") === place.before,
    neighbour(element, "nextElementSibling") === place.after,
  ];
  const isSure = !place.hasTwin && (text === place.text || isLabelled);
  // The neighbour of one that has gone moves into its place, and may read much like it.
  const isNeighbour = text !== place.text && [place.before, place.after].includes(text);
  if (!isSure && (isNeighbour || !(sides.includes(true) || (hasQuote && !place.hasTwin)))) return 0;
  const signs = [text === place.text, isLabelled, hasQuote, sides[0]].filter(Boolean).length;
  return 2 * signs + like + Number(sides[1]) + Number(selectorOf(element) === place.selector) / 2;
}

/** @param {unknown} known It may be no place at all. */
export function locate(known) {
  const place = /** @type {Place | undefined} */ (known);
  if (typeof place?.tag !== "string") return null;
  if (place.tag === "body") return document.body;
  /** @type {Element | null} */
  let best = place.id ? document.getElementById(place.id) : null;
  if (best) return best;
  let bestFit = 0;
  for (const element of allOf(place.tag)) {
    const own = fit(place, element);
    if (own > bestFit) [best, bestFit] = [element, own];
  }
  return best;
}

/** Whether `element` still says what it did. @param {Place} place @param {Element} element */
export const isUnchanged = (place, element) =>
  place.quote
    ? holdsQuote(place, element)
    : textOf(element) === place.text && (!place.hash || place.hash === hashOfText(element));
