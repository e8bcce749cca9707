// The panel's WebSocket connection to the server.
//
// An edit waits in a backlog, which outlasts a reload, until the server says that it is saved. The
// panel shows the server's state with the backlog laid over it, so it works on while offline.

/** @import { Edit, Look, Parts, State } from "../protocol.ts" */
import { newUid } from "../text.js";
import { joined, withBacklog } from "./backlog.js";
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
  /** The edits that await their receipt. @type {Edit[]} */
  #inFlight = [];
  /** The newest edit, until it is sent. @type {Edit | undefined} */
  #unsent;
  #writer = newUid();
  #count = 0;
  #timer = 0;
  /** @type {WebSocket | null} */
  #socket = null;
  #storedLook = tabStorage("look", /** @type {Look} */ ({}));
  /** A reload shows the newest version. @type {Look} */
  look = { ...this.#storedLook.get(), version: undefined };
  /** Of one of vx's own pages. @type {Parts} */
  parts = {};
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
      const update = JSON.parse(data);
      this.#receive(update);
      if (update.state?.subject) this.changeLook({});
    };
    socket.onclose = () => {
      this.#socket = null;
      this.#inFlight = [];
      this.#changed();
      setTimeout(() => this.connect(), RETRY_MS);
    };
  }

  /**
   * @param {object} update
   * @param {Partial<State>} [update.state]
   * @param {Parts} [update.parts]
   * @param {{saved: boolean, refused: string[]}} [update.receipt]
   * @param {string} [update.refused] Why an order was not taken.
   */
  #receive({ state, parts = {}, receipt, refused = receipt?.refused[0] }) {
    // A new server has not drawn the page yet, and what was shown still is.
    Object.assign(this.#state, state, { own: state?.own ?? this.#state.own });
    Object.assign(this.parts, parts);
    this.look.version ??= this.#state.own?.shown;
    const applied = new Map(this.#state.applied);
    const isSaved = (/** @type {Edit} */ edit) =>
      (receipt?.saved && this.#inFlight.includes(edit)) ||
      (edit.number && edit.number[1] <= (applied.get(edit.number[0]) ?? 0));
    this.#backlog = this.#backlog.filter((edit) => !isSaved(edit));
    this.#stored.set(this.#backlog);
    if (receipt) this.#inFlight = [];
    if (refused) toast(`Refused: ${refused}.`);
    this.#flush(receipt?.saved === false ? 4 * RETRY_MS : 0);
    this.#changed();
    this.dispatchEvent(new CustomEvent("parts", { detail: parts }));
  }

  /** @param {...Edit} edits */
  edit(...edits) {
    for (const edit of edits) {
      const both = this.#unsent && joined(this.#unsent, edit);
      if (both) this.#backlog.pop();
      this.#unsent = { ...(both ?? edit), number: [this.#writer, ++this.#count] };
      this.#backlog.push(this.#unsent);
    }
    this.#stored.set(this.#backlog);
    this.#flush(edits.every(({ op }) => op === "draft") ? TYPING_MS : 0);
    this.#changed();
  }

  /** Resolves once all is saved, or the server is gone. */
  async saved() {
    this.#flush(0);
    while (this.online && this.hasUnsaved) {
      await new Promise((done) => this.addEventListener("change", done, { once: true }));
    }
  }

  /** @param {Look} change */
  changeLook(change) {
    this.look = { ...this.look, ...change };
    this.#storedLook.set(this.look);
    if (this.#state.subject !== "page") this.#socket?.send(asJson({ look: this.look }));
  }

  /**
   * It waits in no backlog: by the time that the server is back, it may not be meant any more.
   * @param {string} uid
   * @param {unknown} order
   */
  order(uid, order) {
    if (this.#socket) this.#socket.send(asJson({ uid, order }));
    else toast("Nothing was done: the forum's server cannot be reached. vx muster starts it.");
  }

  /** @param {number} delay */
  #flush(delay) {
    clearTimeout(this.#timer);
    if (delay) {
      this.#timer = window.setTimeout(() => this.#flush(0), delay);
    } else if (this.#socket && !this.#inFlight.length && this.#backlog.length) {
      const batch = [];
      let size = 0;
      for (const json of this.#backlog.map(asJson)) {
        size += json.length;
        if (batch.length && size > MAX_BATCH_BYTES) break;
        batch.push(json);
      }
      this.#inFlight = this.#backlog.slice(0, batch.length);
      this.#unsent = undefined;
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

  /** The review with the backlog laid over it, if the server has been heard from. */
  get state() {
    return this.#state.file ? withBacklog(/** @type {State} */ (this.#state), this.#backlog) : null;
  }
}

/** Half of a surrogate pair is no text, and would spoil the whole message. @param {unknown} message */
const asJson = (message) =>
  JSON.stringify(message, (_, value) =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value,
  );

export const connection = new Connection();
