//! The forum. `browser` runs the scenarios of `tests/browser/` in Chromium; the rest needs only git.

mod browser;
mod feedback;
mod guards;
mod pack;
mod server;
