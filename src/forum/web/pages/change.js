// Comments on the lines of a diff: a click on a number, a drag or Shift over several, a selection
// of code, or the keyboard.

import { isShortcut, marks, pick, withMarks } from "../frame/bridge.js";
import { targetOf } from "../frame/selectors.js";
import "./ages.js";

/** @typedef {"old" | "new"} Side */

const lines = [...document.querySelectorAll(".line")];
/** Where the chosen range began, and where it has got to. */
let [anchor, head] = /** @type {(Element | null)[]} */ ([null, null]);
let isDragging = false;

/** @param {Element} line @param {Side} side */
const numberOf = (line, side) => Number(line.firstElementChild?.getAttribute(`data-${side}`));

/** @param {EventTarget | null} node */
const lineAt = (node) =>
  (node instanceof Text ? node.parentElement : node instanceof Element ? node : null)?.closest(
    ".line",
  ) ?? null;

function chosen() {
  if (!anchor || !head) return [];
  const [from, to] = [lines.indexOf(anchor), lines.indexOf(head)].sort((a, b) => a - b);
  return lines.slice(from, to + 1);
}

/** @param {string} name @param {Element[]} marked */
function mark(name, marked) {
  for (const line of document.querySelectorAll(`.line.${name}`)) line.classList.remove(name);
  for (const line of marked) line.classList.add(name);
}

/** A range stays within its file. @param {Element | null} line @param {boolean} extend */
function choose(line, extend) {
  const isSameFile = line?.closest(".file") === anchor?.closest(".file");
  if (!extend || !isSameFile) anchor = line;
  head = line;
  mark("chosen", chosen());
}

/** @param {Selection} selection @param {Element | null} near For an end that is on no line. */
function chooseSelected({ anchorNode, focusNode }, near) {
  choose(lineAt(anchorNode) ?? near, false);
  choose(lineAt(focusNode) ?? near, true);
}

function comment() {
  const range = chosen();
  if (!range.length) return;
  // A range is given in the new file's numbers, unless its only change is a removal.
  const isOn = (/** @type {Side} */ side) => range.every((line) => numberOf(line, side));
  const side = isOn("old") && !isOn("new") ? "old" : "new";
  const own = range.filter((line) => numberOf(line, side));
  const [line, end_line] = [own[0], own[own.length - 1]].map((it) => numberOf(it, side));
  const text = own
    .slice(0, 40)
    .map(({ textContent }) => textContent)
    .join("\n");
  const target = { ...targetOf(own[0]), line, end_line, side };
  const [first, last] = [range[0], range[range.length - 1]].map((it) => it.getBoundingClientRect());
  pick(
    { tag: "review", text, target },
    { left: first.left + 80, top: first.top, bottom: last.bottom },
  );
}

/** @param {unknown} target */
function linesOf(target) {
  const { path, line, end_line: end, side } = Object(target);
  const file = [...document.querySelectorAll(".file")].find((it) => targetOf(it).path === path);
  const all = file && line ? [...file.querySelectorAll(".line")] : [];
  return all.filter((it) => numberOf(it, side) >= line && numberOf(it, side) <= end);
}

addEventListener("mousedown", (event) => {
  if (event.button || !(event.target instanceof Element && event.target.matches(".line > i")))
    return;
  event.preventDefault();
  focus();
  getSelection()?.removeAllRanges();
  isDragging = true;
  choose(lineAt(event.target), event.shiftKey);
});
addEventListener("mouseover", ({ target }) => {
  const line = lineAt(target);
  if (isDragging && line?.closest(".file") === anchor?.closest(".file")) choose(line, true);
});
addEventListener("mouseup", ({ target }) => {
  if (!isDragging) {
    const selection = getSelection();
    if (!marks.annotating || !selection || !lineAt(target)) return;
    chooseSelected(selection, lineAt(target));
  }
  isDragging = false;
  comment();
});

// Here J and K step through lines, and with Shift they take in more.
addEventListener(
  "keydown",
  (event) => {
    const key = event.key.toLowerCase();
    if (!isShortcut(event) || !lines.length) return;
    if (key === "j" || key === "k") {
      getSelection()?.removeAllRanges();
      const shown = lines.filter((line) => line.closest(".file[open]"));
      const at = head ? shown.indexOf(head) : -1;
      const inView = () => {
        const blocks = [...document.querySelectorAll(".file[open] .block")];
        const block = blocks.find((it) => it.getBoundingClientRect().bottom > 60);
        return [...(block?.children ?? [])].find((it) => it.getBoundingClientRect().bottom > 60);
      };
      choose((at < 0 ? inView() : shown[at + (key === "j" ? 1 : -1)]) ?? head, event.shiftKey);
      head?.scrollIntoView({ block: "nearest" });
    } else if (key === "c") {
      const selection = getSelection();
      if (selection && !selection.isCollapsed) {
        chooseSelected(selection, lineAt(selection.anchorNode) ?? lineAt(selection.focusNode));
      }
      if (!head?.matches(".chosen")) return;
      comment();
    } else {
      return;
    }
    event.preventDefault();
  },
  true,
);

withMarks(() => {
  mark(
    "noted",
    marks.queued.flatMap(({ target }) => linesOf(target)),
  );
  if (!isDragging) mark("chosen", linesOf(marks.picked?.target));
});
