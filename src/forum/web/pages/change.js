// Comments on the lines of a change: a click on a number, a drag or Shift over several, a selection of
// code, or the keyboard. And its files: unfolding them, and ticking them as read.

/** @import { Side } from "./lines.js" */
import { isShortcut, marks, on, pick, post, withPage } from "../frame/bridge.js";
import { targetOf } from "../frame/selectors.js";
import "./ages.js";
import { lineAt, linesAt, mark, numberOf } from "./lines.js";
import "./orders.js";
import { changeLook, look } from "./parts.js";
import "./threads.js";

const MAX_QUOTED_LINES = 40;
/** What the bars at the top of the window cover. */
const COVERED = 90;

/** Where the chosen range began, and where it has got to. */
let [anchor, head] = /** @type {(Element | null)[]} */ ([null, null]);
let isDragging = false;
/** A click follows each drag, on whatever holds both of its ends. */
let hasDragged = false;

/** The lines under `root` that are in one column with `line`. @param {ParentNode} root @param {Element | null} line */
function column(root, line) {
  const other = line?.matches(".pair > :first-child") ? ":last-child" : ":first-child";
  return [...root.querySelectorAll(`.line:not(.pair > ${other})`)];
}

function chosen() {
  const file = anchor?.closest(".file");
  if (!file || !anchor?.isConnected || !head?.isConnected) return [];
  const lines = column(file, anchor);
  const [from, to] = [lines.indexOf(anchor), lines.indexOf(head)].sort((a, b) => a - b);
  return lines.slice(Math.max(from, 0), to + 1);
}

/** The line of the anchor's column that is nearest to the height `y`. @param {number} y */
function lineNear(y) {
  const lines = column(anchor?.closest(".file") ?? document, anchor);
  let [low, high] = [0, lines.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lines[middle].getBoundingClientRect().bottom < y) low = middle + 1;
    else high = middle;
  }
  return lines[low] ?? null;
}

/** A range stays within its file and its column. @param {Element | null} line @param {boolean} extend */
function choose(line, extend) {
  const isInFile =
    extend && line && anchor?.isConnected && line.closest(".file") === anchor.closest(".file");
  const box = line?.getBoundingClientRect();
  head = isInFile && box && line.matches(".pair > *") ? lineNear(box.top + 1) : line;
  if (!isInFile) anchor = line;
  mark("chosen", chosen());
}

/**
 * @param {Element} file
 * @param {Side} side
 * @param {{line?: number, end_line?: number}} lines
 */
function topicOf(file, side, lines) {
  const { files, ...version } = JSON.parse(
    document.querySelector("#change")?.getAttribute("data-sides") ?? "",
  )[side];
  return { tag: "review", target: { ...targetOf(file), ...lines, ...version }, place: { files } };
}

function comment() {
  const range = chosen();
  const file = range[0]?.closest(".file");
  if (!file) return;
  // A range is given in the new file's numbers, unless its only change is a removal.
  const isOn = (/** @type {Side} */ side) => range.every((line) => numberOf(line, side));
  const side = isOn("old") && !isOn("new") ? "old" : "new";
  const own = range.filter((line) => numberOf(line, side));
  const numbers = own.map((it) => numberOf(it, side));
  const quoted = own
    .slice(0, MAX_QUOTED_LINES)
    .flatMap(({ textContent }, at) =>
      numbers[at] > numbers[at - 1] + 1 ? ["⋯", textContent] : textContent,
    );
  const [first, last] = [range[0], range[range.length - 1]].map((it) => it.getBoundingClientRect());
  pick(
    {
      ...topicOf(file, side, { line: numbers[0], end_line: numbers.at(-1) }),
      text: quoted.join("\n"),
    },
    { left: first.left + 80, top: first.top, bottom: last.bottom },
  );
}

/** Chooses the lines of the selection, and says whether it has any. @param {number} [y] Of an end that is on none. */
function chooseSelected(y) {
  const { anchorNode = null, focusNode = null } = getSelection() ?? {};
  const [first, last] = [lineAt(anchorNode), lineAt(focusNode)];
  if (!first && !last) return false;
  choose(first ?? last, false);
  const isInFile = last?.closest(".file") === anchor?.closest(".file");
  choose(isInFile ? last : lineNear(y ?? last?.getBoundingClientRect().top ?? 0), true);
  return true;
}

addEventListener("mousedown", (event) => {
  hasDragged = false;
  if (event.button || !(event.target instanceof Element && event.target.matches(".line > i")))
    return;
  event.preventDefault();
  focus();
  getSelection()?.removeAllRanges();
  isDragging = true;
  choose(lineAt(event.target), event.shiftKey);
});
addEventListener("mousemove", ({ target, clientY }) => {
  const isInFile = lineAt(target)?.closest(".file") === anchor?.closest(".file");
  if (isDragging) choose(isInFile ? lineAt(target) : lineNear(clientY), true);
});
addEventListener("mouseup", ({ target, clientY }) => {
  const isOnCode = lineAt(target) || getSelection()?.isCollapsed === false;
  const isOwn = target instanceof Element && target.closest("button, .thread");
  hasDragged = isDragging || (marks.annotating && !!isOnCode && !isOwn && chooseSelected(clientY));
  isDragging = false;
  if (hasDragged) comment();
});

addEventListener(
  "click",
  (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const file = target.closest("details.file");
    const path = file && targetOf(file).path;
    const { unfold, read } = target.dataset;
    if (hasDragged && event.detail) {
      event.stopPropagation();
    } else if (
      file &&
      (target.matches("[data-comment]") || (marks.annotating && target.matches(".omitted")))
    ) {
      pick(topicOf(file, "new", {}), target.getBoundingClientRect());
    } else if (unfold) {
      const [first, last] = unfold.split(",").map(Number);
      changeLook({ unfolded: [...(look.unfolded ?? []), [path, first, last]] });
    } else if (read) {
      post({ type: "read", path, version: target.ariaChecked === "true" ? null : read });
    } else {
      return;
    }
    event.preventDefault();
  },
  true,
);

// A generated file's lines are drawn only for whoever opens it.
addEventListener(
  "toggle",
  ({ target: file }) => {
    if (file instanceof HTMLDetailsElement && file.open && file.querySelector("[data-lazy]")) {
      changeLook({ opened: [...(look.opened ?? []), targetOf(file).path] });
    }
  },
  true,
);

/** @param {1 | -1} way @param {boolean} extend */
function step(way, extend) {
  getSelection()?.removeAllRanges();
  const shown = column(document, head).filter((line) => line.closest(".file[open]"));
  const at = head ? shown.indexOf(head) : -1;
  const isInView = (/** @type {Element} */ it) => it.getBoundingClientRect().bottom > COVERED;
  const block = at < 0 && [...document.querySelectorAll(".file[open] .block")].find(isInView);
  choose((block ? column(block, null).find(isInView) : shown[at + way]) ?? head, extend);
  head?.scrollIntoView({ block: "nearest" });
}

// Here J and K step through lines, and with Shift they take in more.
addEventListener(
  "keydown",
  (event) => {
    const key = event.key.toLowerCase();
    if (!isShortcut(event) || !document.querySelector(".line")) return;
    if (key === "j" || key === "k") {
      step(key === "j" ? 1 : -1, event.shiftKey);
    } else if (key === "c") {
      if (getSelection()?.isCollapsed === false) chooseSelected();
      if (!head?.matches(".chosen")) return;
      comment();
    } else {
      return;
    }
    event.preventDefault();
  },
  true,
);

/** @type {string | undefined} */
let picked;
on("marks", () => {
  if (isDragging || picked === marks.picked?.uid) return;
  picked = marks.picked?.uid;
  mark("chosen", linesAt(Object(marks.picked?.target)));
});

function measureBar() {
  const height = document.querySelector("#bar")?.clientHeight ?? 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
}
withPage(measureBar);
addEventListener("resize", measureBar);
