// Keeping what the general looks at in its place while the page changes around it.

const root = document.documentElement;

/** The innermost element under the pointer that matches. @param {string} selector */
export const hovered = (selector) =>
  [...document.querySelectorAll(`:is(${selector}):hover`)].at(-1);

/** What is in view, clear of any bar at the top. */
export const elementsInView = () =>
  [3, 4, 5, 6]
    .flatMap(
      (eighths) => document.elementFromPoint(innerWidth / 2, (innerHeight * eighths) / 8) ?? [],
    )
    .filter((element) => !element.matches("html, body"))
    .sort(
      (one, other) =>
        Number(one.clientHeight > innerHeight) - Number(other.clientHeight > innerHeight),
    );

/** @param {Element} element */
const topOf = (element) => element.getBoundingClientRect().top;

/** Scrolls by `distance`, and makes room for that where the page ends. @param {number} distance */
function shift(distance) {
  const room = Number.parseFloat(root.style.paddingTop) || 0;
  const wanted = scrollY + distance - room;
  root.style.paddingTop = `${Math.max(0, -wanted)}px`;
  root.style.minHeight = `${Math.max(0, wanted) + innerHeight}px`;
  scrollTo({ top: Math.max(0, wanted), behavior: "instant" });
}

root.addEventListener("mouseleave", () => {
  root.style.removeProperty("padding-top");
  root.style.removeProperty("min-height");
});

/**
 * @param {() => void} change
 * @param {Element[]} pinned The first of these that stays does not move, whatever that takes.
 */
export function keepSteady(change, pinned = []) {
  const focused = document.hasFocus() ? [...document.querySelectorAll("body :focus")] : [];
  const inView = focused.filter((it) => topOf(it) > 0 && topOf(it) < innerHeight);
  // At the top of the page, what comes in there is to be seen.
  const anchors = [...pinned, ...(scrollY ? [...inView, ...elementsInView()] : [])];
  const tops = anchors.map(topOf);
  change();
  const at = anchors.findIndex((it) => it.isConnected && it.getClientRects().length);
  const distance = at < 0 ? 0 : topOf(anchors[at]) - tops[at];
  if (Math.abs(distance) < 0.5) return;
  if (at < pinned.length) shift(distance);
  else scrollBy({ top: distance, behavior: "instant" });
}
