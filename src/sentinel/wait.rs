//! Blocking until tasks have settled, for scripts and for agents that nothing can wake.

use std::time::Duration;

use anyhow::Result;

use crate::os::watch::{Deadline, Watch};
use crate::progress::{self, Progress};
use crate::store::Lock;
use crate::task::supervision::{follower, liveness};
use crate::task::{Records, Task};

/// How soon a dead supervisor is found if the sentinel has died too.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    AllSettle,
    AnySettles,
    /// The same, but for a try whose wake waits for a rival.
    AnyWakes,
    /// One is no longer in the state that it was given in.
    AnyChanges,
}

/// Waits, keeping `tasks` up to date, and says whether they settled in time. It takes no wake, and
/// returns only once theirs are in the queue, and their stacks are in line.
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
    let mut was_met = false;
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
        let stacked = tasks.iter().filter(|(_, task)| task.is_in_stack() && !task.is_unsettled());
        let locks: Vec<_> =
            stacked.map(|(it, task)| it.store.run(task.id).restack_lock()).collect();
        let held: Vec<_> = locks.iter().filter(|lock| Lock::is_held(lock)).collect();
        let busy = active.len() + held.len();
        let is_met = match until {
            Until::AllSettle => busy == 0,
            Until::AnySettles => busy == 0 || busy < tasks.len(),
            Until::AnyWakes => {
                let all = tasks.iter().map(|(_, task)| task);
                busy == 0
                    || busy + all.clone().filter(|it| it.waits_for_rival(all.clone())).count()
                        < tasks.len()
            }
            Until::AnyChanges => has_changed,
        };
        // Between the look at the records and that at the locks, a child may have been given a conflict.
        let is_sure = until != Until::AllSettle || locks.is_empty() || (was_met && !has_changed);
        was_met = is_met;
        match (is_met, is_sure) {
            (true, true) => return Ok(true),
            (true, false) => continue,
            (false, _) => {}
        }
        for lock in held {
            Lock::watch_for_release(lock, &mut watch);
        }
        let Some(left) = deadline.left() else {
            return Ok(false);
        };
        progress::refuse_cancelled(progress)?;
        watch.wait(left.min(POLL_INTERVAL));
    }
}
