// The status line: whether the server is reachable, and what the commander has done.

/** @import { State } from "../protocol.ts" */
import { connection } from "./connection.js";
import { find, formatTime } from "./dom.js";

const WAKING_MS = 60_000;
const STARTED_BY = {
  page: "vx forum FILE",
  muster: "vx muster",
  task: "vx review TASK",
  tries: "vx review NAME",
};

/**
 * @param {State | null} state
 * @returns {[tone: string, headline: string, detail: string]}
 */
function describe(state) {
  if (!connection.online) {
    return [
      "bad",
      "Reconnecting…",
      `Keep this tab open: it holds your words. If the server has stopped, ${STARTED_BY[state?.subject ?? "page"]} starts it.`,
    ];
  }
  if (connection.fault || !state) return ["bad", "Something is wrong", connection.fault ?? ""];
  if (state.own?.awaits_soldier)
    return ["note", "The soldier has your comments", "Its answer will show here."];
  const [tone, headline, detail] = describeCommander(state);
  if (!state.ended) return [tone, headline, detail];
  const who = state.ended === "general" ? "You ended it." : "The agent ended it.";
  const isUnread = state.unread.length > 0;
  return [
    isUnread ? tone : "",
    "Review ended",
    `${who} ${isUnread ? `${headline}.` : "The commander can open it again."}`,
  ];
}

/**
 * @param {State} state
 * @returns {[tone: string, headline: string, detail: string]}
 */
function describeCommander(state) {
  const { unread, presence, waking } = state;
  const entries = state.entries.filter(({ soldier }) => !soldier);
  const last = entries.at(-1);
  const oldest = entries.find(({ item }) => item && unread.includes(item.uid));
  const since = oldest ? `Waiting since ${formatTime(oldest.at)}.` : "";
  // A commander that has taken the wake has no awaiter, and is known again once it reads the inbox.
  const isAwake = presence !== "absent" || Date.now() - Date.parse(last?.at ?? "") < WAKING_MS;
  if (oldest && waking === false && isAwake)
    return ["note", "Forwarded: the commander was woken", since];
  if (presence === "absent" && (oldest || !last?.html)) {
    const way = state.project ? "the next one" : "vx forum poll";
    const detail = `${since} Feedback waits for ${way}.`;
    return ["warn", "No commander known", detail];
  }
  if (oldest) {
    const when = presence === "busy" ? " The commander is not listening just now." : "";
    return ["note", "Forwarded", since + when];
  }
  if (last?.item)
    return ["note", "Read by the commander", `No answer since ${formatTime(last.at)}.`];
  if (last) {
    const now = presence === "absent" ? " No commander known now." : "";
    return [now ? "warn" : "good", "Answered", `Replied at ${formatTime(last.at)}.${now}`];
  }
  return presence === "listening"
    ? ["good", "The commander is listening", "What you send wakes it at once."]
    : ["note", "The commander is busy", "What you send waits until it listens again."];
}

/** @param {State | null} state */
export function showStatus(state) {
  const element = find("#status");
  const [tone, headline, detail] = describe(state);
  find("#rescue").hidden = connection.online || !state;
  find("#ended").hidden = !state?.ended;
  if (element.textContent === headline + detail) return;
  element.className = tone;
  // A narrow window hides the panel, so the button that leads there carries the dot.
  Object.assign(find("#view"), { className: tone, title: headline });
  find("strong", element).textContent = headline;
  find("span", element).textContent = detail;
}
