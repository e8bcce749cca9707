// What a form holds: as values, and in the words that the general sees.

/** @import { Place } from "../protocol.ts" */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Field */
/** @typedef {NonNullable<Place["values"]>} Values */
import { setState } from "./memory.js";
import { oneLine } from "./selectors.js";

const FIELDS = `select, textarea,
  input:not([type=file], [type=submit], [type=button], [type=reset], [type=image])`;

/** @param {Element} field */
const isChoice = (field) => field.matches("[type=radio], [type=checkbox]");

/** Its fields, by name. @param {HTMLFormElement} form */
function questionsOf(form) {
  /** @type {Map<string, Field[]>} */
  const questions = new Map();
  for (const field of /** @type {NodeListOf<Field>} */ (document.querySelectorAll(FIELDS))) {
    if (field.form !== form || field.matches(":disabled")) continue;
    const name = field.name || field.id || labelOf(field) || `Field ${questions.size + 1}`;
    questions.set(name, [...(questions.get(name) ?? []), field]);
  }
  return questions;
}

/** @param {Field} field */
function heldBy(field) {
  if (field instanceof HTMLSelectElement) return [...field.selectedOptions].map((it) => it.value);
  return isChoice(field) && !field.matches(":checked") ? [] : [field.value];
}

/** Unlike `FormData`, it has the fields with no name too. @param {HTMLFormElement} form @returns {Values} */
export const valuesOf = (form) =>
  [...questionsOf(form)].flatMap(([name, fields]) =>
    fields.flatMap(heldBy).map((value) => /** @type {Values[0]} */ ([name, value])),
  );

/** The labels of its options and boxes that match. @param {HTMLFormElement} form @param {string} selector */
export const choicesOf = (form, selector) =>
  [...questionsOf(form).values()].flat().flatMap((field) => {
    if (field instanceof HTMLSelectElement)
      return [...field.options].filter((it) => it.matches(selector)).map((it) => it.label);
    return isChoice(field) && field.matches(selector) ? [labelOf(field) || field.value] : [];
  });

/** @param {Values} values @param {string} name */
const named = (values, name) => values.filter(([its]) => its === name).map(([, value]) => value);

/** @param {HTMLFormElement} form @param {Values} values */
export function fillIn(form, values) {
  for (const [name, fields] of questionsOf(form)) {
    const own = named(values, name);
    fields.forEach((field, at) => {
      if (isChoice(field)) setState(field, own.includes(field.value));
      else if (own.length || field.matches("[multiple]"))
        setState(field, field.matches("select") ? own : (own[at] ?? ""));
    });
    for (const type of ["input", "change"]) {
      for (const field of fields) field.dispatchEvent(new Event(type, { bubbles: true }));
    }
  }
}

/** @param {Field} field */
function labelOf(field) {
  const label = field.labels?.[0]?.cloneNode(true);
  if (!(label instanceof Element)) return oneLine(field.ariaLabel, 200);
  for (const inner of label.querySelectorAll("select, textarea")) inner.remove();
  return oneLine(label.textContent, 200);
}

/** @param {string} question @param {string} answer */
const line = (question, answer) =>
  `${question.replace(/:$/, "")}${question.endsWith("?") ? "" : ":"} ${answer}`;

/**
 * The question and its answer. Nothing is said of text that was left out.
 * @param {string} name
 * @param {Field[]} fields
 */
function describe(name, fields) {
  const [first] = fields;
  const legend = oneLine(first.closest("fieldset")?.querySelector("legend")?.textContent, 200);
  const ticked = fields.filter((field) => field.matches(":checked"));
  if (fields.length === 1 && first.matches("[type=checkbox]")) {
    const question = [legend, labelOf(first)]
      .filter(Boolean)
      .join(legend.endsWith("?") ? " " : ": ");
    return line(question || name, ticked.length ? "yes" : "no");
  }
  if (isChoice(first)) {
    return line(legend || name, ticked.map((it) => labelOf(it) || it.value).join(", ") || "none");
  }
  const shown = fields.flatMap((field) =>
    field instanceof HTMLSelectElement
      ? [...field.selectedOptions].map((it) => it.label)
      : field.value,
  );
  const answer =
    shown.filter((it) => it.trim()).join(", ") || (first.matches("select") ? "none" : "");
  return answer && line(labelOf(first) || legend || name, answer);
}

/**
 * @param {HTMLFormElement} form
 * @param {Place["submitter"]} submitter
 */
export function answersOf(form, submitter) {
  const values = [...valuesOf(form), ...(submitter ? [submitter] : [])];
  const lines = [...questionsOf(form)].map(([name, fields]) => describe(name, fields));
  if (submitter) lines.push(line(...submitter));
  const given = values.filter(([, value]) => value.trim());
  const answers = given.map(([name]) => {
    // Long text is in the prompt already, and a target is small.
    const short = named(given, name).map((value) => oneLine(value, 300));
    return [name, short.length > 1 ? short : short[0]];
  });
  return {
    prompt: lines.filter(Boolean).join("\n") || "Nothing was chosen.",
    answers: Object.fromEntries(answers),
  };
}
