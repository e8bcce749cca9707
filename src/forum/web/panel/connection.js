// The panel's WebSocket connection to the server.
//
// An edit waits in a backlog, which outlasts a reload, until the server says that it is saved. The
// panel shows the server's state with the backlog laid over it, so it works on while offline.

/** @import { Edit, Item, State } from "../protocol.ts" */
import { toast } from "./dom.js";

const RETRY_MS = 500;
const TYPING_MS = 300;
const MAX_BATCH_BYTES = 4 << 20;

/**
 * A value that this tab keeps over a reload.
 * @template Value
 * @param {string} name
 * @param {Value} fallback
 */
export function tabStorage(name, fallback) {
  const key = `${location.pathname}${name}`;
  return {
    /** @returns {Value} */
    get: () => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? fallback,
    /** @param {Value} value */
    set(value) {
      try {
        sessionStorage.setItem(key, JSON.stringify(value));
      } catch {
        // Over the quota. An older value must not come back in its place.
        sessionStorage.removeItem(key);
      }
    },
  };
}

/** @param {string} path @param {RequestInit} [options] */
export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The forum's server cannot be reached.");
  });
  if (!response.ok) throw new Error(`Refused: ${await response.text()}.`);
  return response;
}

class Connection extends EventTarget {
  /** @type {Partial<State>} */
  #state = {};
  #stored = tabStorage("backlog", /** @type {Edit[]} */ ([]));
  #backlog = this.#stored.get();
  /** How many edits at the start of the backlog await their receipt. */
  #inFlight = 0;
  #timer = 0;
  /** @type {WebSocket | null} */
  #socket = null;
  /** Counts the connections that were made. */
  connections = 0;

  get online() {
    return this.#socket !== null;
  }

  /** Whether closing the tab would lose something. */
  get hasUnsaved() {
    return this.#backlog.some(({ op }) => op !== "layout");
  }

  connect() {
    const socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
    socket.onmessage = ({ data }) => {
      if (this.#socket !== socket) this.connections++;
      this.#socket = socket;
      this.#receive(JSON.parse(data));
    };
    socket.onclose = () => {
      this.#socket = null;
      this.#inFlight = 0;
      this.#changed();
      setTimeout(() => this.connect(), RETRY_MS);
    };
  }

  /** @param {{state?: Partial<State>, receipt?: {saved: boolean, refused: string[]}}} update */
  #receive({ state, receipt }) {
    Object.assign(this.#state, state);
    if (receipt) {
      if (receipt.saved) this.#backlog.splice(0, this.#inFlight);
      if (receipt.refused.length) toast(`Refused: ${receipt.refused[0]}.`);
      this.#inFlight = 0;
      this.#stored.set(this.#backlog);
    }
    this.#flush(receipt?.saved === false ? 4 * RETRY_MS : 0);
    this.#changed();
  }

  /** @param {...Edit} edits */
  edit(...edits) {
    for (const edit of edits) {
      const isReplaced = edit.op === "draft" || edit.op === "layout";
      this.#backlog = this.#backlog.filter(
        (old, at) => at < this.#inFlight || !isReplaced || old.op !== edit.op,
      );
      this.#backlog.push(edit);
    }
    this.#stored.set(this.#backlog);
    this.#flush(edits.every(({ op }) => op === "draft") ? TYPING_MS : 0);
    this.#changed();
  }

  /** @param {number} delay */
  #flush(delay) {
    clearTimeout(this.#timer);
    if (delay) {
      this.#timer = window.setTimeout(() => this.#flush(0), delay);
    } else if (this.#socket && !this.#inFlight && this.#backlog.length) {
      const batch = [];
      let size = 0;
      for (const edit of this.#backlog) {
        // Half of a surrogate pair is no text, and would spoil the whole batch.
        const json = JSON.stringify(edit, (_, value) =>
          typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value,
        );
        size += json.length;
        if (batch.length && size > MAX_BATCH_BYTES) break;
        batch.push(json);
      }
      this.#inFlight = batch.length;
      this.#socket.send(`[${batch.join(",")}]`);
    }
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  /** The error that the server reports, if any. */
  get fault() {
    return this.#state.fault ?? null;
  }

  /**
   * The review as it will be once the backlog is saved, if the server has been heard from.
   * @returns {State | null}
   */
  get state() {
    if (!this.#state.file) return null;
    const state = { .../** @type {State} */ (this.#state) };
    const gone = new Set(state.entries.map(({ item }) => item?.uid));
    state.outbox = state.outbox.filter(({ uid }) => !gone.has(uid));
    for (const { uid } of state.outbox) gone.add(uid);
    for (const edit of this.#backlog) {
      if (edit.op === "draft") state.draft = edit.text;
      if (edit.op === "put" && !gone.has(edit.item.uid)) state.queue = put(state.queue, edit.item);
      if (edit.op === "remove") state.queue = state.queue.filter(({ uid }) => uid !== edit.uid);
      if (edit.op === "send" && !state.ended) {
        const sent = state.queue.filter(({ uid }) => edit.uids.includes(uid));
        const sentItems = sent.map((item) => ({ ...item, from: edit.by, queued_by: item.from }));
        state.outbox = [...state.outbox, ...sentItems];
        state.queue = state.queue.filter((item) => !sent.includes(item));
      }
    }
    return state;
  }
}

/** @param {Item[]} queue @param {Item} item */
function put(queue, item) {
  const isReplaced = (/** @type {Item} */ old) =>
    old.uid === item.uid || (old.slot && old.slot === item.slot && old.from === item.from);
  const at = queue.findIndex(isReplaced);
  return at < 0 ? [...queue, item] : queue.filter((old) => !isReplaced(old)).toSpliced(at, 0, item);
}

export const connection = new Connection();
