// Marking what the queued items are about, and telling the panel where a new version has put it.

/** @import { Mark, Place } from "../protocol.ts" */
import { isOffered, questionOf } from "./answers.js";
import { marks, on, post, withMarks } from "./bridge.js";
import { isUnchanged, locate } from "./place.js";
import { lookUp, markOnly, selectorOf } from "./selectors.js";

/** An item from a script has only its selector. @param {Pick<Mark, "place" | "selector">} item */
export const elementOf = ({ place, selector }) => (place ? locate(place) : lookUp(selector));

/** What was last said of each item. Another tab may see it otherwise, and must not be contradicted for ever. */
const said = /** @type {Map<string, string>} */ (new Map());

/** @param {Mark} item */
function follow(item) {
  const [place, element] = [
    /** @type {Place | undefined} */ (item.place),
    item.slot ? questionOf(item) : elementOf(item),
  ];
  if (!place?.tag) return element;
  const outdated =
    !element || !(item.slot ? isOffered(item, element) : isUnchanged(place, element));
  const isButton = item.slot && !element?.matches("form");
  const selector = element && !isButton ? selectorOf(element) : undefined;
  const isNew = said.get(item.uid) !== `${selector} ${outdated}`;
  said.set(item.uid, `${selector} ${outdated}`);
  if (isNew && (selector !== (item.selector ?? undefined) || outdated !== !!item.outdated)) {
    post({ type: "moved", uid: item.uid, selector, outdated });
  }
  return element;
}

function followAll() {
  const { picked, queued } = marks;
  const elements = queued.map(follow);
  markOnly(
    "data-forum-noted",
    elements.filter((_, at) => !queued[at].slot),
  );
  const element = picked && follow(picked);
  if (picked?.tag !== "text") CSS.highlights.delete("forum");
  markOnly("data-forum-picked", picked?.tag === "text" ? [] : [element]);
}

export function startFollowing() {
  withMarks(followAll);
  on("flush", () => {
    said.clear();
    followAll();
  });
}
