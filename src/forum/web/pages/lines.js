// Finding the lines of a change in the page.

/** @import { Lines } from "../protocol.ts" */
/** @typedef {"old" | "new"} Side */
import { targetOf } from "../frame/selectors.js";

/** @param {Element} line @param {Side} side */
export const numberOf = (line, side) =>
  Number(line.firstElementChild?.getAttribute(`data-${side}`));

/** @param {EventTarget | null} node */
export const lineAt = (node) =>
  (node instanceof Text ? node.parentElement : node instanceof Element ? node : null)?.closest(
    ".line",
  ) ?? null;

/** @param {string} path */
export const fileNamed = (path) =>
  [...document.querySelectorAll("details.file")].find((it) =>
    [targetOf(it).path, targetOf(it).old_path].includes(path),
  );

/** @param {Partial<Lines>} place */
export function linesAt({ path = "", side = "new", line, end_line: end }) {
  const all = line ? [...(fileNamed(path)?.querySelectorAll(".line") ?? [])] : [];
  return all.filter(
    (it) => numberOf(it, side) >= Number(line) && numberOf(it, side) <= Number(end),
  );
}

/** @param {string} name @param {Element[]} marked */
export function mark(name, marked) {
  for (const line of document.querySelectorAll(`.line.${name}`)) line.classList.remove(name);
  for (const line of marked) line.classList.add(name);
}
