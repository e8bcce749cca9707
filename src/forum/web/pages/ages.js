// Shows each <time> as an age, and keeps it up to date.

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
    time.textContent = seconds < 120 ? "just now" : `${formatDuration(seconds)} ago`;
    time.title = then.toLocaleString();
  }
}

showAges();
setInterval(showAges, 20_000);
