// Messages between the frame and the panel.

/** @import { FromFrame, Marks, ToFrame, Topic } from "../protocol.ts" */

/** @param {FromFrame} message */
export function post(message) {
  parent.postMessage(message, "*");
}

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
  marks = message.marks;
});

/**
 * Calls `draw` now, and whenever the marks change.
 * @param {() => void} draw
 */
export function withMarks(draw) {
  on("marks", draw);
  draw();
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
