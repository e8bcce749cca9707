// Scales the muster's timeline, from the first task to now.

import { formatDuration } from "./ages.js";

const marks = /** @type {HTMLElement[]} */ ([
  ...document.querySelectorAll("#timeline [data-from]"),
]);

function scale() {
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

scale();
setInterval(scale, 5000);
