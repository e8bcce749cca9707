//! What the tests and the benchmarks share.

#![allow(dead_code, reason = "the tests and the benchmarks each use a part")]

mod bounds;
mod call;
mod clock;
pub mod forge;
pub mod forum;
pub mod herdr;
pub mod machines;
pub mod model;
mod sandbox;
pub mod soak;
mod tasks;
mod terminal;
pub mod tools;

use std::thread;
use std::time::{Duration, Instant};

#[allow(unused_imports)]
pub use {
    bounds::{finish, output_of, wait_for_file},
    call::{Call, Outcome},
    clock::Clock,
    sandbox::Sandbox,
    tasks::{TaskRef, commit},
    terminal::Terminal,
};

/// How long to wait for what must come. It is generous, since only a failing test spends it.
pub const PATIENCE: Duration = Duration::from_mins(3);

/// Waits until `look` finds something, for at most [`PATIENCE`].
pub fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(found) = look() {
            return Some(found);
        }
        thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(200)),
        );
    }
    None
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(poll(|| holds().then_some(())).is_some(), "gave up waiting until {what}");
}
