//! Starting the follower of a task's pull request, and finding out that it has died.
//!
//! As for a supervisor, its lock changes hands only under the record's.

use std::process::Command;

use anyhow::Result;
use jiff::Timestamp;

use crate::context::Context;
use crate::harness;
use crate::os::{daemon, variable};
use crate::project::Project;
use crate::store::{Home, Lock, TaskId, atomic};
use crate::task::turn::environment;
use crate::task::{NewsKind, PullRequestNews, Records, Task};

/// Taken before the record says that its task is followed.
pub struct FollowerLock(Lock);

impl FollowerLock {
    /// Call it under the record's lock. An earlier follower keeps a lock that no longer counts, until
    /// it has seen that it is replaced.
    pub fn take(records: &Records, task: &mut Task) -> Result<Self> {
        let path = records.home.follower_lock(task.id);
        atomic::remove(&path)?;
        let lock = Lock::acquire(&path)?;
        records.watch(task.id)?;
        if let Some(notes) = task.pull_request_mut()
            && let Some(following) = &mut notes.following
        {
            (following.since, following.starts, following.is_lost) = (Timestamp::now(), 0, false);
            notes.news.retain(|news| news.kind != NewsKind::FollowerLost);
        }
        Ok(Self(lock))
    }

    /// It has the caller's variables, for the forge, the checks and the soldier.
    pub fn start(self, records: &Records, task: &Task, context: &Context) -> Result<()> {
        let since = task.following().map(|following| following.since).unwrap_or_default();
        let caller = harness::with_login(task.attempt.harness, context);
        let mut command = command(records, task.id, since)?;
        environment::without_session(&caller).give_to(&mut command);
        daemon::make_service(&mut command).env(variable::HOME, records.home.path());
        self.0.hand_over(move |file| daemon::start(command.stdin(file)))
    }
}

/// The process of a follower, or of its standby. It takes the lock as its stdin.
pub fn command(records: &Records, id: TaskId, since: Timestamp) -> Result<Command> {
    let mut command = daemon::detached(&records.store.run(id).log())?;
    command.args(["follow", "--", &records.key.to_string(), &id.to_string(), &since.to_string()]);
    Ok(command)
}

/// Each task on this machine that may be followed, and whether its follower lives.
pub fn all(home: &Home) -> Result<Vec<(TaskId, bool)>> {
    let ids = atomic::parsed_names(&home.follower_locks(), ".lock")?;
    Ok(ids.into_iter().map(|id| (id, Lock::is_held(&home.follower_lock(id)))).collect())
}

fn is_dead(records: &Records, id: TaskId) -> bool {
    !Lock::is_held(&records.home.follower_lock(id))
}

/// Wakes the commander if the task is followed by nobody. The sentinel cannot start another
/// follower, since its own variables may be those of another project.
pub fn detect_loss(records: &Records, task: Task) -> Result<Task> {
    let is_lost = |task: &Task| task.is_followed() && is_dead(records, task.id);
    if !is_lost(&task) {
        return Ok(task);
    }
    records.change(task.id, |task| {
        if is_lost(task) {
            give_up(task);
        }
    })
}

pub fn give_up(task: &mut Task) {
    let Some(following) = task.following_mut() else { return };
    following.is_lost = true;
    let key = format!("lost:{}", following.since);
    task.report(|_| true, vec![PullRequestNews::new(NewsKind::FollowerLost, key)]);
}

/// Starts anew each follower of `project` that has died, as in a restart of the machine.
pub fn revive(project: &Project, context: &Context) -> Result<()> {
    let (home, store) = (&project.home, &project.store);
    for (id, _) in all(home)?.into_iter().filter(|(_, lives)| !lives) {
        match home.project_with_task(id)? {
            None => atomic::remove(&home.follower_lock(id))?,
            Some(key) if key == project.key || store.cross_project_task(id).exists() => {
                revive_one(&Records::new(home, &key), id, context)?
            }
            Some(_) => {}
        }
    }
    Ok(())
}

fn revive_one(records: &Records, id: TaskId, context: &Context) -> Result<()> {
    let mut lock = None;
    let task = records.update(id, |task| {
        // Another command may have been first.
        if !is_dead(records, id) {
            return Ok(());
        }
        if task.following().is_none() {
            return atomic::remove(&records.home.follower_lock(id));
        }
        lock = Some(FollowerLock::take(records, task)?);
        Ok(())
    })?;
    lock.map_or(Ok(()), |lock| lock.start(records, &task, context))
}
