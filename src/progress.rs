//! How long work reports on itself without knowing who listens.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// A wait that is shorter is only two commands passing each other.
const LONG_WAIT: Duration = Duration::from_secs(2);

/// A listener to an operation: the terminal, a task's log, or nobody.
pub trait Progress: Sync {
    /// A new step has begun, and the one before it is over.
    fn step(&self, what: &str);

    /// How far the current step has come.
    fn count(&self, _done: u64, _total: u64) {}

    /// The current step, `what`, is held up by somebody else, and may be for long.
    fn held_up(&self, _what: &str) {}

    /// Something is amiss, but the operation goes on.
    fn warn(&self, warning: &str);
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
