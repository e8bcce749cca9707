// What has been said, and what waits in the queue.

/** @import { Item, State } from "../protocol.ts" */
import { openComment } from "./comment.js";
import { connection } from "./connection.js";
import { fill, find, formatTime, h, toast } from "./dom.js";
import { drawItem } from "./items.js";

const INSTRUCTIONS = {
  page: "Click anything on the page, or select some text, to comment on it. Comments gather here until you send them.",
  muster:
    "A button on the board puts its instruction in the queue. Nothing happens until you send it.",
  task: "Click a line's number to comment on it, or drag over several. Comments gather here until you send them.",
};

const scroller = find("#conversation");
const entries = find("#entries");
const queue = find("#queue");

/** @param {{at?: string, item?: Item, html?: string, receipt?: string}} entry */
function drawEntry({ at, item, html, receipt }) {
  const sender = item?.from === "page" ? "Sent by the page" : item ? "" : "Commander";
  const footer = h(
    "footer",
    {},
    [sender, at && formatTime(at), receipt].filter(Boolean).join(" · "),
  );
  if (item) return h("li", { className: at ? "sent" : "sent pending" }, drawItem(item), footer);
  // The server has rendered it from Markdown, with all markup as text.
  const reply = h("div", { innerHTML: html });
  for (const anchor of reply.querySelectorAll("a")) anchor.target = "_blank";
  return h("li", { className: "reply" }, reply, footer);
}

/** The uids of the queued items that have been in view. */
const seen = new Set();
const visibility = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (!isIntersecting) continue;
    seen.add(target.getAttribute("data-uid"));
    visibility.unobserve(target);
  }
});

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
 */
export function checkBeforeSend(items) {
  const clash = items.find((item) => clashes(item, items));
  const obstacle = clash ?? items.find(({ uid, from }) => from === "page" && !seen.has(uid));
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
  const row = h("li", {}, card);
  row.dataset.uid = item.uid;
  visibility.observe(row);
  edit.addEventListener("click", () => openComment(item, row.getBoundingClientRect()));
  remove.addEventListener("click", () => connection.edit({ op: "remove", uid: item.uid }));
  return row;
}

/** @param {State} state */
export function showConversation(state) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  const unread = new Set(state.unread);
  const waiting = connection.online ? "Sending…" : "Not sent yet";
  const all = [
    ...state.entries.map((entry) => ({
      ...entry,
      receipt: entry.item && (unread.has(entry.item.uid) ? "Forwarded" : "Read"),
    })),
    ...state.outbox.map((item) => ({ item, receipt: waiting })),
  ];
  fill(entries, all, drawEntry);
  find("#welcome").hidden = all.length > 0 || state.queue.length > 1;
  find("#how").textContent = INSTRUCTIONS[state.subject];

  const list = find("ol", queue);
  const hasGrown = state.queue.length > list.children.length;
  queue.hidden = !state.queue.length;
  find("h2", queue).textContent = `Queued, not sent · ${state.queue.length}`;
  const queued = state.queue.map((item) => ({ item, isClash: clashes(item, state.queue) }));
  fill(list, queued, drawQueued);
  if (hasGrown) list.scrollTop = list.scrollHeight;
  if (wasAtEnd || state.outbox.length) scroller.scrollTop = scroller.scrollHeight;
}
