// Forms and buttons that answer with no script of their own. An answer goes into the queue, where
// a later one to the same question takes its place.

import { marks, post, withMarks } from "./bridge.js";
import { oneLine, selectorOf, targetOf } from "./selectors.js";

/** @param {Element} control */
function labelOf(control) {
  const label = /** @type {HTMLInputElement} */ (control).labels?.[0]?.cloneNode(true);
  if (!(label instanceof Element)) return oneLine(control.ariaLabel, 200);
  for (const field of label.querySelectorAll("select, textarea")) field.remove();
  return oneLine(label.textContent, 200);
}

/**
 * A field's question and its answer, in the words that the general saw.
 * @param {HTMLFormElement} form
 * @param {string} name
 * @param {string[]} values
 */
function describeField(form, name, values) {
  const controls = /** @type {HTMLInputElement[]} */ ([
    ...form.querySelectorAll(`[name="${CSS.escape(name)}"]`),
  ]);
  const [first] = controls;
  const isChoice = first?.matches("[type=radio], [type=checkbox]");
  const legend = oneLine(first?.closest("fieldset")?.querySelector("legend")?.textContent, 200);
  const question = (isChoice ? legend : first && labelOf(first)) || name;
  const ticked = controls.filter(({ checked }) => checked).map((it) => labelOf(it) || it.value);
  return `${question.replace(/:$/, "")}${question.endsWith("?") ? "" : ":"} ${(isChoice ? ticked : values).join(", ")}`;
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} submitter */
function answer(form, submitter) {
  const data = new FormData(form, submitter);
  const fields = [...new Set(data.keys())]
    .map((name) => ({ name, values: data.getAll(name).filter((it) => typeof it === "string") }))
    .filter(({ values }) => values.some((value) => value.trim()));
  const lines = fields.map(({ name, values }) => describeField(form, name, values));
  const answers = fields.map(({ name, values }) => {
    // Long text is in the prompt already, and a target is small.
    const short = values.map((value) => oneLine(value, 300));
    return [name, short.length > 1 ? short : short[0]];
  });
  const selector = selectorOf(form);
  const target = { ...Object(targetOf(form)), answers: Object.fromEntries(answers) };
  const topic = {
    tag: "feedback",
    selector,
    text: form.ariaLabel ?? undefined,
    target,
    slot: slotOf(form),
  };
  post({ type: "queue", prompt: lines.join("\n") || "Nothing was chosen.", topic });
}

/** Buttons under one parent answer one question. @param {Element} button */
const rowOf = (button) => button.parentElement ?? button;

/**
 * A key that identifies a question. Its position is the last resort, since a new version of the
 * page may have another question there.
 * @param {Element} question
 */
function slotOf(question) {
  const byLabel = `[aria-label="${CSS.escape(question.ariaLabel ?? "")}"]`;
  const hasOwnLabel = question.ariaLabel && document.querySelectorAll(byLabel).length === 1;
  const name = hasOwnLabel && !question.hasAttribute("id") ? byLabel : selectorOf(question);
  return `${location.pathname} ${name}`;
}

export function startAnswering() {
  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    if (form.getAttribute("method") === "dialog") return;
    event.preventDefault();
    answer(form, event.submitter);
  });
  addEventListener("click", ({ target }) => {
    const button = target instanceof Element && target.closest("[data-forum-prompt]");
    if (!button) return;
    const prompt = button.getAttribute("data-forum-prompt") ?? "";
    const text = button.parentElement?.ariaLabel ?? undefined;
    const topic = { tag: "feedback", text, target: targetOf(button), slot: slotOf(rowOf(button)) };
    post({ type: "queue", prompt, topic });
  });
  withMarks(() => {
    for (const button of document.querySelectorAll("[data-forum-prompt]")) {
      const [own, prompt] = [slotOf(rowOf(button)), button.getAttribute("data-forum-prompt")];
      button.ariaPressed = String(
        marks.queued.some(({ slot, choice }) => slot === own && choice === prompt),
      );
    }
    for (const form of document.forms) {
      const own = slotOf(form);
      form.toggleAttribute(
        "data-forum-answered",
        marks.queued.some(({ slot }) => slot === own),
      );
    }
  });
}
