//! The part of a task's record that `vx` keeps for itself, and never shows.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::budget_notes::BudgetNotes;
use super::check_notes::CheckNotes;
use super::issue_notes::IssueNotes;
use super::landing_notes::LandingNotes;
use super::pull_request_notes::PullRequestNotes;
use super::relation_notes::{ChosenStart, Companion, StackNotes, TryNotes};
use super::remote_notes::{GuestNotes, RemoteNotes};
use super::soldier_notes::SoldierNotes;
use super::transition::WakeCause;
use crate::git::CommitId;
use crate::pane::Pane;
use crate::project::Permissions;
use crate::store::{ProjectKey, TaskId, Unknown};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Internal {
    pub permissions: Permissions,
    /// The key of `origin`, whose queue gets the wakes.
    pub origin_key: Option<ProjectKey>,
    /// Whether the camp has been through the `setup` commands.
    pub set_up: bool,
    /// `--fresh`, until it has been given such a camp.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wants_fresh_camp: bool,
    /// The pane that was last opened for it.
    pub pane: Option<Pane>,
    /// Counts transitions, so that a wake can tell that it is out of date.
    pub epoch: u32,
    /// Set until the wake's file exists, so that a kill in between is made good.
    #[serde(rename = "wake_owed")]
    pub unposted_wake: Option<WakeCause>,
    /// See [`WakeEffect::HoldBack`](super::transition::WakeEffect::HoldBack).
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wake_held_back: bool,
    /// The snapshot of the live attempt, from when a command has put that away until it brings another.
    /// If it is cut off in between, the task goes on from this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub put_away: Option<u32>,
    pub landing: LandingNotes,
    /// Read through [`Task::pull_request`](crate::task::Task::pull_request).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pull_request: Option<PullRequestNotes>,
    /// The issue that it was dispatched on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<IssueNotes>,
    /// The head of the pull request that it goes on from.
    #[serde(rename = "start", skip_serializing_if = "Option::is_none")]
    pub adopted_head: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_start: Option<ChosenStart>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<StackNotes>,
    /// Whether a mission was ever sent from its work. Without this, nobody looks for one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_parent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_try: Option<TryNotes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub companion: Option<Companion>,
    /// The tasks that were dispatched `--with` it, in any project.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub companion_of: Vec<TaskId>,
    /// Set if its soldier works on another machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<RemoteNotes>,
    /// Set in the record on that machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guest: Option<GuestNotes>,
    pub checks: CheckNotes,
    pub soldier: SoldierNotes,
    pub budget: BudgetNotes,
    /// When it became `landed`.
    pub landed_at: Option<Timestamp>,
    #[serde(flatten)]
    unknown: Unknown,
}
