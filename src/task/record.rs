//! A task's record, `tasks/<id>.json`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::wake::Cause;
use super::{Commander, Status, TaskName};
use crate::git::{BranchName, CommitId};
use crate::project::{Backend, HarnessName, Permissions};
use crate::refusal::refusal;
use crate::store::document::Versioned;
use crate::store::{Document, ProjectKey, TaskId, Unknown};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub name: TaskName,
    pub kind: Kind,
    pub prompt: String,
    /// Changed only by [`Task::stop`] and [`Task::advance`], which know about wakes.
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
    /// Counts status changes and notices, so that a wake can tell that it is out of date.
    pub epoch: u32,
    /// Set until the wake's file exists, so that a kill in between is made good.
    pub wake_owed: Option<Cause>,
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

/// What a soldier asked, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub question: String,
    pub options: Vec<String>,
    pub kind: DecisionKind,
    pub asked_at: Timestamp,
    pub answer: Option<String>,
    pub answered_at: Option<Timestamp>,
    pub dismissed: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecisionKind {
    Question,
    Permission,
}

/// Something that the soldier was told after its prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub text: String,
    pub at: Timestamp,
    pub source: AmendmentSource,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// The command that an amendment came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AmendmentSource {
    Prompt,
    Decide,
    Land,
    Ship,
}

/// What all of a task's turns have used, as far as the harness tells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub cost_usd: Option<f64>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for Task {
    const MEND: &str = "it was left as it is, and its branch and camp are untouched: \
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
            camp_branch: format!("vexillum/{id}").parse().expect("hex digits make a valid name"),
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
    pub fn stop(&mut self, status: Status, reason: impl Into<String>) {
        self.advance(status, Some(reason.into()));
        self.internal.wake_owed = Some(Cause::Stopped);
    }

    /// Gives the task a status that needs no wake, and so outdates any that waits.
    pub fn advance(&mut self, status: Status, reason: Option<String>) {
        self.status = status;
        self.reason = reason;
        self.internal.epoch += 1;
        self.internal.wake_owed = None;
    }

    /// The folder of the task's camp, or why it has none.
    pub fn camp(&self) -> Result<&Path> {
        self.camp_path.as_deref().with_context(|| {
            let refusal = refusal!("{} is {} and has no camp", self.name, self.status);
            match self.status {
                Status::Struck => {
                    refusal.mend(format!("`{}` brings it back", self.command("restore")))
                }
                Status::Pending | Status::Running => refusal,
                _ => refusal.mend(format!("`{}` gives it one", self.command("resume"))),
            }
        })
    }

    /// The soldier's name.
    pub fn agent(&self) -> String {
        format!("vx-{}-{}", self.name.slug(), self.id.short())
    }

    /// The command `vx <verb> <this task>`, ready to paste.
    pub fn command(&self, verb: &str) -> String {
        // A struck task's name may have gone to another.
        let word =
            if self.status == Status::Struck { self.id.to_string() } else { self.name.quoted() };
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
