//! Finding out that a task's supervisor has died.
//!
//! Whoever takes or gives up a supervisor's lock does so under the record's. So under the record's
//! lock, a task that needs a supervisor and has none has truly lost it.

use std::path::PathBuf;

use anyhow::Result;

use super::process;
use crate::exec::Mark;
use crate::os::processes::{self, DeadSession};
use crate::store::{Lock, TaskId, atomic};
use crate::task::work::sandboxed;
use crate::task::{Records, Stage, Task, Transition};

/// A relay that dies this often, with nothing done in between, would only die again.
const MOST_DEATHS: u8 = 5;

/// The locks to watch for a death. A followed task stays on the sentinel's list with no supervisor.
pub fn locks_to_watch(records: &Records, task: &Task) -> Vec<PathBuf> {
    let own = lock_to_watch(records, task);
    if !task.is_followed() {
        return vec![own];
    }
    let is_awaited = task.needs_relay() || Lock::is_held(&own) || is_orphaned(records, task);
    let own = is_awaited.then_some(own);
    own.into_iter().chain([records.home.follower_lock(task.id)]).collect()
}

/// That of a command which holds the wake back, or else the supervisor's.
fn lock_to_watch(records: &Records, task: &Task) -> PathBuf {
    let run = records.store.run(task.id);
    if task.internal.wake_held_back { run.operation_lock() } else { run.supervisor_lock() }
}

/// A dead relay does not count: it is started again, even if it died after [`lacks_relay`] looked.
fn is_orphaned(records: &Records, task: &Task) -> bool {
    let depends_on_supervisor =
        (task.needs_supervisor() || task.resumes_at().is_some()) && !task.needs_relay();
    (depends_on_supervisor || task.internal.wake_held_back)
        && !Lock::is_held(&lock_to_watch(records, task))
}

fn lacks_relay(records: &Records, task: &Task) -> bool {
    task.needs_relay() && !is_supervised(records, task.id)
}

/// A soldier on another machine has worked on, so its relay is only started again.
fn restart_relay(records: &Records, task: &mut Task) -> Result<()> {
    let id = task.id;
    let Some(turn) = task.remote_turn_mut() else { return Ok(()) };
    if turn.deaths >= MOST_DEATHS {
        turn.stage = Stage::Abandoned;
    } else if let Some(lock) = Lock::try_acquire(&records.store.run(id).supervisor_lock())? {
        turn.deaths += 1;
        process::start(records, id, lock, None)?;
    }
    Ok(())
}

pub fn is_supervised(records: &Records, id: TaskId) -> bool {
    Lock::is_held(&records.store.run(id).supervisor_lock())
}

/// The task as it truly stands: interrupted if its supervisor has died, and with any wake that it
/// owes posted.
pub fn refresh(records: &Records, task: Task) -> Result<Task> {
    if !is_orphaned(records, &task)
        && !lacks_relay(records, &task)
        && task.internal.unposted_wake.is_none()
    {
        return Ok(task);
    }
    records.update(task.id, |task| detect_lost_supervisor(records, task))
}

/// As [`refresh`], and takes a task that has no supervisor off the sentinel's list.
pub fn refresh_and_unwatch(records: &Records, id: TaskId) -> Result<Task> {
    // Two steps, so that the entry outlives the wake that a kill might otherwise cut off.
    records.update(id, |task| detect_lost_supervisor(records, task))?;
    records.update(id, |task| {
        if task.needs_supervisor()
            || task.needs_relay()
            || task.internal.unposted_wake.is_some()
            || task.internal.wake_held_back
            || task.is_followed()
            || is_supervised(records, id)
        {
            return Ok(());
        }
        atomic::remove(&records.home.watched(id))
    })
}

/// Call it under the record's lock.
pub(in crate::task) fn detect_lost_supervisor(records: &Records, task: &mut Task) -> Result<()> {
    if lacks_relay(records, task) {
        restart_relay(records, task)?;
    }
    if !is_orphaned(records, task) {
        return Ok(());
    }
    if task.internal.wake_held_back {
        task.apply(Transition::LoseCommand)?;
    } else if task.resumes_at().is_some() {
        task.give_up_resuming();
    } else {
        let restarted = processes::booted_at().is_some_and(|boot| boot > task.updated_at);
        let cause = if restarted { "the machine restarted" } else { "its supervisor was killed" };
        let session = task.internal.soldier.supervisor_pid.zip(task.camp_path.as_deref());
        let session = session.map(|(leader, folder)| DeadSession { leader, folder });
        // A process that will not end must not keep the commander from being told.
        let cause = match Mark::task(task.id).end_processes_and_session(session) {
            Ok(()) => cause.to_owned(),
            Err(error) => format!("{cause}, and {error:#}"),
        };
        sandboxed::try_to_catch_up(records, task);
        task.apply(Transition::LoseSupervisor { cause })?;
    }
    records.log(task.id).note(&task.state().to_string());
    Ok(())
}
