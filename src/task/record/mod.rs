//! A task's record, `tasks/<id>.json`.

pub(super) mod exchange;
pub(super) mod landing_notes;
pub(super) mod name;
mod next_command;
pub(super) mod orders;
pub(super) mod status;
pub(super) mod usage;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use self::orders::Orders;
use super::storage::wake::Cause;
use super::{Amendment, Commander, Decision, DecisionKind, Status, TaskName, Usage};
use crate::camp::Lease;
use crate::excerpt;
use crate::git::{BranchName, CommitId};
use crate::harness::UsageTotals;
use crate::pane::Pane;
use crate::project::{Backend, HarnessName, Permissions};
use crate::refusal::refusal;
use crate::store::document::Versioned;
use crate::store::{Document, ProjectKey, ProjectStore, TaskId, Unknown};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub name: TaskName,
    pub kind: Kind,
    pub prompt: String,
    /// Changed only by [`Task::settle`] and [`Task::advance`], which know about wakes.
    status: Status,
    /// Why it has that status.
    pub reason: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub harness: HarnessName,
    pub backend: Backend,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub camp_slot: Option<u32>,
    pub camp_path: Option<PathBuf>,
    pub camp_branch: BranchName,
    /// The branch that it starts from and lands on.
    pub camp_base: BranchName,
    /// Where the base was when the camp was leased.
    pub base_commit: Option<CommitId>,
    /// The worktree in which it was dispatched.
    pub checkout: PathBuf,
    /// The project that dispatched it, where that is another.
    pub origin: Option<PathBuf>,
    pub commander: Option<Commander>,
    pub after: Vec<TaskId>,
    /// The end of the soldier's last message.
    pub output: Option<String>,
    pub report: Option<PathBuf>,
    pub decision: Option<Decision>,
    pub amendments: Vec<Amendment>,
    pub redispatches: u32,
    pub usage: Option<Usage>,
    pub last_pushed_sha: Option<CommitId>,
    pub pr_url: Option<String>,
    pub internal: Internal,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// The part of a record that is stored but not shown: no program should come to rely on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Internal {
    pub permissions: Permissions,
    /// The key of `origin`, whose queue gets the wakes.
    pub origin_key: Option<ProjectKey>,
    /// The harness's own name for the conversation.
    pub conversation: Option<String>,
    /// The conversation's usage, as far as it is in `usage` already.
    pub counted: UsageTotals,
    pub orders: Orders,
    /// Whether the camp has been through the `setup` commands.
    pub set_up: bool,
    pub paused: bool,
    /// The pane that was last opened for it.
    pub pane: Option<Pane>,
    /// Counts status changes and notices, so that a wake can tell that it is out of date.
    pub epoch: u32,
    /// Set until the wake's file exists, so that a kill in between is made good.
    #[serde(rename = "wake_owed")]
    pub unposted_wake: Option<Cause>,
    /// A command has stopped the task on its way to something else. If that command goes before it has
    /// given the task another status, a wake is owed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wake_held_back: bool,
    /// The snapshot of the live attempt, from when a command has put that away until it brings another.
    /// If it is cut off in between, the task goes on from this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub put_away: Option<u32>,
    /// What `vx restore` can bring back, oldest first.
    pub shelved: Vec<super::strike::Attempt>,
    pub landing: super::LandingNotes,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Ends in commits.
    #[default]
    Mission,
    /// Ends in a report.
    Scout,
}

impl Document for Task {
    const HINT: &str = "it was left as it is, and its branch and camp are untouched: \
                        correct it, or move it aside and run `vx doctor --fix`";
}

impl Task {
    /// A pending mission with no camp, on the default harness.
    pub fn new(
        id: TaskId,
        name: TaskName,
        prompt: String,
        base: BranchName,
        checkout: PathBuf,
    ) -> Self {
        let now = Timestamp::now();
        Self {
            id,
            name,
            kind: Kind::default(),
            prompt,
            status: Status::Pending,
            reason: None,
            created_at: now,
            updated_at: now,
            harness: HarnessName::default(),
            backend: Backend::Headless,
            model: None,
            effort: None,
            camp_slot: None,
            camp_path: None,
            camp_branch: BranchName::of_task(id),
            camp_base: base,
            base_commit: None,
            checkout,
            origin: None,
            commander: None,
            after: Vec::new(),
            output: None,
            report: None,
            decision: None,
            amendments: Vec::new(),
            redispatches: 0,
            usage: None,
            last_pushed_sha: None,
            pr_url: None,
            internal: Internal::default(),
            unknown: Unknown::new(),
        }
    }

    pub fn status(&self) -> Status {
        self.status
    }

    /// Gives the task a status that its commander must be woken for.
    pub fn settle(&mut self, status: Status, reason: impl Into<String>) {
        self.advance(status, Some(reason.into()));
        self.internal.unposted_wake = Some(Cause::Stopped);
    }

    /// Gives the task a status that needs no wake, and so outdates any that waits.
    pub fn advance(&mut self, status: Status, reason: Option<String>) {
        self.status = status;
        self.reason = reason;
        self.internal.epoch += 1;
        self.internal.unposted_wake = None;
        self.internal.wake_held_back = false;
        self.internal.paused = false;
        // A struck task that comes back gets another camp.
        self.internal.set_up &= status != Status::Struck;
    }

    /// Blocks the task until its commander has decided.
    pub(super) fn ask(&mut self, decision: Decision) {
        let asks = match decision.kind {
            DecisionKind::Question => "asks",
            DecisionKind::Permission => "asks to be allowed",
        };
        self.settle(
            Status::Blocked,
            format!("{asks}: {}", excerpt::start(&decision.question, 200)),
        );
        self.decision = Some(decision);
    }

    /// Has the commander woken to look at a soldier that still runs.
    pub fn flag_silence(&mut self, notice: &str) {
        self.advance(Status::Running, Some(notice.to_owned()));
        self.internal.unposted_wake = Some(Cause::Silent);
    }

    /// Has the next turn begin a new conversation, with the brief and its amendments.
    pub(super) fn forget_conversation(&mut self) {
        self.internal.conversation = None;
        self.internal.counted = UsageTotals::default();
        let orders = std::mem::take(&mut self.internal.orders);
        self.internal.orders.open_fix_request = (0..self.amendments.len())
            .rfind(|&at| self.amendments[at].source.is_fix_request() && orders.is_open(at));
    }

    /// The decision that the task is blocked on.
    pub fn open_decision(&self) -> Option<&Decision> {
        self.decision.as_ref().filter(|_| self.status == Status::Blocked)
    }

    /// Whether the task's status is true only while a supervisor lives.
    pub fn needs_supervisor(&self) -> bool {
        let awaits_permission = |decision: &Decision| decision.kind == DecisionKind::Permission;
        self.status.is_active() || self.open_decision().is_some_and(awaits_permission)
    }

    /// Its status, or for a struck task the one that it had before.
    pub fn status_before_strike(&self) -> Status {
        let before = self.internal.shelved.last().filter(|_| self.status == Status::Struck);
        before.map_or(self.status, |attempt| attempt.status)
    }

    /// The address of its pull request, unless that is known to be merged.
    pub fn open_pull_request(&self) -> Option<&str> {
        self.pr_url.as_deref().filter(|_| self.internal.landing.merged.is_none())
    }

    /// Whether it has ever had a camp.
    pub fn has_started(&self) -> bool {
        self.base_commit.is_some()
    }

    /// The folder of the task's camp, or why it has none.
    pub fn camp(&self) -> Result<&Path> {
        self.camp_path.as_deref().with_context(|| {
            let refusal = refusal!("{} is {} and has no camp", self.name, self.status);
            match self.status {
                Status::Struck => {
                    refusal.hint(format!("`{}` brings it back", self.command("restore")))
                }
                Status::Pending | Status::Running => refusal,
                _ => refusal.hint(format!("`{}` gives it one", self.command("resume"))),
            }
        })
    }

    /// What it asks of the pool. A branch that does not exist yet starts at `commit`.
    pub fn lease(&self, commit: CommitId) -> Lease<'_> {
        Lease { task: self.id, branch: &self.camp_branch, commit, checkout: &self.checkout }
    }

    /// Where its soldier writes a report.
    pub fn report_file(&self, store: &ProjectStore) -> PathBuf {
        self.report.clone().unwrap_or_else(|| store.report(&self.agent(), self.id))
    }

    /// The soldier's name.
    pub fn agent(&self) -> String {
        format!("vx-{}-{}", self.name.slug(), self.id.short())
    }

    /// What the soldier is and where it runs: "claude sonnet medium, tmux".
    pub fn describe_agent(&self) -> String {
        let choice = self
            .model
            .iter()
            .chain(&self.effort)
            .fold(self.harness.to_string(), |text, word| text + " " + word);
        format!("{choice}, {}", self.backend)
    }

    /// The command `vx <verb> <this task>`, ready to paste.
    pub fn command(&self, verb: &str) -> String {
        // A name is unique only among one project's unstruck tasks.
        let word = if self.status == Status::Struck || self.origin.is_some() {
            self.id.to_string()
        } else {
            self.name.quoted()
        };
        format!("vx {verb} {word}")
    }

    /// The task as `--json` shows it.
    pub fn public(&self) -> Unknown {
        let document = Versioned { schema_version: Self::VERSION, body: self };
        let Ok(serde_json::Value::Object(mut fields)) = serde_json::to_value(document) else {
            unreachable!("a task was read from or saved as a JSON object")
        };
        fields.shift_remove("internal");
        fields
    }
}
