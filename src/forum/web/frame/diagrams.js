// Mermaid diagrams. They are drawn and converted here, in the sandbox, since their source is the
// agent's. A page with none loads nothing of the pack.

import { on, post } from "./bridge.js";

/** A diagram that would have to shrink further scrolls. */
const SMALLEST_SCALE = 0.75;
/** `<Task, Error>` in a label, but no arrow, and no markup that Mermaid takes. */
const ANGLED =
  /(?<!<)<(?!(?:br|[biu]|em|strong|su[bp]|code|small)\s*\/?>)([\p{L}_&#(](?:(?!--|==)[^<>"|\n])*)(?<![-=])>/gu;

const packUrl = new URL("../pack/diagram.js", import.meta.url).href;
const dark = matchMedia("(prefers-color-scheme: dark)");

let hasPack = false;
/** The source that each figure shows. @type {WeakMap<Element, string>} */
let drawn = new WeakMap();
let drawing = Promise.resolve();

const figures = () => [...document.querySelectorAll(".forum-diagram")];

/** @param {Element} figure */
const sourceOf = (figure) => figure.getAttribute("data-source") ?? "";

/** Mermaid would take a generic type for a tag, and drop it. @param {string} source @returns {string} */
function escaped(source) {
  const once = source.replace(ANGLED, "#lt;$1#gt;");
  return once === source ? source : escaped(once);
}

/** @param {string} tag @param {...(Node | string)} children */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** Whether the page is dark behind `element`, judged by its text colour. @param {Element} element */
function isOnDark(element) {
  const [red, green, blue] = (getComputedStyle(element).color.match(/[\d.]+/g) ?? []).map(Number);
  return red + green + blue > 3 * 128;
}

/** Puts an empty figure in the place of each diagram's source. @param {ParentNode} root */
export function prepareDiagrams(root) {
  for (const block of root.querySelectorAll(".mermaid, code.language-mermaid")) {
    const outer = block.matches("pre > code") ? (block.parentElement ?? block) : block;
    for (const lineBreak of block.querySelectorAll("br")) lineBreak.replaceWith("<br>");
    const text = (block.textContent ?? "").replace(/^\s*\n/, "").trimEnd();
    const figure = Object.assign(make("figure"), { className: "forum-diagram" });
    figure.dataset.source = text.replaceAll(new RegExp(`^${text.match(/^[ \t]*/)}`, "gm"), "");
    if (outer.id) figure.id = outer.id;
    outer.replaceWith(figure);
  }
}

/** @param {Element} figure @param {string} label */
function boardButton(figure, label) {
  const button = make("button", label);
  button.addEventListener("click", () =>
    post({ type: "whiteboard", at: figures().indexOf(figure) }),
  );
  return button;
}

/** @param {Element} figure @param {...(Node | string)} why */
const showSource = (figure, ...why) =>
  figure.replaceChildren(make("pre", sourceOf(figure)), make("figcaption", ...why));

/** @param {Element} figure */
async function draw(figure) {
  drawn.set(figure, sourceOf(figure));
  if (!hasPack) {
    return showSource(
      figure,
      "Run ",
      make("code", "vx forum setup"),
      " once to see this diagram drawn, and to redraw it.",
    );
  }
  try {
    const picture = make("div");
    picture.innerHTML = await (await import(packUrl)).draw(
      escaped(sourceOf(figure)),
      isOnDark(figure),
    );
    const svg = picture.querySelector("svg");
    svg?.style.setProperty("min-width", `${svg.viewBox.baseVal.width * SMALLEST_SCALE}px`);
    figure.replaceChildren(picture, make("figcaption", boardButton(figure, "Open as whiteboard")));
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    showSource(figure, make("strong", "This diagram cannot be drawn."), make("pre", message));
  }
}

/** Draws those that are new or have changed, and tells the panel of all. */
export function drawDiagrams(pack = hasPack) {
  hasPack = pack;
  drawing = drawing.then(async () => {
    for (const figure of figures()) if (drawn.get(figure) !== sourceOf(figure)) await draw(figure);
    const diagrams = figures().map((it) => ({
      id: it.id,
      source: sourceOf(it),
      isBroken: hasPack && !it.querySelector("svg"),
    }));
    post({ type: "diagrams", diagrams });
  });
  return drawing;
}

dark.addEventListener("change", () => {
  drawn = new WeakMap();
  drawDiagrams();
});
on("convert", async ({ source }) => {
  try {
    const { elements, files } = await (await import(packUrl)).convert(escaped(source));
    post({ type: "converted", shapes: { elements, files } });
  } catch (error) {
    post({ type: "converted", error: String(error) });
  }
});
on("drawn", ({ ats }) => {
  for (const figure of figures().filter(
    (it, at) => ats.includes(at) && !it.querySelector("button"),
  )) {
    figure.append(make("figcaption", boardButton(figure, "Open your drawing")));
  }
});
