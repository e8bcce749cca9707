// What changed on a whiteboard, in words that a model can act on without seeing the picture.

/** @import { Shape } from "./drawing.js" */
import { counted } from "./dom.js";
import { centreOf, Drawing, tipsOf } from "./drawing.js";

/** A shift of fewer pixels is taken for an accident. */
const MIN_MOVE = 8;

/** "down and right", or nothing. @param {number[]} from @param {number[]} to */
function wayFrom([x, y], [toX, toY]) {
  const ways = [
    Math.abs(toY - y) > MIN_MOVE && (toY > y ? "down" : "up"),
    Math.abs(toX - x) > MIN_MOVE && (toX > x ? "right" : "left"),
  ];
  return ways.filter(Boolean).join(" and ");
}

/** @param {Shape} shape */
const headsOf = ({ startArrowhead, endArrowhead }) =>
  ["no head", "one head", "two heads"][[startArrowhead, endArrowhead].filter(Boolean).length];

/** @param {Drawing} before @param {Shape} old @param {Drawing} after @param {Shape} shape */
function* describeEnds(before, old, after, shape) {
  const [name, was, is] = [before.name(old), before.joins(old), after.joins(shape)];
  const own = (/** @type {Shape} */ it) =>
    JSON.stringify([
      tipsOf(it),
      it.startBinding?.elementId,
      it.endBinding?.elementId,
      !it.startArrowhead,
    ]);
  // One that nobody has touched has not changed, though a box has been moved over its end.
  if (own(old) !== own(shape) && [0, 1].some((at) => was[at]?.id !== is[at]?.id)) {
    const isReversed = [0, 1].every((at) => was[at]?.id === is[1 - at]?.id);
    const ends = after.ends(shape);
    yield `${isReversed ? "Reversed" : "Reconnected"} ${name}: it now ${ends ? `runs${ends}` : "joins nothing"}`;
  }
  if (headsOf(old) !== headsOf(shape)) yield `Gave ${name} ${headsOf(shape)}`;
}

/** @param {Drawing} before @param {Shape} old @param {Drawing} after @param {Shape} shape */
function* describeChanges(before, old, after, shape) {
  const [name, isRelabelled] = [before.name(old), before.label(old) !== after.label(shape)];
  if (isRelabelled) yield `Relabelled ${name} as "${after.label(shape)}"`;
  if (old.type !== shape.type) yield `Turned ${name} into ${after.noun(shape)}`;
  yield* describeEnds(before, old, after, shape);
  // An arrow follows what it joins.
  if (!after.ends(shape) && !before.ends(old)) {
    const hasGrown = Math.hypot(shape.width - old.width, shape.height - old.height) > MIN_MOVE;
    // A box grows with its label, from its corner or its centre.
    const way =
      wayFrom([old.x, old.y], [shape.x, shape.y]) && wayFrom(centreOf(old), centreOf(shape));
    if (hasGrown && !isRelabelled) yield `Resized ${name}`;
    else if (way) yield `Moved ${name} ${way}`;
  }
  if (Math.abs((shape.angle ?? 0) - (old.angle ?? 0)) > 0.1) yield `Rotated ${name}`;
  const styles = /** @type {const} */ (["strokeColor", "backgroundColor", "strokeStyle"]);
  const restyled = styles.filter((style) => old[style] !== shape[style]);
  if (restyled.length) {
    yield `Restyled ${name}: ${restyled.map((style) => `${style} ${shape[style]}`).join(", ")}`;
  }
}

/** @param {Drawing} before @param {Drawing} after */
function* describeOrder(before, after) {
  const [was, is] = [before.messages(), after.messages()];
  const shared = (/** @type {Shape[]} */ own, /** @type {Shape[]} */ other) =>
    own
      .map(({ id }) => id)
      .filter((id) => other.some((it) => it.id === id))
      .join();
  if (shared(was, is) !== shared(is, was)) {
    yield `Reordered the messages, which now go: ${is.map((it) => `"${after.label(it)}"`).join(", ")}`;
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
  lines.push(...describeOrder(before, after));
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const line of lines) times.set(line, (times.get(line) ?? 0) + 1);
  return [...times].map(([line, count]) =>
    count > 1 ? `${line} (${counted(count, "time")})` : line,
  );
}
