// The message box, and Send.

/** @import { Edit, State } from "../protocol.ts" */
import { isFitToSend } from "./conversation.js";
import { find } from "./dom.js";
import { fits, newItem } from "./items.js";
import { link } from "./link.js";
import { hasOpenNote, noteEvents, queueNote } from "./note.js";
import { Writer } from "./writer.js";

const form = find("#composer");
const writer = new Writer(form, find("#panel"));
const [hold, sendButton, endButton] = ["#hold", "#send", "#send-end"].map((id) =>
  find(id, form, HTMLButtonElement),
);

/** Takes what has been written as an item. */
function takeMessage() {
  const item = newItem({ tag: "message" }, writer.box.value.trim(), writer.images);
  writer.images = [];
  /** @type {Edit[]} */
  const edits = [
    { op: "put", item },
    { op: "draft", text: "" },
  ];
  return { item, edits };
}

/** Sends the queue, with the open comment and the message. */
export async function send(end = false) {
  await writer.settled();
  if (!(await queueNote())) return;
  const { state } = link;
  if (!state || state.ended || !isFitToSend(state.queue)) return;
  const uids = state.queue.map(({ uid }) => uid);
  // A go-ahead travels with a new item, as another tab may just have sent those in the queue.
  const message = !writer.isEmpty || end ? takeMessage() : null;
  if (message) uids.push(message.item.uid);
  if (uids.length) link.edit(...(message?.edits ?? []), { op: "send", uids, by: "general", end });
}

/** The draft's words are on the server, but its images are known to this tab alone. */
export const hasLooseImages = () => writer.images.length > 0;

export function focusComposer() {
  writer.box.focus();
}

/** @param {State} state */
export function showComposer({ draft, queue, ended, subject }) {
  if (writer.box.value !== draft) writer.box.value = draft;
  const count = queue.length + (writer.isEmpty ? 0 : 1);
  sendButton.textContent = count > 1 ? `Send ${count}` : "Send";
  sendButton.disabled = !(count || hasOpenNote()) || !!ended;
  endButton.disabled = !!ended;
  find("#go-ahead").hidden = !!ended || subject === "muster";
  hold.disabled = writer.isEmpty;
}

writer.box.addEventListener("input", () => {
  const text = writer.box.value;
  if (fits(text, [])) link.edit({ op: "draft", text });
  else writer.box.value = link.state?.draft ?? "";
});
function redraw() {
  const { state } = link;
  if (state) showComposer(state);
}
writer.addEventListener("change", redraw);
noteEvents.addEventListener("input", redraw);
hold.addEventListener("click", async () => {
  await writer.settled();
  if (fits(writer.box.value)) link.edit(...takeMessage().edits);
  focusComposer();
});
endButton.addEventListener("click", () => send(true));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
