// The message box, and Send.

/** @import { Edit, State } from "../protocol.ts" */
import { commentEvents, hasUnqueuedComment, queueComment } from "./comment.js";
import { connection } from "./connection.js";
import { checkBeforeSend } from "./conversation.js";
import { find } from "./dom.js";
import { checkSize, newItem } from "./items.js";
import { TextBox } from "./textbox.js";

const form = find("#composer");
const textBox = new TextBox(form, find("#panel"));
const [queueButton, sendButton, endButton] = ["#hold", "#send", "#send-end"].map((id) =>
  find(id, form, HTMLButtonElement),
);

/** Takes what has been written as an item. */
function takeMessage() {
  const item = newItem({ tag: "message" }, textBox.box.value.trim(), textBox.images);
  textBox.images = [];
  /** @type {Edit[]} */
  const edits = [
    { op: "put", item },
    { op: "draft", text: "" },
  ];
  return { item, edits };
}

/** Sends the queue, with the open comment and the message. */
export async function send(end = false) {
  await textBox.uploadsDone();
  if (!(await queueComment())) return;
  const { state } = connection;
  if (!state || state.ended || !checkBeforeSend(state.queue)) return;
  const uids = state.queue.map(({ uid }) => uid);
  // A go-ahead travels with a new item, as another tab may just have sent those in the queue.
  const message = !textBox.isEmpty || end ? takeMessage() : null;
  if (message) uids.push(message.item.uid);
  if (uids.length)
    connection.edit(...(message?.edits ?? []), { op: "send", uids, by: "general", end });
}

/** The draft's words are on the server, but its images are known to this tab alone. */
export const hasUnqueuedImages = () => textBox.images.length > 0;

export function focusComposer() {
  textBox.box.focus();
}

/** @param {State} state */
export function showComposer({ draft, queue, ended, subject }) {
  if (textBox.box.value !== draft) textBox.box.value = draft;
  const count = queue.length + (textBox.isEmpty ? 0 : 1);
  sendButton.textContent = count > 1 ? `Send ${count}` : "Send";
  sendButton.disabled = !(count || hasUnqueuedComment()) || !!ended;
  endButton.disabled = !!ended;
  find("#go-ahead").hidden = !!ended || subject === "muster";
  queueButton.disabled = textBox.isEmpty;
}

textBox.box.addEventListener("input", () => {
  const text = textBox.box.value;
  if (checkSize(text, [])) connection.edit({ op: "draft", text });
  else textBox.box.value = connection.state?.draft ?? "";
});
function redraw() {
  const { state } = connection;
  if (state) showComposer(state);
}
textBox.addEventListener("change", redraw);
commentEvents.addEventListener("input", redraw);
queueButton.addEventListener("click", async () => {
  await textBox.uploadsDone();
  if (checkSize(textBox.box.value)) connection.edit(...takeMessage().edits);
  focusComposer();
});
endButton.addEventListener("click", () => send(true));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
