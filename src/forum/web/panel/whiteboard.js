// A diagram as a whiteboard. It is no modal dialog, behind which Excalidraw's own would open.

/** @import { Diagram } from "../protocol.ts" */
/** @import { Origin, Scene } from "./board.js" */
import { boardOf, pack } from "./board.js";
import { connection } from "./connection.js";
import { boardsOfDiagrams, diagramEvents } from "./diagrams.js";
import { find, toast } from "./dom.js";
import { askFrame, focusFrame, linkedPage } from "./iframe.js";
import { newItem } from "./items.js";
import { describeRedrawing } from "./redrawing.js";

const CONVERSION_MS = 60_000;

const view = find("#board");
const note = find("input", view, HTMLInputElement);
const banner = find("#board-changed");

/** @type {Whiteboard | null} */
let open = null;
let isBusy = false;

/** @param {Diagram} diagram @returns {Promise<Scene>} */
async function freshScene({ id, source }) {
  const { shapes, error } =
    (await askFrame({ type: "convert", source }, "converted", CONVERSION_MS)) ?? {};
  if (!shapes)
    throw new Error(
      `This diagram cannot become a whiteboard: ${error ?? "the page does not answer"}`,
    );
  const elements = await pack.elementsOf(shapes.elements);
  const vexillum = {
    source,
    id: id || undefined,
    page: linkedPage(),
    original: structuredClone(elements),
  };
  return { type: "excalidraw", version: 2, elements, files: shapes.files ?? {}, vexillum };
}

class Whiteboard {
  unmount = () => {};

  /**
   * @param {Awaited<ReturnType<typeof boardOf>>} board
   * @param {Scene} scene
   * @param {{id: string, name: string, diagram: Diagram | undefined}} about The diagram may have gone.
   */
  constructor(board, scene, about) {
    this.board = board;
    this.scene = scene;
    this.about = about;
  }

  /** @param {Partial<Origin>} origin @param {Partial<Scene>} [drawing] */
  change(origin, drawing) {
    this.scene = { ...this.scene, ...drawing, vexillum: { ...this.scene.vexillum, ...origin } };
    this.board.change(this.scene);
  }

  mount() {
    this.unmount();
    const onDraw = (/** @type {Partial<Scene>} */ drawing) =>
      this.change({ isDrawnOn: true }, drawing);
    this.unmount = pack.mount(find("#canvas"), this.scene, onDraw);
    this.showBanner();
  }

  showBanner() {
    const [{ source, accepted }, { diagram }] = [this.scene.vexillum, this.about];
    banner.hidden = !!diagram && [source, accepted].includes(diagram.source);
    const what = diagram ? "changed this diagram" : "taken this diagram off the page";
    find("p", banner).textContent = `The agent has ${what}. This is your drawing.`;
    for (const id of ["#board-renew", "#board-restart"])
      find(id).hidden = !diagram || diagram.isBroken;
  }

  async follow() {
    this.about.diagram = (await boardsOfDiagrams()).find(({ id }) => id === this.about.id)?.diagram;
    this.showBanner();
  }

  async startOver() {
    if (!this.about.diagram) return;
    const fresh = await freshScene(this.about.diagram);
    if (this.scene.vexillum.isDrawnOn) {
      const [copy] = await this.board.copy();
      toast(`Your drawing is kept in ${copy.path}`);
    }
    this.scene = fresh;
    this.change({ note: note.value });
    this.mount();
  }

  async queue() {
    const [{ elements, vexillum }, { name, diagram }] = [this.scene, this.about];
    const changes = describeRedrawing(vexillum.original, elements).map((change) => `- ${change}`);
    const prompt = [
      note.value.trim(),
      ...(changes.length ? changes : ["No shape was added, removed, moved or relabelled."]),
      vexillum.source !== diagram?.source && "It was drawn on an earlier version of the diagram.",
    ];
    const topic = { tag: "whiteboard", page: linkedPage(), text: name, target: { diagram: name } };
    this.board.scene = this.scene;
    const item = newItem(topic, prompt.filter(Boolean).join("\n"), await this.board.copy());
    connection.edit({
      op: "put",
      item: { ...item, outdated: vexillum.source !== diagram?.source },
    });
    if (vexillum.note) this.change({ note: undefined });
    show(null);
  }
}

/** @param {Whiteboard | null} whiteboard */
function show(whiteboard) {
  open?.unmount();
  open = whiteboard;
  view.hidden = !whiteboard;
  for (const id of ["#bar", "#stage", "#panel", "#note"]) find(id).inert = !!whiteboard;
  if (whiteboard) whiteboard.mount();
  else focusFrame();
}

/** A press is passed over while the last one is dealt with. @param {() => Promise<void> | undefined} work */
async function once(work) {
  if (isBusy) return;
  isBusy = true;
  await work()?.catch(toast);
  isBusy = false;
}

/** @param {number} at Its place among the page's diagrams. */
export const openBoard = (at) =>
  once(async () => {
    const { id, diagram } = (await boardsOfDiagrams())[at];
    const board = await boardOf(id);
    const kept = board.scene;
    const scene =
      kept && (kept.vexillum.isDrawnOn || diagram.isBroken) ? kept : await freshScene(diagram);
    const name = diagram.id || `diagram ${at + 1}`;
    note.value = scene.vexillum.note = kept?.vexillum.note ?? "";
    find("#board-title").textContent = `Whiteboard: ${name}`;
    find("#board-saved").textContent = "";
    show(new Whiteboard(board, scene, { id, name, diagram }));
  });

note.addEventListener("input", () => open?.change({ note: note.value }));
find("#board-keep").addEventListener("click", () => {
  open?.change({ accepted: open.about.diagram?.source });
  banner.hidden = true;
});
for (const id of ["#board-renew", "#board-restart"]) {
  find(id).addEventListener("click", () => once(() => open?.startOver()));
}
find("#board-close").addEventListener("click", () => show(null));
find("form", view).addEventListener("submit", (event) => {
  event.preventDefault();
  once(() => open?.queue());
});
// On the canvas, Escape ends a label or drops a tool.
find("form", view).addEventListener("keydown", ({ key, isComposing }) => {
  if (key === "Escape" && !isComposing) show(null);
});
diagramEvents.addEventListener("change", () => open?.follow().catch(toast));
