// The box in which a comment is written. It belongs to the panel, so that a page can neither read
// the general's words nor forge them.

/** @import { Box, Item, Topic } from "../protocol.ts" */
import { find } from "./dom.js";
import { drawTopic, fits, newItem } from "./items.js";
import { kept, link } from "./link.js";
import { Writer } from "./writer.js";

const MARGIN = 8;

const form = find("#note");
const writer = new Writer(form, form);
const stored = kept("note", /** @type {{item: Item, box: Box, words?: string} | null} */ (null));
let open = stored.get();
/** @type {Element | null} */
let opener = null;

/** Tells `change` when the box opens or closes, and `input` when it is written in. */
export const noteEvents = new EventTarget();

/** @returns {Topic | null} */
export const noteTopic = () => open?.item ?? null;

/** Whether the box holds anything that the queue lacks. To look at an item does not change it. */
export function hasOpenNote() {
  if (!open || writer.isEmpty) return false;
  const { prompt, attachments = [] } = open.item;
  const now = [writer.box.value.trim(), writer.images];
  return JSON.stringify(now) !== JSON.stringify([prompt.trim(), attachments]);
}

/** @param {typeof open} note */
function show(note) {
  open = note;
  stored.set(note);
  form.hidden = !note;
  if (note) {
    find(".topic", form).replaceChildren(...drawTopic(note.item));
    find(".topic", form).hidden = note.item.tag === "message";
    writer.box.value = note.words ?? note.item.prompt;
    place();
    writer.box.focus();
  } else if (opener instanceof HTMLElement) {
    opener.focus();
  }
  noteEvents.dispatchEvent(new Event("change"));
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
export async function queueNote() {
  await writer.settled();
  if (!open) return true;
  if (!fits(writer.box.value)) return false;
  if (hasOpenNote()) {
    // Another tab may have sent the item that was being edited. The new words still count.
    const isQueued = link.state?.queue.some(({ uid }) => uid === open?.item.uid);
    const item = newItem(open.item, writer.box.value.trim(), writer.images);
    link.edit({ op: "put", item: isQueued ? { ...item, uid: open.item.uid } : item });
  }
  show(null);
  return true;
}

/** @param {Item} item @param {Box} box */
export async function openNote(item, box) {
  const focused = document.activeElement;
  if (!(await queueNote())) return;
  opener = focused;
  writer.images = item.attachments ?? [];
  show({ item, box });
}

writer.box.addEventListener("input", () => {
  if (open) stored.set({ ...open, words: writer.box.value });
  noteEvents.dispatchEvent(new Event("input"));
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) show(null);
  const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
  if (event.key === "Enter" && isPlain && event.target === writer.box) {
    event.preventDefault();
    queueNote();
  }
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  queueNote();
});
form.addEventListener("reset", () => show(null));
// A click back on the page closes a box in which nothing has been written.
addEventListener("blur", () => {
  if (open && writer.isEmpty && document.activeElement?.matches("iframe")) show(null);
});
new ResizeObserver(place).observe(form);
addEventListener("resize", place);
show(open);
