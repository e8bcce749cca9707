// Forms and buttons that answer with no script of their own. An answer is in the queue from the first
// key, and follows its form from then on. So the two never differ, in this tab or another.

/** @import { Mark, Place } from "../protocol.ts" */
import { hashOf } from "../text.js";
import { marks, marksLag, on, post, withMarks, withPage } from "./bridge.js";
import { answersOf, choicesOf, fillIn, valuesOf } from "./fields.js";
import { locate, placeOf } from "./place.js";
import { selectorOf, targetOf } from "./selectors.js";

const BUTTONS = "[data-forum-prompt]";

/** The forms that the page's own script handles. @type {WeakSet<Element>} */
const pagesOwn = new WeakSet();
/** @type {WeakMap<Element, Place["submitter"]>} */
const submitters = new WeakMap();
/** The item that each form was last filled in from. @type {WeakMap<Element, string>} */
const filledFrom = new WeakMap();
/** @type {WeakMap<Element, string>} */
const lastAnswers = new WeakMap();
let isFillingIn = false;

/** A row of buttons that has changed much is still known by the one that was pressed. @param {Mark} item */
export function questionOf({ place, choice }) {
  const same = [...document.querySelectorAll(BUTTONS)].filter(
    (it) => it.getAttribute("data-forum-prompt") === choice,
  );
  const row = same.length === 1 ? same[0].parentElement : null;
  const { label, hasTwin } = Object(place);
  return locate(place) ?? (!hasTwin && row?.ariaLabel === (label ?? null) ? row : null);
}

/** The queued answers, each with the form or the row of buttons that asks. */
const queuedAnswers = () =>
  marks.queued.filter(({ slot }) => slot).map((item) => ({ item, question: questionOf(item) }));

/** A key for the question, under which a later answer replaces an earlier. @param {Element} question */
function slotOf(question) {
  const queued = queuedAnswers().find((it) => it.question === question);
  if (queued?.item.slot) return queued.item.slot;
  const { id, label, text, before, selector, hasTwin } = placeOf(question);
  const name = id
    ? `#${CSS.escape(id)}`
    : JSON.stringify([label ?? text, hasTwin && [before, selector]]);
  return `${hashOf(location.pathname)} ${hashOf(name)}`;
}

/** @param {HTMLFormElement} form */
function answer(form) {
  const submitter = submitters.get(form);
  const { prompt, answers } = answersOf(form, submitter);
  const topic = {
    tag: "feedback",
    selector: selectorOf(form),
    text: form.ariaLabel ?? undefined,
    target: { ...Object(targetOf(form)), answers },
    slot: slotOf(form),
    place: {
      ...placeOf(form),
      values: valuesOf(form),
      chosen: choicesOf(form, ":checked"),
      submitter,
    },
  };
  lastAnswers.set(form, prompt);
  post({ type: "queue", prompt, topic });
}

/** @param {HTMLFormElement} form */
const isAnswer = (form) =>
  !pagesOwn.has(form) &&
  !form.matches("[method=dialog], [role=search]") &&
  !form.closest("[data-forum-ignore]");

/** @param {Event} event */
function onInput({ target }) {
  const form = target instanceof HTMLFormElement ? target : Reflect.get(Object(target), "form");
  if (form instanceof HTMLFormElement && !isFillingIn && isAnswer(form)) answer(form);
}

/** @param {SubmitEvent} event */
function onSubmit(event) {
  const [form, button] = [event.target, /** @type {HTMLButtonElement | null} */ (event.submitter)];
  if (!(form instanceof HTMLFormElement) || form.getAttribute("method") === "dialog") return;
  if (event.defaultPrevented) {
    pagesOwn.add(form);
    post({ type: "withdraw", slot: slotOf(form) });
    return;
  }
  event.preventDefault();
  submitters.set(form, button?.name ? [button.name, button.value] : undefined);
  answer(form);
}

/** @param {MouseEvent} event */
function onClick({ target }) {
  const button = target instanceof Element && target.closest(BUTTONS);
  if (!button) return;
  // Buttons under one parent answer one question.
  const row = button.parentElement ?? button;
  const about = { text: row.ariaLabel ?? undefined, target: targetOf(button), place: placeOf(row) };
  const topic = { tag: "feedback", slot: slotOf(row), ...about };
  post({ type: "queue", prompt: button.getAttribute("data-forum-prompt") ?? "", topic });
}

/** Shows an answer that was given in another tab. @param {HTMLFormElement} form @param {Mark} item */
function adopt(form, { uid, place }) {
  const { values, submitter } = /** @type {Place} */ (place);
  if (!values || marksLag() || filledFrom.get(form) === uid) return;
  filledFrom.set(form, uid);
  submitters.set(form, submitter ?? undefined);
  if (JSON.stringify(values) === JSON.stringify(valuesOf(form))) return;
  isFillingIn = true;
  fillIn(form, values);
  isFillingIn = false;
}

function showAnswers() {
  const answers = queuedAnswers();
  const itemOf = (/** @type {Element | null} */ asking) =>
    answers.find(({ question, item }) => question === asking && item.choice !== undefined)?.item;
  for (const button of document.querySelectorAll(BUTTONS)) {
    const choice = itemOf(button.parentElement)?.choice;
    button.ariaPressed = String(choice === button.getAttribute("data-forum-prompt"));
  }
  for (const form of document.querySelectorAll("form")) {
    const item = itemOf(form);
    if (item) adopt(form, item);
    if (item) form.setAttribute("data-forum-answered", marks.ended ? "ended" : "");
    else form.removeAttribute("data-forum-answered");
  }
}

/**
 * A new version of the page, or its script, may have changed what a form says. But a choice that it has
 * taken away stays in the queue, as outdated, so that none is made for the general.
 */
export function renewAnswers() {
  for (const { item, question: form } of queuedAnswers()) {
    const isLive = form instanceof HTMLFormElement && /** @type {Place} */ (item.place).values;
    if (!isLive || marksLag() || !isOffered(item, form)) continue;
    if (answersOf(form, submitters.get(form)).prompt !== item.choice) answer(form);
  }
}

/** The page's own handler of a choice may have changed the other choices. @param {Event} event */
function onChange(event) {
  const form = Reflect.get(Object(event.target), "form");
  const last = form instanceof HTMLFormElement && lastAnswers.get(form);
  if (last && last !== answersOf(form, submitters.get(form)).prompt) onInput(event);
}

/** Whether the page still offers that answer. @param {Mark} item @param {Element} question */
export function isOffered({ choice, place }, question) {
  if (question instanceof HTMLFormElement) {
    const offered = choicesOf(question, "*");
    const { chosen = [] } = /** @type {Place} */ (place);
    return chosen.every((it) => offered.includes(it));
  }
  const prompts = [...question.querySelectorAll(BUTTONS)].map((it) =>
    it.getAttribute("data-forum-prompt"),
  );
  return choice === undefined || prompts.includes(choice);
}

export function startAnswering() {
  addEventListener("submit", onSubmit);
  addEventListener("input", onInput);
  addEventListener("change", onChange);
  addEventListener("reset", (event) => setTimeout(onInput, 0, { target: event.target }));
  addEventListener("click", onClick);
  withMarks(showAnswers);
  withPage(renewAnswers);
  on("flush", renewAnswers);
}
