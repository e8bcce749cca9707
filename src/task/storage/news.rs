//! Handing news for the general to a process of its own, so that no notifier can hold anything up.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::os::{daemon, variable};
use crate::project::NotifySetting;
use crate::store::{Home, ProjectKey, TaskId};
use crate::task::Task;

#[derive(Clone, Serialize, Deserialize)]
pub enum News {
    Stopped {
        task: TaskId,
        epoch: u32,
        at: Timestamp,
    },
    /// The id of a pending decision.
    Decision(String),
}

impl News {
    pub(super) fn of_task(task: &Task) -> Self {
        Self::Stopped { task: task.id, epoch: task.internal.epoch, at: task.updated_at }
    }
}

/// What has happened stands whether or not the general can be told, so this cannot fail.
pub fn announce(home: &Home, project: &ProjectKey, news: &News) {
    if NotifySetting::load(home).is_ok_and(|setting| !setting.notify.is_empty())
        && let Ok(mut command) = daemon::service(&home.notify_log())
    {
        command.args(["notify", "--", &project.to_string(), &serde_json::json!(news).to_string()]);
        let _ = daemon::start(command.env(variable::HOME, home.path()));
    }
}
