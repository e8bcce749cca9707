//! How the general wants to be told, and of what.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::{Home, input};

/// Read apart from the other settings, so that a mistake in one of those can still be told of.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NotifySetting {
    /// Commands, and the word `desktop`.
    pub notify: Vec<String>,
    notify_on: Option<Vec<NotifyEvent>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum NotifyEvent {
    Blocked,
    Failed,
    Done,
    Budget,
    Decision,
    Idle,
}

impl NotifySetting {
    pub fn load(home: &Home) -> Result<Self> {
        input::json(&home.settings())
    }

    pub fn wants(&self, event: NotifyEvent) -> bool {
        !self.notify.is_empty() && self.notify_on.as_ref().is_none_or(|on| on.contains(&event))
    }
}
