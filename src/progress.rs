//! How long work reports on itself without knowing who listens, and learns that it is not wanted.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Error, Result, bail};
use derive_more::Display;
use serde::{Deserialize, Serialize};

/// A wait that is shorter is only two commands passing each other.
const LONG_WAIT: Duration = Duration::from_secs(2);

/// The longest that a wait goes on after it was cancelled.
pub const CANCELLATION_POLL: Duration = Duration::from_millis(100);

/// Few builds or test runs are silent for this long.
pub const LONG_SILENCE: Duration = Duration::from_mins(15);

/// What is going on in a task's camp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Setup,
    Working,
    Checking,
    Landing,
    Paused,
}

#[derive(Debug, Display, derive_more::Error)]
#[display("it was stopped on request")]
pub struct Cancelled;

/// A listener to an operation: the terminal, a task's log, or nobody.
pub trait Progress: Sync {
    /// A new step has begun, and the one before it is over.
    fn step(&self, what: &str);

    /// The steps from here on belong to `phase`.
    fn enter(&self, _phase: Phase) {}

    /// The current step has a time limit, or waits for one that is watched. So it may be silent.
    fn allow_silence(&self) {}

    /// The current step has printed nothing for a [long time](LONG_SILENCE).
    fn fell_silent(&self) {
        self.warn("this step has printed nothing for 15 minutes; Ctrl-C ends it");
    }

    /// How far the current step has come.
    fn count(&self, _done: u64, _total: u64) {}

    /// The current step, `what`, is held up by somebody else, and may be for long.
    fn held_up(&self, _what: &str) {}

    /// Something is amiss, but the operation goes on.
    fn warn(&self, warning: &str);

    /// As [`warn`](Self::warn), for an error, which may have hints.
    fn warn_of(&self, error: &Error) {
        self.warn(&format!("{error:#}"));
    }

    /// Whether the listener wants the operation to end. Every wait asks, and then fails as [`Cancelled`].
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// For work that has nothing to report.
pub struct Unheard;

impl Progress for Unheard {
    fn step(&self, _what: &str) {}
    fn warn(&self, _warning: &str) {}
}

pub fn refuse_cancelled(progress: &dyn Progress) -> Result<(), Cancelled> {
    if progress.is_cancelled() { Err(Cancelled) } else { Ok(()) }
}

/// The next value from another thread, unless the operation is cancelled first.
pub fn receive<T>(receiver: &Receiver<T>, progress: &dyn Progress) -> Result<T> {
    loop {
        match receiver.recv_timeout(CANCELLATION_POLL) {
            Ok(value) => return Ok(value),
            Err(RecvTimeoutError::Timeout) => refuse_cancelled(progress)?,
            Err(RecvTimeoutError::Disconnected) => bail!("a thread has ended with no result"),
        }
    }
}

/// Runs `work`, which waits on somebody else, as the step `what`. If that lasts, it is a hold-up.
pub fn waiting<T>(progress: &dyn Progress, what: &str, work: impl FnOnce() -> T) -> T {
    progress.step(what);
    thread::scope(|scope| {
        let (_while_waiting, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(LONG_WAIT) == Err(RecvTimeoutError::Timeout) {
                progress.held_up(what);
            }
        });
        work()
    })
}
