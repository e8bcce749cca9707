// Messages between the frame and the panel.

/** @import { FromFrame, Marks, ToFrame, Topic } from "../protocol.ts" */

let posted = 0;
/** The count of the last answer that was posted, and of the last message that the marks take in. */
let [answered, heard] = [0, 0];

/** @param {FromFrame} message */
export function post(message) {
  parent.postMessage({ ...message, count: ++posted }, "*");
  if (message.type === "queue") answered = posted;
}

/** Whether the marks are older than what the general has just answered. */
export const marksLag = () => heard < answered;

/**
 * @template {ToFrame["type"]} Type
 * @param {Type} type
 * @param {(message: Extract<ToFrame, {type: Type}>) => void} handler
 */
export function on(type, handler) {
  addEventListener("message", ({ source, data }) => {
    if (source === parent && data?.type === type) handler(data);
  });
}

/** @type {Marks} */
export let marks = { annotating: false, picked: null, queued: [] };

on("marks", (message) => {
  ({ marks, heard } = message);
});

const patches = new EventTarget();

export const announcePatch = () => patches.dispatchEvent(new Event("patch"));

/**
 * Calls `draw` now, and whenever the page has been patched.
 * @param {() => void} draw
 */
export function withPage(draw) {
  patches.addEventListener("patch", draw);
  draw();
}

/**
 * The same, and whenever the marks change.
 * @param {() => void} draw
 */
export function withMarks(draw) {
  on("marks", draw);
  withPage(draw);
}

/**
 * Asks the panel for a comment on `topic`.
 * @param {Topic} topic
 * @param {{left: number, top: number, bottom: number}} box
 */
export function pick(topic, { left, top, bottom }) {
  post({ type: "pick", topic, box: { left, top, bottom } });
}

/**
 * Whether a key was pressed by itself, outside any field.
 * @param {KeyboardEvent} event
 */
export function isShortcut({ ctrlKey, metaKey, altKey, defaultPrevented, target }) {
  const isTyping =
    target instanceof HTMLElement &&
    (target.isContentEditable || target.matches("input, textarea, select"));
  return !(ctrlKey || metaKey || altKey || defaultPrevented || isTyping);
}
