// What the panel and the frame both do with text.

/** @param {string} text */
const wordsOf = (text) => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));

/**
 * The share of their words that two texts have in common.
 * @param {string} one
 * @param {string} other
 */
export function likeness(one, other) {
  if (one === other) return 1;
  const [first, second] = [wordsOf(one), wordsOf(other)];
  const shared = [...first].filter((word) => second.has(word)).length;
  return (2 * shared) / (first.size + second.size || 1);
}

/**
 * Gives a field another text, and leaves its caret with the words that it was at.
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {string} text
 */
export function rewrite(field, text) {
  const old = field.value;
  if (old === text) return;
  if (field.selectionStart === null) {
    field.value = text;
    return;
  }
  const shorter = Math.min(old.length, text.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === text[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === text.at(-1 - end)) end++;
  field.setRangeText(text.slice(start, text.length - end), start, old.length - end, "preserve");
}

/** A short name for a text, which need only tell it from a few others. @param {string} text */
export function hashOf(text) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) >>> 0;
  return hash.toString(36);
}

/** @param {Uint8Array} bytes */
const hex = (bytes) => [...bytes].map((it) => it.toString(16).padStart(2, "0")).join("");

export const newUid = () => hex(crypto.getRandomValues(new Uint8Array(6)));

/** A uid that is the same for the same text. @param {string} text */
export async function uidOf(text) {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return hex(new Uint8Array(hash, 0, 6));
}
