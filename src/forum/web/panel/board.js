// Saving a whiteboard. This module, and the pack behind it, load when one is first opened.

/** @import { Attachment } from "../protocol.ts" */
/** @import { Shape } from "./drawing.js" */
import { request } from "./connection.js";
import { find, h, toast } from "./dom.js";

/**
 * An Excalidraw file, with the diagram that it began as.
 * @typedef {object} Scene
 * @property {"excalidraw"} type
 * @property {number} version
 * @property {Shape[]} elements
 * @property {Record<string, unknown>} files
 * @property {Origin} vexillum
 */

/**
 * @typedef {object} Origin
 * @property {string} source
 * @property {Shape[]} original
 * @property {string} [page]
 * @property {string} [id] The diagram's, if it has one.
 * @property {boolean} [isDrawnOn]
 * @property {string} [accepted] A later source, in spite of which the general has kept their drawing.
 * @property {string} [note] Until it is queued.
 */

const PAUSE_MS = 400;
const RETRY_MS = 2000;

const packUrl = new URL("../pack/", import.meta.url).href;
Object.assign(window, { EXCALIDRAW_ASSET_PATH: packUrl });
document.head.append(h("link", { rel: "stylesheet", href: `${packUrl}whiteboard.css` }));
export const pack = await import(`${packUrl}whiteboard.js`);

/** One diagram's drawing, which is saved shortly after every stroke. */
class Board {
  /** @type {Scene | null} */
  scene = null;
  isSaved = true;
  /** The scene as this tab last read or wrote it. */
  #stored = "null";
  #timer = 0;
  #saving = Promise.resolve();

  /** @param {string} id */
  constructor(id) {
    this.path = `whiteboards/${id}`;
  }

  async #read() {
    return (await request(`${this.path}/scene`)).text();
  }

  async load() {
    this.#stored = await this.#read();
    this.scene = JSON.parse(this.#stored);
  }

  /** @param {Scene} scene */
  change(scene) {
    this.scene = scene;
    this.isSaved = false;
    find("#board-saved").textContent = "Saving…";
    this.#saveAfter(PAUSE_MS);
  }

  /** @param {number} delay */
  #saveAfter(delay) {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => {
      this.#save().catch((error) => {
        find("#board-saved").textContent = `Not saved yet. ${error.message}`;
        this.#saveAfter(RETRY_MS);
      });
    }, delay);
  }

  #save() {
    const put = async () => {
      const { scene } = this;
      const [body, preview] = [JSON.stringify(scene), await pack.preview(scene)];
      if ((await this.#read()) !== this.#stored) {
        const [copy] = await this.#copyStored();
        toast(`Another tab has drawn here too. Its drawing is kept in ${copy.path}`);
      }
      await request(`${this.path}/preview`, { method: "PUT", body: preview });
      await request(`${this.path}/scene`, { method: "PUT", body });
      this.#stored = body;
      this.isSaved = scene === this.scene;
      if (this.isSaved) find("#board-saved").textContent = "Saved";
    };
    this.#saving = this.#saving.then(put, put);
    return this.#saving;
  }

  /** @returns {Promise<Attachment[]>} */
  async #copyStored() {
    return (await request(`${this.path}/copies`, { method: "POST" })).json();
  }

  /** A copy of the scene and its preview that never changes. */
  async copy() {
    await this.#save();
    return this.#copyStored();
  }
}

/** @type {Map<string, Board>} */
const boards = new Map();

/** @param {string} id */
export async function boardOf(id) {
  const board = boards.get(id) ?? new Board(id);
  boards.set(id, board);
  if (board.isSaved) await board.load();
  return board;
}

addEventListener("beforeunload", (event) => {
  if ([...boards.values()].some(({ isSaved }) => !isSaved)) event.preventDefault();
});
