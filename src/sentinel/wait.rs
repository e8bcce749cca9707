//! Blocking until tasks have settled, for scripts and for agents that nothing can wake.

use std::time::Duration;

use anyhow::Result;

use crate::os::watch::{Deadline, Watch};
use crate::progress::{self, Progress};
use crate::task::lifecycle::stop;
use crate::task::{Records, Task};

/// How soon a dead supervisor is found if the sentinel has died too.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    AllSettle,
    AnySettles,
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
        for (records, task) in &mut *tasks {
            *task = stop::refresh(records, records.get(task.id)?)?;
        }
        let mut active = tasks.iter().filter(|(_, task)| task.status().is_active()).peekable();
        let Some((records, _)) = active.peek() else { return Ok(true) };
        super::ensure(&records.home)?;
        if until == Until::AnySettles && active.count() < tasks.len() {
            return Ok(true);
        }
        let Some(left) = deadline.left() else {
            return Ok(false);
        };
        progress::refuse_cancelled(progress)?;
        watch.wait(left.min(POLL_INTERVAL));
    }
}
