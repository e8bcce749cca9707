// What a whiteboard shows: its shapes by their labels, and what each arrow joins.

/**
 * The part of an Excalidraw element that is looked at.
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
 * @property {string | null} [startArrowhead]
 * @property {string | null} [endArrowhead]
 * @property {[number, number][]} [points]
 * @property {number} [angle]
 */

/** An arrow that ends this near to a shape or a lifeline means it. */
const REACH = 24;

/** @type {Record<string, string>} */
const NOUNS = { rectangle: "box", freedraw: "freehand stroke" };

/** @param {Shape} shape */
export const centreOf = ({ x, y, width, height }) => [x + width / 2, y + height / 2];

/** The first and the last point of an arrow or a line. @param {Shape} shape */
export const tipsOf = ({ x, y, points = [[0, 0]] }) =>
  [points[0], points[points.length - 1]].map(([across, down]) => [x + across, y + down]);

/** How far a point is from a shape, which is 0 inside. @param {number[]} point @param {Shape} shape */
function distance([across, down], { x, y, width, height }) {
  return Math.hypot(
    Math.max(x - across, 0, across - x - width),
    Math.max(y - down, 0, down - y - height),
  );
}

export class Drawing {
  /** @param {Shape[]} elements */
  constructor(elements) {
    const live = elements.filter(({ isDeleted }) => !isDeleted);
    /** @type {Map<string, string>} */
    this.labels = new Map();
    for (const { id, containerId, originalText } of live) {
      if (originalText)
        this.labels.set(containerId ?? id, originalText.replace(/\s+/g, " ").trim());
    }
    const shapes = live.filter((it) => !it.containerId);
    this.shapes = new Map(shapes.map((it) => [it.id, it]));
    this.boxes = shapes.filter((it) => !it.points && it.type !== "text");
    /** The upright lines of a sequence diagram, each with the participant that it hangs from. */
    this.lifelines = shapes.flatMap((line) => {
      const [top] = tipsOf(line).sort((a, b) => a[1] - b[1]);
      const isUpright = line.type === "line" && line.width < 2 && line.height > 2 * REACH;
      const box = isUpright && this.boxes.find((it) => this.label(it) && distance(top, it) < REACH);
      return box ? { line, box } : [];
    });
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

  /** @param {number[]} point */
  participantAt(point) {
    return this.lifelines.find(({ line }) => distance(point, line) < REACH)?.box;
  }

  /** Excalidraw binds an arrow only at a shape's edge, so one that ends in its middle is not bound. @param {number[]} point */
  shapeAt(point) {
    const near = this.boxes.filter((it) => distance(point, it) < REACH);
    return near.sort((a, b) => a.width * a.height - b.width * b.height)[0];
  }

  /** What an arrow or a line runs from, and to. @param {Shape} shape */
  joins(shape) {
    if (!/^(arrow|line)$/.test(shape.type) || this.lifelines.some(({ line }) => line === shape))
      return [];
    const bindings = [shape.startBinding, shape.endBinding];
    const ends = tipsOf(shape).map(
      (tip, at) =>
        this.participantAt(tip) ??
        this.shapes.get(bindings[at]?.elementId ?? "") ??
        this.shapeAt(tip),
    );
    // A line inside one shape, as in a class, joins nothing.
    if (shape.type === "line" && ends[0] === ends[1]) return [];
    return shape.startArrowhead && !shape.endArrowhead ? ends.reverse() : ends;
  }

  /** @param {Shape} shape */
  ends(shape) {
    const [from, to] = this.joins(shape).map((end) => end && this.noun(end));
    return `${from ? ` from ${from}` : ""}${to ? ` to ${to}` : ""}`;
  }

  /** @param {Shape} shape */
  name(shape) {
    return this.noun(shape) + this.ends(shape);
  }

  /** The arrows between lifelines, from the top down. */
  messages() {
    const isMessage = (/** @type {Shape} */ it) =>
      it.type === "arrow" && tipsOf(it).some((tip) => this.participantAt(tip));
    return [...this.shapes.values()].filter(isMessage).sort((a, b) => a.y - b.y);
  }

  /** Where a new shape is, unless its ends say that. @param {Shape} shape */
  position(shape) {
    const messages = this.messages();
    const at = messages.indexOf(shape);
    if (at >= 0) return at ? `, after ${this.noun(messages[at - 1])}` : ", as the first message";
    const [nearest] = [...this.shapes.values()]
      .filter((other) => other !== shape && other.type !== "arrow" && this.label(other))
      .sort((a, b) => distance(centreOf(shape), a) - distance(centreOf(shape), b));
    return nearest && !this.ends(shape) ? ` near ${this.noun(nearest)}` : "";
  }
}
