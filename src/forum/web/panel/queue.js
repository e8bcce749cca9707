// What waits in the queue. Words that the page wrote go out only once they have been in view.

/** @import { Item, State } from "../protocol.ts" */
import { openComment } from "./comment.js";
import { connection } from "./connection.js";
import { fill, find, h, toast } from "./dom.js";
import { asShown, drawItem } from "./items.js";

const PEEK_MS = 3000;

const queue = find("#queue");
const list = find("ol", queue);
const peek = find("#peek");
let peekTimer = 0;

/** The uids of the items that have been in view. @type {Set<string | null>} */
const seen = new Set();
const visibility = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (!isIntersecting) continue;
    seen.add(target.getAttribute("data-uid"));
    visibility.unobserve(target);
  }
});

/** @param {Item} item @param {HTMLElement} element */
function watched({ uid }, element) {
  element.dataset.uid = uid;
  visibility.observe(element);
  return element;
}

export function seenSoFar() {
  const { top, bottom } = list.getBoundingClientRect();
  for (const row of list.children) {
    const own = row.getBoundingClientRect();
    if (own.bottom > top && own.top < bottom) seen.add(row.getAttribute("data-uid"));
  }
  return new Set(seen);
}

/** Where the window has no room for the queue, shows an answer that was just given. @param {Item} item */
export function peekAt(item) {
  if (find("#panel").checkVisibility()) return;
  peek.replaceChildren(watched(item, drawItem(item)));
  peek.hidden = false;
  clearTimeout(peekTimer);
  peekTimer = window.setTimeout(() => {
    peek.hidden = true;
  }, PEEK_MS);
}

/**
 * Whether another item answers the same question, as after an answer was edited and then changed.
 * @param {Item} item
 * @param {Item[]} items
 */
const clashes = ({ uid, slot }, items) =>
  !!slot && items.some((other) => other.slot === slot && other.uid !== uid);

/**
 * Says whether the queue may be sent. If not, it shows the general the item that is in the way.
 * @param {Item[]} items
 * @param {Set<string | null>} seenBefore When Send was pressed.
 */
export function checkBeforeSend(items, seenBefore) {
  const clash = items.find((item) => clashes(item, items));
  const obstacle = clash ?? items.find(({ uid, from }) => from === "page" && !seenBefore.has(uid));
  queue.classList.toggle("tall", !!obstacle);
  if (!obstacle) return true;
  if (!queue.checkVisibility()) find("#view").click();
  find(`[data-uid="${obstacle.uid}"]`, queue).scrollIntoView();
  toast(
    clash
      ? "Not sent: two items answer the same question. Remove one."
      : "Not sent: the page has added to the queue. Read that, and send again.",
  );
  return false;
}

/** @param {{item: Item, isClash: boolean}} queued */
function drawQueued({ item, isClash }) {
  const edit = h("button", { className: "quiet" }, "Edit");
  const remove = h("button", { className: "quiet", ariaLabel: "Remove" }, "✕");
  const card = drawItem(item, h("div", { className: "tools" }, edit, remove));
  if (isClash) card.append(h("span", { className: "badge bad" }, "One of two answers"));
  const row = watched(item, h("li", {}, card));
  edit.addEventListener("click", () => {
    const stored = connection.state?.queue.find(({ uid }) => uid === item.uid);
    openComment(stored ?? item, row.getBoundingClientRect());
  });
  remove.addEventListener(
    "click",
    ({ detail }) => detail < 2 && connection.edit({ op: "remove", uid: item.uid }),
  );
  return row;
}

/** @param {State} state */
export function showQueue({ queue: items }) {
  const before = new Set([...list.children].map((row) => row.getAttribute("data-uid")));
  queue.hidden = !items.length;
  find("h2", queue).textContent = `Queued, not sent · ${items.length}`;
  fill(
    list,
    items.map((item) => ({ item: asShown(item), isClash: clashes(item, items) })),
    drawQueued,
  );
  const newest = [...list.children].findLast((row) => !before.has(row.getAttribute("data-uid")));
  newest?.scrollIntoView({ block: "nearest" });
}
