// The buttons that give orders, and the general's words that go with them.

import { on, post, withPage } from "../frame/bridge.js";
import { newUid } from "../text.js";

/** A button that has come under a still pointer takes no press for this long. */
const ARMING_MS = 600;

/** @type {WeakMap<Element, number>} */
const appeared = new WeakMap();
let movedAt = 0;
/** The request that was open when writing began in each box. @type {WeakMap<Element, unknown>} */
const writtenFor = new WeakMap();
/** The orders whose outcome is not known yet. @type {Map<string, {json: string, fields: Field[], words: string}>} */
const given = new Map();

/** @typedef {HTMLTextAreaElement | HTMLInputElement} Field */

/** @param {Element | null | undefined} button */
const orderOf = (button) => JSON.parse(button?.getAttribute("data-order") ?? "{}");

/** The button that Enter presses. @param {Element} box */
const firstButton = (box) => box.parentElement?.querySelector("button");

/** @param {Field} field @param {string} message */
function showError(field, message) {
  field.setCustomValidity(message);
  field.reportValidity();
}

/** @param {string} question @param {string} label */
function confirmed(question, label) {
  const [dialog, form, text] = ["dialog", "form", "p"].map((tag) => document.createElement(tag));
  const [cancel, confirm] = ["Cancel", label].map((it) =>
    Object.assign(document.createElement("button"), { textContent: it, value: it }),
  );
  confirm.className = "primary";
  text.textContent = question;
  form.setAttribute("method", "dialog");
  form.append(text, cancel, confirm);
  dialog.append(form);
  dialog.dataset.forumIgnore = "";
  document.body.append(dialog);
  /** @type {HTMLDialogElement} */ (dialog).showModal();
  return new Promise((done) => {
    dialog.addEventListener("close", () => {
      done(Reflect.get(dialog, "returnValue") === label);
      dialog.remove();
    });
  });
}

/** @param {HTMLElement} button */
async function give(button) {
  const [order, { words: key, ask }] = [orderOf(button), button.dataset];
  const box = key ? button.parentElement?.querySelector("textarea") : null;
  const named = /** @type {Field[]} */ ([
    ...(box?.parentElement?.querySelectorAll("[name]") ?? []),
  ]);
  if (box && key) {
    const isForThis = !writtenFor.has(box) || writtenFor.get(box) === order.request;
    writtenFor.set(box, order.request);
    if (box.value && !isForThis) {
      return showError(
        box,
        "The task has moved on since you began to write. Read it, and press again.",
      );
    }
    if (!box.value.trim() && button.hasAttribute("data-needs-words"))
      return showError(box, "Write something first.");
    order[key] = box.value.trim();
    for (const { name, value } of named) order[name] = value;
  }
  if (ask && !(await confirmed(ask, button.textContent ?? ""))) return;
  const json = JSON.stringify(order);
  // The server takes one uid only once.
  const uid = [...given].find(([, it]) => it.json === json)?.[0] ?? newUid();
  const fields = box ? [box, ...named.filter((it) => it.matches("input"))] : [];
  given.set(uid, { json, fields, words: box?.value ?? "" });
  post({ type: "order", uid, order });
}

addEventListener("mousemove", () => {
  movedAt = performance.now();
});
withPage(() => {
  for (const button of document.querySelectorAll("[data-order]")) {
    if (!appeared.has(button)) appeared.set(button, performance.now());
  }
});
addEventListener("click", ({ target, detail }) => {
  const button = target instanceof HTMLElement && target.closest("button[data-order]");
  if (!(button instanceof HTMLElement) || detail > 1) return;
  const since = appeared.get(button) ?? 0;
  const isSurprise = detail === 1 && movedAt < since && performance.now() - since < ARMING_MS;
  if (!isSurprise) give(button);
});
addEventListener("beforeinput", ({ target }) => {
  if (!(target instanceof HTMLTextAreaElement)) return;
  target.setCustomValidity("");
  if (!target.value) writtenFor.set(target, orderOf(firstButton(target)).request);
});
addEventListener(
  "keydown",
  (event) => {
    const { target, key, shiftKey, ctrlKey, metaKey, isComposing } = event;
    if (!(target instanceof HTMLTextAreaElement) || key !== "Enter" || shiftKey || isComposing)
      return;
    if (target.rows > 1 && !ctrlKey && !metaKey) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const button = firstButton(target);
    if (button && target.value.trim()) give(button);
  },
  true,
);

// Words stay in their box until their order has gone through.
on("parts", ({ outcomes }) => {
  for (const { uid, stage } of outcomes) {
    const order = given.get(uid);
    if (!order || stage === "running") continue;
    given.delete(uid);
    for (const field of stage === "refused" ? [] : order.fields) {
      field.value = field.matches("input") ? "" : field.value.replace(order.words, "");
      writtenFor.delete(field);
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
});
