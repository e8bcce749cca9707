// Shows each <time> as an age, and keeps it up to date.

import { withPage } from "../frame/bridge.js";

/** @param {number} seconds */
export function formatDuration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

function showAges() {
  for (const time of document.querySelectorAll("time")) {
    const then = new Date(time.dateTime);
    const seconds = (Date.now() - then.getTime()) / 1000;
    // The time is given to the minute.
    const age = seconds < 120 ? "just now" : `${formatDuration(seconds)} ago`;
    if (time.textContent === age) continue;
    time.textContent = age;
    time.title = then.toLocaleString();
  }
}

withPage(showAges);
setInterval(showAges, 20_000);
