//! Starting the follower of a task's pull request, and finding out that it has died.
//!
//! As for a supervisor, its lock changes hands only under the record's.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use jiff::Timestamp;

use crate::context::Context;
use crate::harness;
use crate::os::{daemon, variable};
use crate::project::Project;
use crate::store::{Document, Home, Lock, TaskId, atomic};
use crate::task::storage::pointer::TaskPointer;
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
        TaskPointer::new(&records.key, task.id).save(&records.home.watched(task.id))?;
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
        daemon::disown(&mut command);
        command.env(variable::HOME, records.home.path()).env(variable::SERVICE, "1");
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
    let read =
        |path: PathBuf| Some((path.file_stem()?.to_str()?.parse().ok()?, Lock::is_held(&path)));
    Ok(atomic::entries(&home.follower_locks())?.into_iter().filter_map(read).collect())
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
    for (id, _) in all(&project.home)?.into_iter().filter(|(_, lives)| !lives) {
        let Some(key) = project.home.project_with_task(id)? else {
            atomic::remove(&project.home.follower_lock(id))?;
            continue;
        };
        if key != project.key && !project.store.cross_project_task(id).exists() {
            continue;
        }
        let (records, mut lock) = (Records::new(&project.home, &key), None);
        let task = records.update(id, |task| {
            match (task.following().is_some(), is_dead(&records, id)) {
                (true, true) => lock = Some(FollowerLock::take(&records, task)?),
                (false, true) => atomic::remove(&project.home.follower_lock(id))?,
                (_, false) => {}
            }
            Ok(())
        })?;
        lock.map_or(Ok(()), |lock| lock.start(&records, &task, context))?;
    }
    Ok(())
}
