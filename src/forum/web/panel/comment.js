// The box in which a comment is written. It belongs to the panel, so that a page can neither read
// the general's words nor forge them.

/** @import { Attachment, Box, Item } from "../protocol.ts" */
import { connection, tabStorage } from "./connection.js";
import { find } from "./dom.js";
import { checkSize, drawTopic, newItem } from "./items.js";
import { TextBox } from "./textbox.js";

const MARGIN = 8;

const form = find("#note");
const images = tabStorage("note-images", /** @type {Attachment[]} */ ([]));
export const commentBox = new TextBox(form, {
  get: images.get,
  change(image, isWanted) {
    const others = images.get().filter(({ path }) => path !== image.path);
    images.set(isWanted ? [...others, image] : others);
    commentBox.showImages();
    commentEvents.dispatchEvent(new Event("input"));
  },
});
const stored = tabStorage(
  "note",
  /** @type {{item: Item, box: Box, words?: string} | null} */ (null),
);
let open = stored.get();
/** @type {Element | null} */
let opener = null;

/** Fires `change` when the box opens or closes, and `input` when it is written in. */
export const commentEvents = new EventTarget();

export const openItem = () => open?.item ?? null;

/** A new version of the page has moved what it is about. @param {Partial<Item>} place */
export function moveComment(place) {
  if (!open) return;
  open = { ...open, item: { ...open.item, ...place } };
  stored.set({ ...open, words: commentBox.box.value });
  find(".topic", form).replaceChildren(...drawTopic(open.item));
  commentEvents.dispatchEvent(new Event("change"));
}

/** Whether the box holds anything that the queue lacks. An unchanged item does not count. */
export function hasUnqueuedComment() {
  if (!open || commentBox.isEmpty) return false;
  const { prompt, attachments = [] } = open.item;
  const now = [commentBox.box.value.trim(), commentBox.images];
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
    commentBox.box.value = comment.words ?? comment.item.prompt;
    commentBox.showImages();
    place();
    commentBox.box.focus();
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
  await commentBox.uploadsDone();
  if (!open) return true;
  if (!checkSize(commentBox.box.value)) return false;
  if (hasUnqueuedComment()) {
    const { from, target, place, ...topic } = open.item;
    // The data that came with a page's words does not go with other words.
    const about =
      from === "page" ? { place: place && { ...place, values: undefined } } : { target, place };
    const item = newItem({ ...topic, ...about }, commentBox.box.value.trim(), commentBox.images);
    connection.edit({ op: "put", item, replaces: topic.uid });
  }
  show(null);
  return true;
}

export function closeEmptyComment() {
  if (open && commentBox.isEmpty) show(null);
}

/** @param {Item} item @param {Box} box */
export async function openComment(item, box) {
  const focused = document.activeElement;
  if (!(await queueComment())) return;
  opener = focused;
  images.set(item.attachments ?? []);
  show({ item, box });
}

commentBox.box.addEventListener("input", () => {
  if (open) stored.set({ ...open, words: commentBox.box.value });
  commentEvents.dispatchEvent(new Event("input"));
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) show(null);
  const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
  if (event.key === "Enter" && isPlain && event.target === commentBox.box) {
    event.preventDefault();
    queueComment();
  }
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  queueComment();
});
form.addEventListener("reset", () => show(null));
new ResizeObserver(place).observe(form);
addEventListener("resize", place);
show(open);
