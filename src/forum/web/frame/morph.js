// Making the page like a new version of it. A node that is the same by its id or its content stays,
// and with it the caret, the selection, and whatever was typed or unfolded.

import { likeness } from "../text.js";
import { fieldSelector } from "./selectors.js";

/** The forum has put it there, so no version has it. */
const ADDED = "[data-forum-added]";
/** Somebody else draws what is inside. */
const OPAQUE = "[data-part], .forum-diagram";
const KEYED = "[id], input[name], select[name], textarea[name]";
/** Two elements that differ in one of these are not the same thing. */
const TELLING = ["type", "name", "aria-label", "data-forum-prompt", "data-source"];
/** Among more nodes that have changed, they are paired in order. */
const MAX_COMPARED = 30;

/** @param {Node} node */
function keyOf(node) {
  if (!(node instanceof Element && node.matches(KEYED))) return null;
  return fieldSelector(node) ?? `${node.localName}#${node.getAttribute("id")}`;
}

/** @param {Node} node */
function kindOf(node) {
  const telling = node instanceof Element ? TELLING.map((name) => node.getAttribute(name)) : [];
  return JSON.stringify([
    node.nodeName,
    ...telling,
    node instanceof HTMLOptionElement && node.label,
  ]);
}

/** @param {Node} node */
const contentOf = (node) =>
  kindOf(node) + (node instanceof Element && node.matches(OPAQUE) ? "" : node.textContent);

/** @template Value @param {Value[]} values @param {(value: Value) => string | null} name */
function grouped(values, name) {
  /** @type {Map<string | null, Value[]>} */
  const groups = new Map();
  for (const value of values) {
    const key = name(value);
    groups.get(key)?.push(value) ?? groups.set(key, [value]);
  }
  return groups;
}

class Patch {
  /** Those that have found no place so far. @type {Set<ChildNode>} */
  spare = new Set();
  /** @type {Set<Node>} */
  used = new Set();

  /** @param {Element} root */
  constructor(root) {
    const isOurs = (/** @type {Element} */ it) => {
      const owner = it.parentElement?.closest(`${OPAQUE}, ${ADDED}`);
      return !owner || owner.contains(root);
    };
    this.keyed = grouped([...root.querySelectorAll(KEYED)].filter(isOurs), keyOf);
  }

  /** For each of `wanted`, the live node that is to become it. @param {Element} parent @param {Node[]} wanted */
  pair(parent, wanted) {
    const old = [...parent.childNodes].filter(
      (it) => !(it instanceof Element && it.matches(ADDED)),
    );
    for (const node of old) if (!this.used.has(node)) this.spare.add(node);
    const claim = (/** @type {ChildNode | undefined} */ node) => {
      if (node) this.used.add(node) && this.spare.delete(node);
      return node;
    };
    const plain = old.filter((node) => !keyOf(node));
    const same = grouped(plain, contentOf);
    const exact = wanted.map((node) => {
      const key = keyOf(node);
      if (!key) return claim(same.get(contentOf(node))?.shift());
      const free = this.keyed.get(key)?.filter((it) => !this.used.has(it) && !it.contains(parent));
      // Two forms with no id may have fields of one name.
      return claim(
        free?.find((it) => it.parentNode === parent) ??
          (this.keyed.get(key)?.length === 1 ? free?.[0] : undefined),
      );
    });

    const alike = grouped(
      plain.filter((node) => !this.used.has(node)),
      kindOf,
    );
    return exact.map((found, at) => {
      const node = wanted[at];
      const others = found || keyOf(node) ? undefined : alike.get(kindOf(node));
      if (!others?.length) return found;
      const score = (/** @type {Node} */ it) =>
        likeness(it.textContent ?? "", node.textContent ?? "");
      const scores = others.length > 1 && others.length <= MAX_COMPARED ? others.map(score) : [0];
      return claim(others.splice(scores.indexOf(Math.max(...scores)), 1)[0]);
    });
  }

  /** @param {Element} parent @param {ParentNode} source */
  children(parent, source) {
    const wanted = [...source.childNodes];
    const found = this.pair(parent, wanted);
    const staying = new Set(found);
    let cursor = parent.firstChild;
    wanted.forEach((node, at) => {
      const mayHoldOld = node instanceof Element && node.querySelector(KEYED);
      const live = found[at] ?? (mayHoldOld ? document.importNode(node) : node);
      while (cursor && !staying.has(cursor)) cursor = cursor.nextSibling;
      if (live === cursor) cursor = live.nextSibling;
      else place(live, parent, cursor);
      if (live !== node) this.node(live, node);
    });
  }

  /** @param {Node} live @param {Node} source */
  node(live, source) {
    if (!(live instanceof Element && source instanceof Element)) {
      if (live.nodeValue !== source.nodeValue) live.nodeValue = source.nodeValue;
    } else if (!live.isEqualNode(source) && !live.matches("[data-part]")) {
      copyAttributes(live, source);
      if (!live.matches(OPAQUE)) this.children(live, source);
    }
  }
}

/** @param {Node} node @param {Element} parent @param {Node | null} next */
function place(node, parent, next) {
  // Unlike an insertion, a move keeps the focus and what has been scrolled.
  const move = Reflect.get(parent, "moveBefore");
  if (move && node.getRootNode() === parent.getRootNode()) move.call(parent, node, next);
  else parent.insertBefore(node, next);
}

/** @param {Element} live @param {Element} source */
export function copyAttributes(live, source) {
  const isSameVersion = live.getAttribute("data-version") === source.getAttribute("data-version");
  const isGenerals = (/** @type {string} */ name) =>
    name === "open" && live.matches("details") && isSameVersion;
  for (const { name } of [...live.attributes]) {
    if (!source.hasAttribute(name) && !isGenerals(name)) live.removeAttribute(name);
  }
  for (const attribute of source.attributes) {
    if (live.getAttribute(attribute.name) !== attribute.value && !isGenerals(attribute.name)) {
      live.setAttributeNode(/** @type {Attr} */ (attribute.cloneNode()));
    }
  }
}

/**
 * Makes the children of `live` like those of `source`, which is used up.
 * @param {Element} live
 * @param {ParentNode} source
 */
export function morph(live, source) {
  const [patch, focused] = [new Patch(live), document.activeElement];
  patch.children(live, source);
  for (const node of patch.spare) node.remove();
  if (focused instanceof HTMLElement && focused !== document.activeElement && document.hasFocus()) {
    focused.focus({ preventScroll: true });
  }
}
