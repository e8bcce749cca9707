// Mermaid diagrams. They are drawn and converted here, in the sandbox, since their source is the
// agent's. A page with none loads nothing of the pack.

import { post } from "./bridge.js";

const packUrl = new URL("../pack/diagram.js", import.meta.url).href;
const dark = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} tag @param {...(Node | string)} children */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** Whether the page is dark behind `element`, judged by its text colour. @param {Element} element */
function isOnDark(element) {
  const [red, green, blue] = (getComputedStyle(element).color.match(/[\d.]+/g) ?? []).map(Number);
  return red + green + blue > 3 * 128;
}

class Figure {
  element = make("figure");

  /** @param {Element} block @param {number} at */
  constructor(block, at) {
    const outer = block.matches("pre > code") ? (block.parentElement ?? block) : block;
    for (const lineBreak of block.querySelectorAll("br")) lineBreak.replaceWith("<br>");
    const text = (block.textContent ?? "").replace(/^\s*\n/, "").trimEnd();
    this.source = text.replaceAll(new RegExp(`^${text.match(/^[ \t]*/)}`, "gm"), "");
    this.name = outer.id || `diagram ${at + 1}`;
    this.element.className = "forum-diagram";
    if (outer.id) this.element.id = outer.id;
    outer.replaceWith(this.element);
  }

  /** @param {...(Node | string)} why */
  showSource(...why) {
    this.element.replaceChildren(make("pre", this.source), make("figcaption", ...why));
  }

  /** @param {unknown} error */
  showError(error) {
    const message = error instanceof Error ? error.message : String(error);
    this.showSource(make("strong", "This diagram cannot be drawn."), make("pre", message));
  }

  async draw() {
    const pack = await import(packUrl);
    const picture = make("div");
    picture.innerHTML = await pack.draw(this.source, isOnDark(this.element));
    const button = make("button", "Open as whiteboard");
    const caption = make("figcaption", button);
    button.addEventListener("click", async () => {
      try {
        const { elements, files } = await pack.convert(this.source);
        post({
          type: "whiteboard",
          diagram: { name: this.name, source: this.source, elements, files },
        });
      } catch (error) {
        caption.replaceChildren(`This diagram cannot become a whiteboard: ${error}`);
      }
    });
    this.element.replaceChildren(picture, caption);
  }
}

/** @param {boolean} hasPack */
export async function drawDiagrams(hasPack) {
  const blocks = [...document.querySelectorAll(".mermaid, code.language-mermaid")];
  const figures = blocks.map((block, at) => new Figure(block, at));
  if (!hasPack) {
    for (const figure of figures) {
      figure.showSource(
        "Run ",
        make("code", "vx forum setup"),
        " once to see this diagram drawn, and to redraw it.",
      );
    }
    return;
  }
  const drawAll = async () => {
    for (const figure of figures) await figure.draw().catch((error) => figure.showError(error));
  };
  dark.addEventListener("change", drawAll);
  await drawAll();
}
