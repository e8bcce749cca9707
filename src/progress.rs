//! How long work reports on itself without knowing who listens.

/// A listener to an operation: the terminal, a task's log, or nobody.
pub trait Progress: Sync {
    /// A new step has begun, and the one before it is over.
    fn step(&self, what: &str);

    /// How far the current step has come.
    fn count(&self, _done: u64, _total: u64) {}

    /// The current step, `what`, is held up by somebody else, and may be for long.
    fn stalled(&self, _what: &str) {}

    /// Something is amiss, but the operation goes on.
    fn warn(&self, warning: &str);
}
