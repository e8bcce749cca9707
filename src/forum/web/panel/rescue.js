// A way to the words in a tab whose server does not come back to its address.

import { commentBox, hasUnqueuedComment } from "./comment.js";
import { connection } from "./connection.js";
import { find } from "./dom.js";

const dialog = find("#words", document, HTMLDialogElement);

find("#rescue").addEventListener("click", () => {
  const { outbox = [], queue = [], draft } = connection.state ?? {};
  const items = [...outbox, ...queue].map(({ text, prompt }) =>
    text ? `On “${text}”: ${prompt}` : prompt,
  );
  const box = find("textarea", dialog, HTMLTextAreaElement);
  box.value = [...items, hasUnqueuedComment() && commentBox.box.value, draft]
    .filter(Boolean)
    .join("\n\n");
  dialog.showModal();
  box.select();
});
