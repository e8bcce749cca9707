// The muster: its logs, its way to a review, and its timeline.

import { post, withPage } from "../frame/bridge.js";
import { formatDuration } from "./ages.js";
import "./orders.js";
import { changeLook, look } from "./parts.js";

/** The logs in which the general has scrolled up to read. @type {WeakSet<EventTarget>} */
const beingRead = new WeakSet();

/** From the first task to now. */
function scale() {
  const marks = /** @type {HTMLElement[]} */ ([
    ...document.querySelectorAll("#timeline [data-from]"),
  ]);
  const now = Date.now() / 1000;
  const start = Math.min(now - 60, ...marks.map(({ dataset }) => Number(dataset.from)));
  const share = (/** @type {number} */ seconds) => `${(100 * seconds) / (now - start)}%`;
  for (const mark of marks) {
    const [from, to] = [Number(mark.dataset.from), Number(mark.dataset.to ?? now)];
    mark.style.left = `min(${share(from - start)}, 100% - 8px)`;
    if (mark.matches(".bar"))
      Object.assign(mark, { title: formatDuration(to - from) }).style.width = share(to - from);
  }
  document
    .querySelector("#timeline .rows")
    ?.setAttribute("data-start", `${formatDuration(now - start)} ago`);
}

withPage(scale);
setInterval(scale, 5000);

addEventListener("click", ({ target }) => {
  const { log, review } =
    target instanceof HTMLElement ? target.dataset : /** @type {DOMStringMap} */ ({});
  const open = look.logs ?? [];
  if (log)
    changeLook({ logs: open.includes(log) ? open.filter((it) => it !== log) : [...open, log] });
  if (review) post({ type: "review", task: review });
});

addEventListener(
  "scroll",
  ({ target: log }) => {
    if (!(log instanceof Element && log.matches(".log"))) return;
    if (log.scrollHeight - log.scrollTop - log.clientHeight > 30) beingRead.add(log);
    else beingRead.delete(log);
  },
  true,
);
withPage(() => {
  for (const log of document.querySelectorAll(".log")) {
    if (!beingRead.has(log)) log.scrollTop = log.scrollHeight;
  }
});
