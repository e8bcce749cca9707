// The tray of layout faults. They go no further until the general queues and sends them.

/** @import { Fault, Layout } from "../protocol.ts" */
import { connection } from "./connection.js";
import { counted, fill, find, h } from "./dom.js";
import { linkedPage, postToFrame } from "./iframe.js";
import { newItem } from "./items.js";

const MAX_FAULTS = 50;
const KINDS = { overflow: "Overflow", clipped: "Clipped", overlap: "Overlap" };

const tray = find("#tray");
const toggle = find("#tray-toggle");
/** @type {Layout | null} */
let shown = null;

/** @param {Fault} fault */
function drawFault({ kind, selector, detail }) {
  const onclick = () => postToFrame({ type: "reveal", selector });
  const badge = h("span", { className: "badge warn" }, KINDS[kind]);
  return h("li", {}, h("button", { className: "quiet", title: selector, onclick }, badge, detail));
}

/** @param {Layout} claimed What the frame says that it has found. */
export function showLayout(claimed) {
  const faults = claimed.faults
    .filter(({ kind }) => Object.hasOwn(KINDS, kind))
    .slice(0, MAX_FAULTS)
    .map(({ kind, selector, detail }) => ({
      kind,
      selector: String(selector).slice(0, 500),
      detail: String(detail).slice(0, 300),
    }));
  const more = Math.max(0, claimed.faults.length - MAX_FAULTS);
  const layout = { width: claimed.width >>> 0, faults, more };
  if (JSON.stringify(layout) === JSON.stringify(shown)) return;
  shown = layout;
  connection.edit({ op: "layout", layout });
  toggle.hidden = !faults.length;
  const [count, ...noun] = counted(faults.length + more, "layout fault").split(" ");
  toggle.replaceChildren(`⚠ ${count}`, h("span", {}, ` ${noun.join(" ")}`));
  find("#tray-more").textContent = more ? `These are the first ${MAX_FAULTS}.` : "";
  if (!faults.length) tray.hidePopover();
  fill(find("ol", tray), faults, drawFault);
}

find(".primary", tray).addEventListener("click", () => {
  if (!shown) return;
  const lines = shown.faults.map(
    ({ kind, selector, detail }) => `- ${kind} at ${selector}: ${detail}`,
  );
  if (shown.more) lines.push(`- and ${shown.more} more`);
  const prompt = [`At a width of ${shown.width} px, the page has these faults:`, ...lines].join(
    "\n",
  );
  // The frame wrote the selectors and the details, so they must not pass for the general's words.
  const topic = { tag: "layout-warnings", page: linkedPage(), slot: "layout" };
  connection.edit({ op: "put", item: newItem(topic, prompt, [], "page") });
  tray.hidePopover();
});
