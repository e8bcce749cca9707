// The review as it will be once the edits that wait are saved.

/** @import { Edit, Item, State } from "../protocol.ts" */

/** @param {Item[]} queue @param {Item} item @param {string} [replaces] */
function put(queue, item, replaces) {
  const isReplaced = (/** @type {Item} */ old) =>
    [item.uid, replaces].includes(old.uid) ||
    (old.slot && old.slot === item.slot && old.from === item.from);
  const at = queue.findIndex(isReplaced);
  return at < 0 ? [...queue, item] : queue.filter((old) => !isReplaced(old)).toSpliced(at, 0, item);
}

/** @param {State} state @param {Edit} edit @returns {Partial<State>} */
function effectOf({ queue, outbox, entries, ended, draft_images, last_draft }, edit) {
  switch (edit.op) {
    case "draft":
      return { draft: edit.text };
    case "attach":
    case "detach": {
      const others = draft_images.filter(({ path }) => path !== edit.image.path);
      return { draft_images: edit.op === "attach" ? [...others, edit.image] : others };
    }
    case "put": {
      const { item, replaces, from_draft } = edit;
      const isSent = [...outbox, ...entries.map((it) => it.item)].some(
        (it) => it?.uid === item.uid,
      );
      return isSent
        ? {}
        : { queue: put(queue, item, replaces), last_draft: from_draft ? item.uid : last_draft };
    }
    case "move": {
      const { uid, selector, outdated } = edit;
      return {
        queue: queue.map((item) => (item.uid === uid ? { ...item, selector, outdated } : item)),
      };
    }
    case "remove":
      return { queue: queue.filter(({ uid }) => uid !== edit.uid) };
    case "send": {
      const sent = ended ? [] : queue.filter(({ uid }) => edit.uids.includes(uid));
      return {
        outbox: [
          ...outbox,
          ...sent.map((item) => ({ ...item, from: edit.by, queued_by: item.from })),
        ],
        queue: queue.filter((item) => !sent.includes(item)),
        ended: ended ?? (edit.end ? "general" : null),
      };
    }
    default:
      return {};
  }
}

/** @param {State} saved @param {Edit[]} backlog @returns {State} */
export function withBacklog(saved, backlog) {
  const forwarded = new Set(saved.entries.map(({ item }) => item?.uid));
  const state = { ...saved, outbox: saved.outbox.filter(({ uid }) => !forwarded.has(uid)) };
  for (const edit of backlog) Object.assign(state, effectOf(state, edit));
  return state;
}

/**
 * The one edit that does what two do in a row, as for the keys of one word. There may be none.
 * @param {Edit} first
 * @param {Edit} second
 * @returns {Edit | undefined}
 */
export function joined(first, second) {
  if (first.op === "draft" && second.op === "draft") return { ...second, base: first.base };
  const isAnswer = (/** @type {Edit} */ it) =>
    it.op === "put" && it.item.from === "page" && it.item.slot;
  const isSameAnswer = isAnswer(first) && isAnswer(first) === isAnswer(second);
  return isSameAnswer || (first.op === "layout" && second.op === "layout") ? second : undefined;
}
