// The general's comments, each under its lines, from this round and from earlier ones.

/** @import { Thread } from "../protocol.ts" */
import { marks, on, withMarks } from "../frame/bridge.js";
import { fileNamed, linesAt, mark } from "./lines.js";

/** @type {Map<string, {element: Element, drawnFrom: string}>} */
const threads = new Map();

/** @param {string} tag @param {string} className @param {string} [textContent] */
const make = (tag, className, textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });

/** @param {Thread} thread @param {boolean} isAtItsLines */
function draw({ prompt, text, path, line, outdated, isQueued }, isAtItsLines) {
  const [element, header] = [make("div", "thread"), make("header", "")];
  header.append(
    make("b", "", "You"),
    make("span", isQueued ? "badge note" : "badge", isQueued ? "queued" : "sent"),
  );
  if (outdated) header.append(make("span", "badge warn", "outdated"));
  if (!isAtItsLines)
    header.append(make("span", "faint", line && !outdated ? `${path}:${line}` : path));
  element.append(header);
  if (text && (outdated || !isAtItsLines)) element.append(make("pre", "", text));
  element.append(make("p", "words", prompt));
  element.dataset.forumAdded = "";
  element.dataset.forumIgnore = "";
  return element;
}

function showThreads() {
  const all = marks.threads ?? [];
  /** The last comment under each row. @type {Map<Element, Element>} */
  const ends = new Map();
  const noted = [];
  for (const thread of all) {
    const lines = linesAt(thread);
    if (!thread.outdated) noted.push(...lines);
    const last = lines.at(-1);
    const row =
      last?.closest(".pair") ??
      last ??
      fileNamed(thread.path)?.firstElementChild ??
      document.querySelector("#commits, #prompt");
    if (!row) continue;
    const [known, drawnFrom] = [threads.get(thread.uid), JSON.stringify([thread, !!last])];
    const element = known?.drawnFrom === drawnFrom ? known.element : draw(thread, !!last);
    if (known?.element !== element) known?.element.remove();
    threads.set(thread.uid, { element, drawnFrom });
    const end = ends.get(row) ?? row;
    if (end.nextElementSibling !== element) end.after(element);
    ends.set(row, element);
  }
  for (const [uid, { element }] of threads) {
    if (all.every((it) => it.uid !== uid) && threads.delete(uid)) element.remove();
  }
  mark("noted", noted);
}

withMarks(showThreads);
on("reveal", ({ uid }) => {
  const element = threads.get(uid ?? "")?.element;
  element?.closest("details")?.setAttribute("open", "");
  element?.scrollIntoView({ block: "center" });
  element?.animate(
    [{ outline: "3px solid var(--note)" }, { outline: "3px solid transparent" }],
    1500,
  );
});
