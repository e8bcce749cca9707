// The box in which a comment is written. It belongs to the panel, so that a page can neither read
// the general's words nor forge them.

/** @import { Box, Item, Topic } from "../protocol.ts" */
import { connection, tabStorage } from "./connection.js";
import { find } from "./dom.js";
import { checkSize, drawTopic, newItem } from "./items.js";
import { TextBox } from "./textbox.js";

const MARGIN = 8;

const form = find("#note");
const textBox = new TextBox(form, form);
const stored = tabStorage(
  "note",
  /** @type {{item: Item, box: Box, words?: string} | null} */ (null),
);
let open = stored.get();
/** @type {Element | null} */
let opener = null;

/** Fires `change` when the box opens or closes, and `input` when it is written in. */
export const commentEvents = new EventTarget();

/** @returns {Topic | null} */
export const commentTopic = () => open?.item ?? null;

/** Whether the box holds anything that the queue lacks. An unchanged item does not count. */
export function hasUnqueuedComment() {
  if (!open || textBox.isEmpty) return false;
  const { prompt, attachments = [] } = open.item;
  const now = [textBox.box.value.trim(), textBox.images];
  return JSON.stringify(now) !== JSON.stringify([prompt.trim(), attachments]);
}

/** @param {typeof open} comment */
function show(comment) {
  open = comment;
  stored.set(comment);
  form.hidden = !comment;
  if (comment) {
    find(".topic", form).replaceChildren(...drawTopic(comment.item));
    find(".topic", form).hidden = comment.item.tag === "message";
    textBox.box.value = comment.words ?? comment.item.prompt;
    place();
    textBox.box.focus();
  } else if (opener instanceof HTMLElement) {
    opener.focus();
  }
  commentEvents.dispatchEvent(new Event("change"));
}

/** Under what it is about, or else above it, and always inside the window. */
function place() {
  if (!open) return;
  const { left, top, bottom } = open.box;
  const { offsetWidth: width, offsetHeight: height } = form;
  const within = (/** @type {number} */ at, /** @type {number} */ room) =>
    `${Math.max(MARGIN, Math.min(at, room - MARGIN))}px`;
  const fitsBelow = bottom + height + 2 * MARGIN < innerHeight;
  form.style.left = within(left, innerWidth - width);
  form.style.top = within(
    fitsBelow ? bottom + MARGIN : top - height - MARGIN,
    innerHeight - height,
  );
}

/** Queues what is written in the box, if anything, and says whether the box is now closed. */
export async function queueComment() {
  await textBox.uploadsDone();
  if (!open) return true;
  if (!checkSize(textBox.box.value)) return false;
  if (hasUnqueuedComment()) {
    // Another tab may have sent the item that was being edited. The new words still count.
    const isQueued = connection.state?.queue.some(({ uid }) => uid === open?.item.uid);
    const item = newItem(open.item, textBox.box.value.trim(), textBox.images);
    connection.edit({ op: "put", item: isQueued ? { ...item, uid: open.item.uid } : item });
  }
  show(null);
  return true;
}

/** @param {Item} item @param {Box} box */
export async function openComment(item, box) {
  const focused = document.activeElement;
  if (!(await queueComment())) return;
  opener = focused;
  textBox.images = item.attachments ?? [];
  show({ item, box });
}

textBox.box.addEventListener("input", () => {
  if (open) stored.set({ ...open, words: textBox.box.value });
  commentEvents.dispatchEvent(new Event("input"));
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) show(null);
  const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
  if (event.key === "Enter" && isPlain && event.target === textBox.box) {
    event.preventDefault();
    queueComment();
  }
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  queueComment();
});
form.addEventListener("reset", () => show(null));
// A click back on the page closes a box in which nothing has been written.
addEventListener("blur", () => {
  if (open && textBox.isEmpty && document.activeElement?.matches("iframe")) show(null);
});
new ResizeObserver(place).observe(form);
addEventListener("resize", place);
show(open);
