//! The queue of notices for a project's commander.
//!
//! A task has at most one wake, and a newer one replaces it. A wake says only which task to look
//! at: what the commander reads is made from the record when it is delivered.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::context::Commander;
use crate::store::{Document, Home, ProjectKey, TaskId, Unknown, atomic};
use crate::task::{Status, Task, WakeCause};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wake {
    pub task: TaskId,
    pub project: ProjectKey,
    /// The task's checkout, where the queue is another project's.
    pub origin: Option<PathBuf>,
    pub status: Status,
    pub cause: WakeCause,
    /// The task's epoch when the wake was posted.
    pub epoch: u32,
    pub commander: Option<Commander>,
    pub created_at: Timestamp,
    /// Whether it is that of a try, and is told with those of its rivals once all have stopped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_group: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for Wake {}

/// `wakes/forum/<session>.json`: the general has sent feedback from a review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForumWake {
    /// The page under review.
    pub file: PathBuf,
    /// The commander that opened the review.
    pub commander: Option<Commander>,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for ForumWake {}

/// Tells the commander of a task whose supervisor has gone and whose record cannot be read.
pub fn post_unreadable(home: &Home, project: &ProjectKey, id: TaskId) -> Result<()> {
    let wake = Wake {
        task: id,
        project: project.clone(),
        origin: None,
        status: Status::Interrupted,
        cause: WakeCause::Stopped,
        epoch: 0,
        commander: None,
        is_for_group: false,
        created_at: Timestamp::now(),
        unknown: Unknown::new(),
    };
    let mut stores = home.projects()?.into_iter().map(|key| home.project(&key));
    let origin = stores.find(|store| store.cross_project_task(id).exists());
    wake.save(&origin.unwrap_or_else(|| home.project(project)).wake(id))
}

pub(super) fn post(home: &Home, project: &ProjectKey, task: &Task, cause: WakeCause) -> Result<()> {
    let wake = Wake {
        task: task.id,
        project: project.clone(),
        origin: task.origin.is_some().then(|| task.checkout.clone()),
        status: task.status(),
        cause,
        epoch: task.internal.epoch,
        commander: task.commander,
        is_for_group: cause == WakeCause::Stopped && task.is_told_with_group(),
        created_at: Timestamp::now(),
        unknown: Unknown::new(),
    };
    wake.save(&path(home, project, task))
}

pub(super) fn is_waiting(home: &Home, project: &ProjectKey, task: &Task) -> bool {
    path(home, project, task).exists()
}

pub(super) fn withdraw(home: &Home, project: &ProjectKey, task: &Task) -> Result<()> {
    atomic::remove(&path(home, project, task))
}

fn path(home: &Home, project: &ProjectKey, task: &Task) -> PathBuf {
    let queue = task.internal.origin_key.as_ref().unwrap_or(project);
    home.project(queue).wake(task.id)
}
