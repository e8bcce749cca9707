// An image that is pasted or dropped anywhere joins the open comment, or else the message.

import { commentBox, openItem } from "./comment.js";
import { messageBox } from "./composer.js";
import { find, toast } from "./dom.js";

/** It covers the frame during a drag, so that the panel itself gets the drop. */
const cover = find("#drop");

/** @param {File[]} files @param {EventTarget | null} [target] */
export function attach(files, target) {
  const isForMessage = !openItem() || (target instanceof Element && target.closest("#panel"));
  (isForMessage ? messageBox : commentBox).attach(files);
  if (isForMessage && !find("#panel").checkVisibility()) toast("The image goes with your message.");
}

export function awaitDrop() {
  cover.hidden = false;
}

/** The whiteboard takes images itself. */
const isDrawing = () => !find("#board").hidden;

addEventListener("paste", (event) => {
  const data = event.clipboardData;
  if (!data?.files.length || isDrawing()) return;
  // A copied file comes with its name as text, which nobody means to paste.
  const text = data.getData("text/plain").trim();
  if ([...data.files].some(({ name }) => text.endsWith(name))) event.preventDefault();
  attach([...data.files], event.target);
});
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    const data = /** @type {DragEvent} */ (event).dataTransfer;
    if (!data?.types.includes("Files")) return;
    event.preventDefault();
    if (isDrawing()) return;
    cover.hidden = type === "drop";
    if (type === "drop") attach([...data.files], event.target);
  });
}
for (const type of ["dragleave", "mousemove"]) {
  addEventListener(type, (event) => {
    if (!(/** @type {MouseEvent} */ (event).relatedTarget)) cover.hidden = true;
  });
}
