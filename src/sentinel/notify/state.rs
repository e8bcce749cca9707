//! What is remembered from one notification to the next.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::{Document, Home, Lock, ProjectKey, Unknown};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NotifyState {
    /// Why each notifier failed when it last ran.
    pub failures: BTreeMap<String, String>,
    idle_since: BTreeMap<ProjectKey, Timestamp>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for NotifyState {}

impl NotifyState {
    /// A damaged one is as good as none, since it must not keep the general from being told.
    pub fn of(home: &Home) -> Self {
        Self::load(&home.notify_state()).ok().flatten().unwrap_or_default()
    }

    pub(super) fn note_run(home: &Home, notifier: &str, failure: Option<String>) -> Result<()> {
        Self::change(home, |state| {
            state.failures.remove(notifier);
            state.failures.extend(failure.map(|why| (notifier.to_owned(), why)));
        })
    }

    /// Says whether that is news, after a task stopped at this time.
    pub(super) fn note_idle(
        home: &Home,
        project: &ProjectKey,
        stopped_at: Timestamp,
    ) -> Result<bool> {
        Self::change(home, |state| {
            let is_news = state.idle_since.get(project).is_none_or(|told| *told < stopped_at);
            state.idle_since.extend(is_news.then(|| (project.clone(), Timestamp::now())));
            is_news
        })
    }

    fn change<T>(home: &Home, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _lock = Lock::acquire(&home.notify_lock())?;
        let mut state = Self::of(home);
        let result = change(&mut state);
        state.save(&home.notify_state()).map(|()| result)
    }
}
