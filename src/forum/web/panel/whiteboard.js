// A diagram as a whiteboard. This module, and the pack behind it, load when one is first opened.

/** @import { Attachment, Diagram } from "../protocol.ts" */
/** @import { Shape } from "./redrawing.js" */
import { connection, request } from "./connection.js";
import { find, h, toast } from "./dom.js";
import { newItem } from "./items.js";
import { describeRedrawing } from "./redrawing.js";

/**
 * An Excalidraw file, with the diagram that it began as.
 * @typedef {object} Scene
 * @property {"excalidraw"} type
 * @property {number} version
 * @property {Shape[]} elements
 * @property {Record<string, unknown>} files
 * @property {{source: string, original: Shape[], isDrawnOn?: boolean, accepted?: string}} vexillum
 */

const PAUSE_MS = 400;
const RETRY_MS = 2000;

const packUrl = new URL("../pack/", import.meta.url).href;
Object.assign(window, { EXCALIDRAW_ASSET_PATH: packUrl });
document.head.append(h("link", { rel: "stylesheet", href: `${packUrl}whiteboard.css` }));
const pack = await import(`${packUrl}whiteboard.js`);

const dialog = find("#board", document, HTMLDialogElement);
const note = find("input", dialog, HTMLInputElement);
const banner = find("#board-changed");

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

/** @param {string} name */
async function boardOf(name) {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(name));
  const bytes = [...new Uint8Array(hash, 0, 6)];
  const id = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const board = boards.get(id) ?? new Board(id);
  boards.set(id, board);
  if (board.isSaved) await board.load();
  return board;
}

/** @param {Diagram} diagram @returns {Promise<Scene>} */
async function freshScene({ source, elements: skeletons, files = {} }) {
  const elements = await pack.elementsOf(skeletons);
  const vexillum = { source: String(source), original: structuredClone(elements) };
  return { type: "excalidraw", version: 2, elements, files, vexillum };
}

/** @param {Diagram} diagram */
export async function openBoard(diagram) {
  const name = String(diagram.name).slice(0, 200);
  const board = await boardOf(name);
  let scene = board.scene?.vexillum.isDrawnOn ? board.scene : await freshScene(diagram);
  let unmount = () => {};

  const edit = () => {
    unmount();
    const { source, accepted } = scene.vexillum;
    banner.hidden = [source, accepted].includes(diagram.source);
    unmount = pack.mount(find("#canvas"), scene, (/** @type {Partial<Scene>} */ drawing) => {
      scene = { ...scene, ...drawing, vexillum: { ...scene.vexillum, isDrawnOn: true } };
      board.change(scene);
    });
  };
  find("#board-keep").onclick = () => {
    scene = { ...scene, vexillum: { ...scene.vexillum, accepted: diagram.source } };
    board.change(scene);
    banner.hidden = true;
  };
  const renew = async () => {
    const [copy] = await board.copy();
    toast(`Your drawing is kept in ${copy.path}`);
    scene = await freshScene(diagram);
    board.change(scene);
    edit();
  };
  find("#board-renew").onclick = () => renew().catch(toast);

  const queue = async () => {
    board.scene = scene;
    const changes = describeRedrawing(scene.vexillum.original, scene.elements);
    const lines = changes.length
      ? changes.map((change) => `- ${change}`)
      : ["No shape was added, removed, moved or relabelled."];
    if (scene.vexillum.source !== diagram.source)
      lines.push("It was drawn on an earlier version of the diagram.");
    const prompt = [note.value.trim(), ...lines].filter(Boolean).join("\n");
    const topic = { tag: "whiteboard", text: name, target: { diagram: name } };
    connection.edit({ op: "put", item: newItem(topic, prompt, await board.copy()) });
    note.value = "";
    dialog.close();
  };
  const form = find("form", dialog);
  form.onsubmit = (event) => {
    event.preventDefault();
    queue().catch(toast);
  };
  form.onreset = () => dialog.close();
  dialog.onclose = () => unmount();

  find("#board-title").textContent = `Whiteboard: ${name}`;
  find("#board-saved").textContent = "";
  dialog.showModal();
  edit();
}

// In the whiteboard, Escape ends a label or drops a tool.
dialog.addEventListener(
  "keydown",
  (event) => {
    const isOnCanvas = find("#canvas").contains(/** @type {Node} */ (event.target));
    if (event.key === "Escape" && isOnCanvas) event.preventDefault();
  },
  true,
);
addEventListener("beforeunload", (event) => {
  if ([...boards.values()].some(({ isSaved }) => !isSaved)) event.preventDefault();
});
