// Items of feedback: making one, and drawing one.

/** @import { Attachment, Author, Item, Topic } from "../protocol.ts" */
import { newUid } from "../text.js";
import { connection } from "./connection.js";
import { find, h, toast } from "./dom.js";
import { linkedPage, postToFrame } from "./iframe.js";

const MAX_PROMPT_BYTES = 1 << 20;
const MAX_QUEUE_BYTES = 4 << 20;

/**
 * @param {Topic} topic
 * @param {string} prompt
 * @param {Attachment[]} attachments
 * @param {Author} from
 * @returns {Item}
 */
export function newItem(topic, prompt, attachments = [], from = "general") {
  return { ...topic, uid: newUid(), from, prompt, attachments };
}

/** @param {...string} texts */
export const bytesOf = (...texts) => new Blob(texts).size;

/**
 * Whether `prompt` is within the limits. If not it shows why, while the text is still in its box.
 * @param {string} prompt
 * @param {Item[]} queue What it is to join.
 */
export function checkSize(prompt, queue = connection.state?.queue ?? []) {
  if (bytesOf(prompt) > MAX_PROMPT_BYTES) {
    toast("That is over 1 MiB, the limit for a message.");
  } else if (prompt && bytesOf(...queue.map((item) => item.prompt)) > MAX_QUEUE_BYTES) {
    toast("The queue is full. Send or remove some of it first.");
  } else {
    return true;
  }
  return false;
}

/** @type {Record<string, string>} */
const NAMES = {
  text: "Selection",
  review: "Change",
  whiteboard: "Whiteboard",
  "layout-warnings": "Layout",
  message: "Message",
  feedback: "Choice",
  svg: "Picture",
  g: "Shape",
  tr: "Row",
  p: "Paragraph",
  li: "List item",
  td: "Cell",
  th: "Cell",
  img: "Image",
  pre: "Code",
  h1: "Title",
  h2: "Heading",
  h3: "Heading",
};

/** Whether its words are the page's, whoever sent them. @param {Item} item */
const isWrittenByPage = ({ from, queued_by }) => (queued_by ?? from) === "page";

/** A comment on a change as the page shows it now. @param {Item} item @returns {Item} */
export function asShown(item) {
  const lines = connection.state?.own?.places?.[item.uid];
  if (!lines) return item;
  return {
    ...item,
    outdated: lines.outdated,
    target: { ...Object(item.target), ...(!lines.outdated && lines) },
  };
}

/** @param {Item} item */
export function drawTopic(item) {
  const { tag, page, text, target, outdated } = item;
  const { path, old_path, side, line, end_line: end } = Object(target);
  const isCode = tag === "review" && typeof path === "string";
  const lines = line ? `:${line}${end > line ? `–${end}` : ""}` : "";
  const file =
    side === "old" ? `${old_path ?? path}${lines}, before the change` : `${path}${lines}`;
  const name = isCode ? file : Object.hasOwn(NAMES, tag) ? NAMES[tag] : `<${tag}>`;
  const origin = h("small", {}, isWrittenByPage(item) && " from the page", page && ` in ${page}`);
  if (outdated) origin.append(" ", h("span", { className: "badge warn" }, "outdated"));
  return [h("b", {}, name), origin, h("q", { className: isCode ? "code" : "" }, text)];
}

/** It leads to its place on the page. @param {Item} item */
function drawLinkedTopic(item) {
  const { uid, selector, place, page } = item;
  if (!selector && !place) return h("div", { className: "topic" }, ...drawTopic(item));
  const onclick = () => {
    if (page !== linkedPage()) return toast(`That is on ${page ?? "the first page"}.`);
    if (!find("#stage").checkVisibility({ visibilityProperty: true })) find("#view").click();
    postToFrame({ type: "reveal", uid, selector, place });
  };
  return h(
    "button",
    { type: "button", className: "topic", title: "Show this place", onclick },
    ...drawTopic(item),
  );
}

/** @param {Attachment} attachment */
export function drawImage({ path }) {
  const src = `attachments/${encodeURIComponent(path.split("/").pop() ?? "")}`;
  return h("a", { href: src, target: "_blank" }, h("img", { src, alt: "Attached image" }));
}

/** @param {Item} item @param {Element} [tools] */
export function drawItem(item, tools) {
  const images = (item.attachments ?? []).filter(({ type }) => type.startsWith("image/"));
  const commit = String(Object(item.target).commit ?? "");
  return h(
    "div",
    { className: "item" },
    tools,
    (item.tag !== "message" || isWrittenByPage(item)) && drawLinkedTopic(item),
    h("p", { className: "prompt" }, item.prompt),
    h("div", { className: "images" }, ...images.map(drawImage)),
    item.go_ahead &&
      h(
        "span",
        { className: "badge good" },
        `Go-ahead${commit ? ` for ${commit.slice(0, 7)}` : ""}: review ended`,
      ),
  );
}
