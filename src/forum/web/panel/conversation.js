// What has been said.

/** @import { Entry, State } from "../protocol.ts" */
import { connection } from "./connection.js";
import { fill, find, formatTime, h } from "./dom.js";
import { asShown, drawItem } from "./items.js";

const GATHER = "Comments gather here until you send them.";
const INSTRUCTIONS = {
  page: `Click anything on the page, or select some text, to comment on it. ${GATHER}`,
  muster: "The board's buttons act at once. Here you talk to the commander.",
  tries: `Choose two tries to see how they differ, and pick one. ${GATHER}`,
  change: `Click a line's number to comment on it, or drag over several. ${GATHER}`,
};

const scroller = find("#conversation");
const entries = find("#entries");

/** @param {Partial<Entry> & {receipt?: string}} entry */
function drawEntry({ at, item, html, soldier, receipt }) {
  const replier = soldier ? "Soldier" : "Commander";
  const sender = item?.from === "page" ? "Sent by the page" : !item && replier;
  const footer = h(
    "footer",
    {},
    [sender, at && formatTime(at), receipt].filter(Boolean).join(" · "),
  );
  if (item) return h("li", { className: at ? "sent" : "sent pending" }, drawItem(item), footer);
  // The server has rendered it from Markdown, with all markup as text.
  const reply = h("div", { innerHTML: html });
  for (const anchor of reply.querySelectorAll("a")) anchor.target = "_blank";
  return h("li", { className: soldier ? "reply soldier" : "reply" }, reply, footer);
}

/** @param {State} state */
export function showConversation({ entries: said, outbox, unread, queue, subject, own }) {
  const waiting = connection.online ? "Sending…" : "Not sent yet";
  const receiptOf = (/** @type {Entry} */ { item, soldier }) =>
    item && (soldier ? "To the soldier" : unread.includes(item.uid) ? "Forwarded" : "Read");
  const all = [
    ...said.map((entry) => ({
      ...entry,
      item: entry.item && asShown(entry.item),
      receipt: receiptOf(entry),
    })),
    ...outbox.map((item) => ({ item, receipt: waiting })),
  ];
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  const hasGrown = all.length > entries.children.length;
  fill(entries, all, drawEntry);
  find("#welcome").hidden = all.length > 0 || queue.length > 1;
  const kind = subject !== "task" ? subject : own?.shown ? "change" : "page";
  find("#how").textContent = INSTRUCTIONS[kind];

  const last = /** @type {HTMLElement | null} */ (entries.lastElementChild);
  if (!last || !hasGrown || !(wasAtEnd || outbox.length)) return;
  // A long reply is read from its start.
  scroller.scrollTop = last.matches(".reply") ? last.offsetTop - 14 : scroller.scrollHeight;
}
