//! Blocking until tasks have settled, for scripts and for agents that nothing can wake.

use std::time::Duration;

use anyhow::Result;

use crate::os::watch::{Deadline, Watch};
use crate::progress::{self, Progress};
use crate::task::supervision::{follower, liveness};
use crate::task::{Records, Task};

/// How soon a dead supervisor is found if the sentinel has died too.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    AllSettle,
    AnySettles,
    /// One is no longer in the state that it was given in.
    AnyChanges,
}

/// Waits, keeping `tasks` up to date, and says whether they settled in time. It takes no wake, and
/// returns only once theirs are in the queue.
pub fn wait(
    tasks: &mut [(Records, Task)],
    until: Until,
    timeout: Option<Duration>,
    progress: &dyn Progress,
) -> Result<bool> {
    let deadline = Deadline::after(timeout);
    let mut watch = Watch::new();
    for (records, _) in &*tasks {
        watch.add(&records.store.tasks());
    }
    loop {
        let mut has_changed = false;
        for (records, task) in &mut *tasks {
            let epoch = task.internal.epoch;
            *task =
                follower::detect_loss(records, liveness::refresh(records, records.get(task.id)?)?)?;
            has_changed |= task.internal.epoch != epoch;
        }
        let active: Vec<_> = tasks.iter().filter(|(_, task)| task.is_unsettled()).collect();
        if let Some((records, _)) = active.first() {
            super::ensure(&records.home)?;
        }
        let has_come = match until {
            Until::AllSettle => active.is_empty(),
            Until::AnySettles => active.is_empty() || active.len() < tasks.len(),
            Until::AnyChanges => has_changed,
        };
        if has_come {
            return Ok(true);
        }
        let Some(left) = deadline.left() else {
            return Ok(false);
        };
        progress::refuse_cancelled(progress)?;
        watch.wait(left.min(POLL_INTERVAL));
    }
}
