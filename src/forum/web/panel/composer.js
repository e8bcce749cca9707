// The message box, and Send.

/** @import { State } from "../protocol.ts" */
import { newUid, rewrite, uidOf } from "../text.js";
import { commentEvents, hasUnqueuedComment, queueComment } from "./comment.js";
import { connection } from "./connection.js";
import { find, toast } from "./dom.js";
import { askFrame } from "./iframe.js";
import { checkSize, newItem } from "./items.js";
import { checkBeforeSend, seenSoFar } from "./queue.js";
import { TextBox } from "./textbox.js";

/** @typedef {"commander" | "end" | "soldier"} Way */

const form = find("#composer");
export const messageBox = new TextBox(form, {
  get: () => connection.state?.draft_images ?? [],
  change: (image, isWanted) => connection.edit({ op: isWanted ? "attach" : "detach", image }),
});
const { box } = messageBox;
const [queueButton, sendButton, endButton, soldierButton] = [
  "#hold",
  "#send",
  "#send-end",
  "#send-soldier",
].map((id) => find(id, form, HTMLButtonElement));

/** One press is dealt with after another, so the second of a double click finds nothing left. */
let presses = Promise.resolve();
/** The order that takes comments to the soldier. */
let handing = "";

/** @param {() => Promise<void>} press */
function inTurn(press) {
  presses = presses.then(press).catch(toast);
}

/** Moves what has been written into the queue, and gives its uid. */
async function queueMessage() {
  const [text, { images }] = [box.value, messageBox];
  // Two tabs that take the same draft make one message of it.
  const uid = await uidOf(
    JSON.stringify([location.pathname, connection.state?.last_draft, text, images]),
  );
  const item = { ...newItem({ tag: "message" }, text.trim(), images), uid };
  const now = box.value;
  connection.edit(
    { op: "put", item, from_draft: true },
    { op: "draft", text: now.replace(text, ""), base: now },
    ...images.map((image) => /** @type {const} */ ({ op: "detach", image })),
  );
  return uid;
}

/** @param {Way} way */
async function deliver(way) {
  const seen = seenSoFar();
  await messageBox.uploadsDone();
  if (!(await queueComment())) return;
  // The page may have something on the screen that the queue has not heard of.
  await askFrame({ type: "flush" }, "flushed");
  const { state } = connection;
  if (!state || state.ended || !checkSize(box.value) || !checkBeforeSend(state.queue, seen)) return;
  const { task, shown, news } = state.own ?? {};
  if (way === "end" && news) {
    return toast(
      `Not sent: it has changed since this was shown: ${news}. Press “Show the newest” first.`,
    );
  }
  const uids = state.queue.map(({ uid }) => uid);
  if (!messageBox.isEmpty) uids.push(await queueMessage());
  if (!uids.length && way !== "end") return;
  if (way === "soldier") {
    await connection.saved();
    handing = newUid();
    connection.order(handing, { task, action: "comments", uids, shown });
  } else {
    connection.edit({ op: "send", uids, by: "general", end: way === "end", shown });
  }
}

/** Sends the queue, with the open comment and the message. @param {Way} way */
export const send = (way = "commander") => inTurn(() => deliver(way));

/** @param {State} state */
export function showComposer({ draft, queue, ended, subject, own }) {
  rewrite(box, draft);
  messageBox.showImages();
  const outcome = Object.values(own?.outcomes ?? {}).find(({ uid }) => uid === handing);
  if (outcome && outcome.stage !== "running") handing = "";
  if (outcome?.stage === "refused") toast(`Not sent: ${outcome.text}.`);

  const count = queue.length + (messageBox.isEmpty ? 0 : 1);
  const isBusy = !!ended || outcome?.stage === "running";
  sendButton.textContent = count > 1 ? `Send ${count}` : "Send";
  sendButton.disabled = !(count || hasUnqueuedComment()) || isBusy;
  soldierButton.disabled = sendButton.disabled;
  soldierButton.hidden = !own?.takes_comments;
  endButton.disabled = isBusy;
  queueButton.disabled = messageBox.isEmpty;
  const what = own?.shown ? own.shown.tip.slice(0, 7) : "this page";
  find("#go-ahead").textContent = `Send & End is your go-ahead for ${what}.`;
  find("#go-ahead").hidden = !!ended || subject === "muster" || subject === "tries";
}

box.addEventListener("input", () => {
  const base = connection.state?.draft ?? "";
  if (checkSize(box.value, [])) connection.edit({ op: "draft", text: box.value, base });
  else box.value = base;
});
commentEvents.addEventListener("input", () => connection.state && showComposer(connection.state));
queueButton.addEventListener("click", () =>
  inTurn(async () => {
    await messageBox.uploadsDone();
    if (!messageBox.isEmpty && checkSize(box.value)) await queueMessage();
    box.focus();
  }),
);
endButton.addEventListener("click", () => send("end"));
soldierButton.addEventListener("click", ({ detail }) => detail < 2 && send("soldier"));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
