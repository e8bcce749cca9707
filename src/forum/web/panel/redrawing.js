// What changed on a whiteboard, in words that a model can act on without seeing the picture.

import { counted } from "./dom.js";

/**
 * The part of an Excalidraw element that is compared.
 * @typedef {object} Shape
 * @property {string} id
 * @property {string} type
 * @property {number} x
 * @property {number} y
 * @property {number} width
 * @property {number} height
 * @property {string} strokeColor
 * @property {string} strokeStyle
 * @property {string} backgroundColor
 * @property {boolean} [isDeleted]
 * @property {string} [originalText]
 * @property {string | null} [containerId]
 * @property {{elementId: string} | null} [startBinding]
 * @property {{elementId: string} | null} [endBinding]
 */

/** A shift of fewer pixels is taken for an accident. */
const MIN_MOVE = 8;

/** @type {Record<string, string>} */
const NOUNS = { rectangle: "box", freedraw: "freehand stroke" };

class Drawing {
  /** @param {Shape[]} elements */
  constructor(elements) {
    const live = elements.filter(({ isDeleted }) => !isDeleted);
    this.labels = new Map(live.map((it) => [it.containerId ?? it.id, ""]));
    for (const { id, containerId, originalText } of live) {
      if (originalText)
        this.labels.set(containerId ?? id, originalText.replace(/\s+/g, " ").trim());
    }
    this.shapes = new Map(live.filter((it) => !it.containerId).map((it) => [it.id, it]));
  }

  /** @param {Shape} shape */
  label({ id }) {
    return this.labels.get(id) ?? "";
  }

  /** @param {Shape} shape */
  noun(shape) {
    const label = this.label(shape);
    return `${NOUNS[shape.type] ?? shape.type}${label && ` "${label}"`}`;
  }

  /** @param {Shape} arrow */
  ends({ startBinding, endBinding }) {
    const [from, to] = [startBinding, endBinding].map((binding) => {
      const shape = this.shapes.get(binding?.elementId ?? "");
      return shape && this.noun(shape);
    });
    return `${from ? ` from ${from}` : ""}${to ? ` to ${to}` : ""}`;
  }

  /** @param {Shape} shape */
  name(shape) {
    return this.noun(shape) + this.ends(shape);
  }

  /** @param {Shape} shape */
  position(shape) {
    const distance = (/** @type {Shape} */ other) =>
      Math.hypot(
        other.x + other.width / 2 - shape.x - shape.width / 2,
        other.y + other.height / 2 - shape.y - shape.height / 2,
      );
    const [nearest] = [...this.shapes.values()]
      .filter((other) => other !== shape && other.type !== "arrow" && this.label(other))
      .sort((a, b) => distance(a) - distance(b));
    return nearest && !this.ends(shape) ? ` near ${this.noun(nearest)}` : "";
  }
}

/** @param {Drawing} before @param {Shape} old @param {Drawing} after @param {Shape} shape */
function* describeChanges(before, old, after, shape) {
  const name = before.name(old);
  if (before.label(old) !== after.label(shape))
    yield `Relabelled ${name} as "${after.label(shape)}"`;
  const joins = (/** @type {Shape} */ { startBinding, endBinding }) =>
    [startBinding?.elementId, endBinding?.elementId].join();
  if (joins(old) !== joins(shape)) {
    yield `Reconnected ${name}: it now runs${after.ends(shape) || " between nothing"}`;
  }
  // An arrow follows what it joins, and a box grows with its label.
  if (!after.ends(shape) && before.label(old) === after.label(shape)) {
    const [across, down] = [shape.x - old.x, shape.y - old.y];
    const ways = [
      Math.abs(down) > MIN_MOVE && (down > 0 ? "down" : "up"),
      Math.abs(across) > MIN_MOVE && (across > 0 ? "right" : "left"),
    ].filter(Boolean);
    const growth = Math.hypot(shape.width - old.width, shape.height - old.height);
    if (growth > MIN_MOVE) yield `Resized ${name}`;
    else if (ways.length) yield `Moved ${name} ${ways.join(" and ")}`;
  }
  const styles = /** @type {const} */ (["strokeColor", "backgroundColor", "strokeStyle"]);
  const restyled = styles.filter((style) => old[style] !== shape[style]);
  if (restyled.length) {
    yield `Restyled ${name}: ${restyled.map((style) => `${style} ${shape[style]}`).join(", ")}`;
  }
}

/** @param {Shape[]} original @param {Shape[]} redrawn */
export function describeRedrawing(original, redrawn) {
  const [before, after] = [new Drawing(original), new Drawing(redrawn)];
  const lines = [];
  for (const old of before.shapes.values()) {
    const shape = after.shapes.get(old.id);
    lines.push(
      ...(shape ? describeChanges(before, old, after, shape) : [`Removed ${before.name(old)}`]),
    );
  }
  for (const shape of after.shapes.values()) {
    if (!before.shapes.has(shape.id))
      lines.push(`Added ${after.name(shape)}${after.position(shape)}`);
  }
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const line of lines) times.set(line, (times.get(line) ?? 0) + 1);
  return [...times].map(([line, count]) =>
    count > 1 ? `${line} (${counted(count, "time")})` : line,
  );
}
