// The frame's line to the panel.

/** @import { FromFrame, Marks, ToFrame, Topic } from "../protocol.ts" */

/** @param {FromFrame} message */
export function tell(message) {
  parent.postMessage(message, "*");
}

/**
 * @template {ToFrame["type"]} Type
 * @param {Type} type
 * @param {(message: Extract<ToFrame, {type: Type}>) => void} hear
 */
export function on(type, hear) {
  addEventListener("message", ({ source, data }) => {
    if (source === parent && data?.type === type) hear(data);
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
  tell({ type: "pick", topic, box: { left, top, bottom } });
}

/**
 * Whether a key was pressed by itself, outside any field.
 * @param {KeyboardEvent} event
 */
export function isCommand({ ctrlKey, metaKey, altKey, defaultPrevented, target }) {
  const isTyping =
    target instanceof HTMLElement &&
    (target.isContentEditable || target.matches("input, textarea, select"));
  return !(ctrlKey || metaKey || altKey || defaultPrevented || isTyping);
}
