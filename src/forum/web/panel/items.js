// Items of feedback: making one, and drawing one.

/** @import { Attachment, Author, Item, Topic } from "../protocol.ts" */
import { connection } from "./connection.js";
import { h, toast } from "./dom.js";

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
  return { ...topic, uid: crypto.randomUUID().slice(-12), from, prompt, attachments };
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

/** @param {Item} item */
export function drawTopic(item) {
  const { tag, page, text, target } = item;
  const { path, line, end_line: end } = Object(target);
  const isCode = tag === "review" && typeof path === "string";
  const lines = line ? `:${line}${end > line ? `–${end}` : ""}` : "";
  const name = isCode ? `${path}${lines}` : Object.hasOwn(NAMES, tag) ? NAMES[tag] : `<${tag}>`;
  const origin = h("small", {}, isWrittenByPage(item) && " from the page", page && ` in ${page}`);
  return [h("b", {}, name), origin, h("q", { className: isCode ? "code" : "" }, text)];
}

/** @param {Attachment} attachment */
export function drawImage({ path }) {
  const src = `attachments/${encodeURIComponent(path.split("/").pop() ?? "")}`;
  return h("a", { href: src, target: "_blank" }, h("img", { src, alt: "Attached image" }));
}

/** @param {Item} item @param {Element} [tools] */
export function drawItem(item, tools) {
  const images = (item.attachments ?? []).filter(({ type }) => type.startsWith("image/"));
  return h(
    "div",
    { className: "item" },
    tools,
    (item.tag !== "message" || isWrittenByPage(item)) &&
      h("div", { className: "topic" }, ...drawTopic(item)),
    h("p", { className: "prompt" }, item.prompt),
    h("div", { className: "images" }, ...images.map(drawImage)),
    item.go_ahead && h("span", { className: "badge good" }, "Go-ahead: review ended"),
  );
}
