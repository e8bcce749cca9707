// Finding what looks broken: overflow, clipped text, and text over text.
//
// It looks at the boxes of the lines of text, since those are what a reader misses. What is plainly
// intended is ignored: a scrolling area, an ellipsis, a sticky header, text for screen readers.

/** @import { Fault } from "../protocol.ts" */
/** @typedef {{left: number, right: number, top: number, bottom: number}} Rect */
/** @typedef {Rect & {element: Element, node: Node}} Line */
import { post, withPage } from "./bridge.js";
import { oneLine, selectorOf } from "./selectors.js";

const TOLERANCE = 2;
const MAX_TEXT_NODES = 3000;
const SETTLE_MS = 250;

/** @param {Node} node */
const quoted = (node) => `“${oneLine(node.textContent, 40)}”`;

/** @param {Element} element */
const isShown = (element) =>
  element.checkVisibility({
    opacityProperty: true,
    visibilityProperty: true,
    contentVisibilityAuto: true,
  });

/** How far `line` reaches out of `box`, sideways and up or down. @param {Rect} line @param {Rect} box */
function excess(line, box) {
  // A line's box is taller than its letters.
  const leading = (line.bottom - line.top) / 4;
  return {
    x: Math.max(box.left - line.left, line.right - box.right),
    y: Math.max(box.top - line.top, line.bottom - box.bottom) - leading,
  };
}

/** @param {CSSStyleDeclaration} style */
const hasEdges = (style) =>
  !/^(inline|contents)$/.test(style.display) &&
  (style.backgroundColor !== "rgba(0, 0, 0, 0)" ||
    [style.backgroundImage, style.boxShadow].some((it) => it !== "none") ||
    [style.borderRightWidth, style.borderBottomWidth].some((it) => Number.parseFloat(it) > 0));

/** The box around text that is turned says little of where the text is. @param {CSSStyleDeclaration} style */
const isTurned = ({ rotate, transform }) =>
  rotate !== "none" || Math.abs(new DOMMatrix(transform).b) > 0.01;

/** @param {string} overflow */
const hides = (overflow) => /hidden|clip/.test(overflow);

class LayoutCheck {
  /** @type {Map<string, Fault>} */
  faults = new Map();
  /** @type {Line[]} */
  lines = [];
  width = document.documentElement.clientWidth;
  /** The one whose `overflow` counts for the window. */
  root =
    getComputedStyle(document.documentElement).overflow === "visible"
      ? document.body
      : document.documentElement;
  rootStyle = getComputedStyle(this.root);
  /** A bar that is fixed to the top of the window. */
  header = document.elementsFromPoint(this.width / 2, TOLERANCE).find((element) => {
    const style = getComputedStyle(element);
    return style.position === "fixed" && hasEdges(style) && element.clientHeight < innerHeight / 2;
  });

  /** @param {Fault["kind"]} kind @param {Element} element @param {string} detail */
  report(kind, element, detail) {
    const selector = selectorOf(element);
    if (!this.faults.has(kind + selector))
      this.faults.set(kind + selector, { kind, selector, detail });
  }

  /** The outermost things that make the page scroll sideways. @param {Element} parent */
  findWide(parent) {
    for (const element of parent.children) {
      const style = getComputedStyle(element);
      if (style.position === "fixed" || (!isShown(element) && style.display !== "contents"))
        continue;
      const beyond = Math.round(element.getBoundingClientRect().right + scrollX - this.width);
      if (beyond > TOLERANCE) {
        this.report(
          "overflow",
          element,
          `<${element.localName}> reaches ${beyond} px past the window`,
        );
      } else if (style.overflowX === "visible") {
        this.findWide(element);
      }
    }
  }

  /** Follows a line of text up through the boxes around it. @param {Line} line */
  checkLine(line) {
    let isInFlow = true;
    let isScrollable = false;
    for (
      let box = /** @type {Element | null} */ (line.element);
      box && box !== this.root;
      box = box.parentElement
    ) {
      const style = getComputedStyle(box);
      if (isTurned(style)) return;
      const rect = box.getBoundingClientRect();
      const clips = style.overflowX !== "visible" || style.overflowY !== "visible";
      if (clips && (rect.width <= TOLERANCE || rect.height <= TOLERANCE)) return;
      if (clips && (isInFlow || style.position !== "static")) {
        const out = excess(line, rect);
        const isIntended = style.textOverflow === "ellipsis" || style.webkitLineClamp !== "none";
        const isCut = (/** @type {string} */ overflow, /** @type {number} */ by) =>
          hides(overflow) && by > TOLERANCE;
        if (
          !isIntended &&
          !isScrollable &&
          (isCut(style.overflowX, out.x) || isCut(style.overflowY, out.y))
        ) {
          this.report("clipped", box, `${quoted(line.node)} is cut off`);
        }
        isScrollable ||= /auto|scroll/.test(style.overflowX + style.overflowY);
        line.left = Math.max(line.left, rect.left);
        line.right = Math.min(line.right, rect.right);
        line.top = Math.max(line.top, rect.top);
        line.bottom = Math.min(line.bottom, rect.bottom);
        if (line.right <= line.left || line.bottom <= line.top) return;
      } else if (
        isInFlow &&
        box !== document.body &&
        hasEdges(style) &&
        Math.max(...Object.values(excess(line, rect))) > TOLERANCE
      ) {
        this.report("overflow", box, `${quoted(line.node)} spills out of its box`);
      }
      if (/fixed|sticky/.test(style.position)) return;
      isInFlow = style.position !== "absolute" && (isInFlow || style.position !== "static");
    }
    if (!isScrollable) this.checkAgainstWindow(line, isInFlow);
    this.lines.push(line);
  }

  /** @param {Line} line @param {boolean} isInFlow */
  checkAgainstWindow({ left, right, top, bottom, element, node }, isInFlow) {
    const isBeyond = (/** @type {number} */ edge) => edge + scrollX > this.width + TOLERANCE;
    const middle = scrollY + (top + bottom) / 2;
    const { overflowX, overflowY } = this.rootStyle;
    // Text that is put wholly outside is there for screen readers.
    if (left + scrollX < -TOLERANCE && (right + scrollX > 0 || (isInFlow && left > -this.width))) {
      this.report("clipped", element, `${quoted(node)} lies off the left edge`);
    } else if (
      (hides(overflowX) && isBeyond(right)) ||
      (hides(overflowY) && middle > innerHeight)
    ) {
      this.report("clipped", this.root, `${quoted(node)} is cut off, as the page does not scroll`);
    } else if (isBeyond(right) && !isBeyond(element.getBoundingClientRect().right)) {
      this.report("overflow", element, `${quoted(node)} runs past the window`);
    } else if (this.header && middle > 0 && middle < this.header.getBoundingClientRect().bottom) {
      this.report("overlap", element, `${quoted(node)} lies under the fixed header`);
    }
  }

  readLines() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    for (let count = 0; count < MAX_TEXT_NODES && walker.nextNode(); ) {
      const node = walker.currentNode;
      const element = node.parentElement;
      if (!element || !node.textContent?.trim() || !isShown(element)) continue;
      if (element.closest(".forum-diagram svg, textarea, select")) continue;
      count++;
      range.selectNodeContents(node);
      for (const { left, right, top, bottom } of range.getClientRects()) {
        if (right - left > TOLERANCE) this.checkLine({ left, right, top, bottom, element, node });
      }
    }
  }

  findOverlaps() {
    const lines = this.lines.sort((a, b) => a.top - b.top);
    lines.forEach((upper, at) => {
      for (let next = at + 1; next < lines.length && lines[next].top < upper.bottom; next++) {
        const lower = lines[next];
        const across = Math.min(upper.right, lower.right) - Math.max(upper.left, lower.left);
        const down = Math.min(upper.bottom, lower.bottom) - lower.top;
        const height = Math.min(upper.bottom - upper.top, lower.bottom - lower.top);
        // A line with an ellipsis has two boxes: all of it, and what is left.
        const isSame = upper.node === lower.node && upper.top === lower.top;
        if (!isSame && across > 2 * TOLERANCE && down > 0.45 * height) {
          const other = upper.node === lower.node ? "its own next line" : quoted(lower.node);
          this.report("overlap", upper.element, `${quoted(upper.node)} lies over ${other}`);
        }
      }
    });
  }
}

function checkLayout() {
  const page = new LayoutCheck();
  if (!page.width) return;
  if (document.documentElement.scrollWidth > page.width + TOLERANCE) page.findWide(document.body);
  page.readLines();
  page.findOverlaps();
  post({ type: "layout", layout: { width: page.width, faults: [...page.faults.values()] } });
}

/** @param {boolean} followsChanges */
export function watchLayout(followsChanges) {
  let timer = 0;
  const soon = () => {
    clearTimeout(timer);
    timer = window.setTimeout(checkLayout, SETTLE_MS);
  };
  addEventListener("resize", soon);
  document.fonts.ready.then(soon);
  if (!followsChanges) return;
  new ResizeObserver(soon).observe(document.documentElement);
  withPage(soon);
  // As when a tab of the page is chosen.
  for (const type of ["click", "change", "toggle", "transitionend", "hashchange"])
    addEventListener(type, soon, true);
}
