// The page's diagrams, and which whiteboard belongs to each: by its `id`, or with none by its content.

/** @import { Diagram } from "../protocol.ts" */
/** @typedef {{id: string, page: string | null, name: string | null, source: string | null}} SavedBoard */
import { likeness, uidOf } from "../text.js";
import { request } from "./connection.js";
import { linkedPage, postToFrame } from "./iframe.js";

const LEAST_LIKENESS = 0.4;

/** @type {Diagram[]} */
export let diagrams = [];

/** Fires `change` when the page has drawn its diagrams anew. */
export const diagramEvents = new EventTarget();

/** Without the line that names its kind, which many share. @param {string | null} source */
const contentOf = (source) => String(source).replace(/^.*\n/, "");

/** For each diagram, the id of its board and whether anything is saved there. */
export async function boardsOfDiagrams() {
  const [all, page] = [diagrams, linkedPage()];
  /** @type {SavedBoard[]} */
  const saved = await (await request("whiteboards")).json();
  const idOf = (/** @type {string} */ name) => uidOf(page ? `${page}\n${name}` : name);
  const ids = await Promise.all(all.map(({ id }) => id && idOf(id)));

  const free = saved.filter(
    (it) => (it.page ?? undefined) === page && !it.name && !ids.includes(it.id),
  );
  const pairs = all.flatMap(({ id, source }, at) =>
    id
      ? []
      : free.map((board) => ({
          at,
          board,
          like: likeness(contentOf(source), contentOf(board.source)),
        })),
  );
  for (const { at, board, like } of pairs.sort((a, b) => b.like - a.like)) {
    const fits = like >= LEAST_LIKENESS || pairs.length === 1;
    if (fits && !ids[at] && !ids.includes(board.id)) ids[at] = board.id;
  }
  for (const [at, { source }] of all.entries()) {
    for (let twins = 0; !ids[at]; twins++) {
      const id = await idOf(`${twins} ${source}`);
      if (!ids.includes(id)) ids[at] = id;
    }
  }
  return all.map((diagram, at) => ({
    diagram,
    id: ids[at],
    isSaved: saved.some(({ id }) => id === ids[at]),
  }));
}

/** @param {Diagram[]} claimed What the frame says that it has. */
export async function noteDiagrams(claimed) {
  diagrams = [...claimed].map(({ id, source, isBroken }) => ({
    id: String(id).slice(0, 200),
    source: String(source),
    isBroken,
  }));
  diagramEvents.dispatchEvent(new Event("change"));
  if (!diagrams.some(({ isBroken }) => isBroken)) return;
  // With no server there is no way to a drawing, and the next one loads the page anew.
  const boards = await boardsOfDiagrams().catch(() => []);
  const ats = boards.flatMap(({ diagram, isSaved }, at) => (diagram.isBroken && isSaved ? at : []));
  postToFrame({ type: "drawn", ats });
}
