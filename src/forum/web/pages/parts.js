// One of vx's own pages, patched from the parts that the server sends.
//
// Nothing moves under the pointer. And while that rests on a button, the button keeps its meaning: if
// the task has moved on, a press is refused, and does nothing else instead.

/** @import { Look } from "../protocol.ts" */
import { announcePatch, on, post } from "../frame/bridge.js";
import { drawDiagrams, prepareDiagrams } from "../frame/diagrams.js";
import { morph } from "../frame/morph.js";
import { hovered, keepSteady } from "../frame/steady.js";

const PARTS = "[data-part]:not(.forum-diagram *)";
const CARDS = ".cards .rows > [data-part]";

/** @type {Map<string, string>} */
const parts = new Map();
/** The HTML that each element shows. @type {WeakMap<Element, string>} */
const shown = new WeakMap();
/** The button that was pressed, until the pointer moves on. @type {Element | undefined} */
let pressed;
let isHolding = false;
let markDrawn = () => {};

export const firstDrawn = new Promise((done) => {
  markDrawn = () => done(null);
});

/** @type {Look} */
export let look = {};

/** @param {Look} change */
export function changeLook(change) {
  look = { ...look, ...change };
  post({ type: "look", look: change });
}

/** Leaves the card under the pointer among its neighbours. Says whether it had to. @param {DocumentFragment} page */
function holdCard(page) {
  const card = hovered(CARDS);
  const rows = card?.parentElement && page.getElementById(card.parentElement.id);
  const slot = card && page.getElementById(card.id);
  if (!card || !rows || slot?.parentElement === rows) return false;
  const place = [...(card.parentElement?.children ?? [])].indexOf(card);
  slot?.remove();
  rows.insertBefore(card.cloneNode(), rows.children[place] ?? null);
  return true;
}

/** @param {Element} element */
function update(element) {
  const html = parts.get(element.id);
  if (html === undefined || shown.get(element) === html) return;
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  const button = pressed ? undefined : hovered("[data-order]");
  const wouldGo = button?.closest(PARTS) === element && !content.getElementById(button.id);
  element.toggleAttribute("data-stale", wouldGo);
  const isHeld = wouldGo || (element.id === "page" && holdCard(content));
  isHolding ||= isHeld;
  if (wouldGo) return;
  // A diagram holds a soldier's markup, so it is drawn only where no order is taken.
  if (element.id === "report") prepareDiagrams(content);
  morph(element, content);
  shown.set(element, isHeld ? "" : html);
  if (element.id === "report") firstDrawn.then(() => drawDiagrams());
}

function draw() {
  isHolding = false;
  const pinned = [hovered(`${CARDS} :is(button, summary, textarea)`), hovered(CARDS)];
  keepSteady(
    () => {
      const all = new Set(document.querySelectorAll("#page"));
      for (const element of all) {
        update(element);
        if (element.id.startsWith("lines-")) continue;
        for (const inner of element.querySelectorAll(PARTS)) all.add(inner);
      }
      announcePatch();
    },
    pinned.filter((it) => it !== undefined),
  );
}

on("parts", (message) => {
  ({ look } = message);
  for (const [id, html] of Object.entries(message.parts)) {
    if (html === null) parts.delete(id);
    else parts.set(id, html);
  }
  if (!parts.has("page") || !Object.keys(message.parts).length) return;
  draw();
  markDrawn();
});

addEventListener("click", ({ target }) => {
  pressed = (target instanceof Element && target.closest("[data-order]")) || undefined;
  if (isHolding) setTimeout(draw);
});
addEventListener("mousemove", ({ movementX, movementY }) => {
  if ((movementX || movementY) && !pressed?.matches(":hover")) pressed = undefined;
});
for (const type of ["mouseover", "mouseout"])
  addEventListener(type, () => isHolding && setTimeout(draw));
addEventListener("click", ({ target }) => {
  const change =
    target instanceof Element && target.closest("[data-look]")?.getAttribute("data-look");
  if (change) changeLook(JSON.parse(change));
});
