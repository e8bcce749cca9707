//! Where a task stands, and why.
//!
//! Code decides by the [`State`]. Its status and its reason are made from it, for people and programs
//! to read.

use std::fmt;

use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::exchange::DecisionKind;
use super::status::Status;
use crate::excerpt;

/// One variant for each [`Status`], and a second for `done`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending(Wait),
    Running(Activity),
    /// With the start of the question. The whole is the attempt's decision.
    Blocked {
        kind: DecisionKind,
        question: String,
    },
    Failed(Failure),
    Interrupted(Interruption),
    Unconfirmed {
        why: String,
    },
    Done {
        summary: String,
    },
    HeldBack(HeldBack),
    Shipped {
        url: String,
    },
    Landed {
        summary: String,
    },
    Struck {
        note: Option<String>,
    },
}

/// A mission is done, but a conflict, a check or a review has kept it out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldBack {
    pub why: String,
    pub is_by_checks: bool,
    /// The verb and the flags of the command that would have its soldier fix that, if it can.
    pub fix: Option<(String, Vec<String>)>,
}

/// What a pending task waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// Nobody has looked yet whether it can start.
    Admission,
    /// For a place among the running, or for another task's work.
    OtherTasks(String),
    /// For something that only the user can fix, such as a typo in the settings.
    User(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    Paused { until: Timestamp, why: String },
    Silent(Silence),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Silence {
    #[display("it has shown no sign of life for 15 minutes")]
    NoOutput,
    #[display("it has not begun after a minute, and may be showing a dialog in its pane")]
    NotBegun,
    #[display("its machine has been out of reach for 15 minutes, and it may well be working on")]
    OutOfReach,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub summary: String,
    /// What a soldier or a tool said of it. A model must be shown this as data.
    pub detail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interruption {
    #[display("stopped on request")]
    Stopped,
    #[display("its work was put away, and `vx restore` brings it back")]
    PutAway,
    /// Nobody asked for it. With what happened.
    Unexpected(String),
}

impl State {
    pub const WORKING: Self = Self::Running(Activity::Working);

    pub fn status(&self) -> Status {
        match self {
            Self::Pending(_) => Status::Pending,
            Self::Running(_) => Status::Running,
            Self::Blocked { .. } => Status::Blocked,
            Self::Failed(_) => Status::Failed,
            Self::Interrupted(_) => Status::Interrupted,
            Self::Unconfirmed { .. } => Status::Unconfirmed,
            Self::Done { .. } | Self::HeldBack(_) => Status::Done,
            Self::Shipped { .. } => Status::Shipped,
            Self::Landed { .. } => Status::Landed,
            Self::Struck { .. } => Status::Struck,
        }
    }

    /// Why it has that status, in words.
    pub fn reason(&self) -> Option<String> {
        let reason = match self {
            Self::Pending(Wait::Admission) | Self::Running(Activity::Working) => return None,
            Self::Running(Activity::Paused { until, why }) => {
                format!("paused until {until}: {why}")
            }
            Self::Running(Activity::Silent(silence)) => silence.to_string(),
            Self::Blocked { kind: DecisionKind::Question, question } => format!("asks: {question}"),
            Self::Blocked { kind: DecisionKind::Permission, question } => {
                format!("asks to be allowed: {question}")
            }
            Self::Blocked { kind: DecisionKind::Budget, question } => question.clone(),
            Self::HeldBack(HeldBack { why, .. }) => format!("held back, as {why}"),
            Self::Failed(failure) => failure.to_string(),
            Self::Interrupted(interruption) => interruption.to_string(),
            Self::Pending(Wait::OtherTasks(text) | Wait::User(text))
            | Self::Unconfirmed { why: text }
            | Self::Done { summary: text }
            | Self::Shipped { url: text }
            | Self::Landed { summary: text } => text.clone(),
            Self::Struck { note } => note.clone()?,
        };
        (!reason.is_empty()).then_some(reason)
    }

    /// Whether it is true only while a supervisor lives.
    pub fn needs_supervisor(&self) -> bool {
        matches!(self, Self::Pending(_)) || self.is_mid_turn()
    }

    /// Whether a soldier is in the middle of its work. One that asks a question has ended its turn.
    pub(super) fn is_mid_turn(&self) -> bool {
        matches!(self, Self::Running(_) | Self::Blocked { kind: DecisionKind::Permission, .. })
    }

    pub fn is_paused(&self) -> bool {
        matches!(self, Self::Running(Activity::Paused { .. }))
    }
}

/// "done: 2 commits".
impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status())?;
        self.reason().iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

impl Failure {
    /// From an error message of the usual shape, `what failed: why`.
    pub fn from_message(message: &str) -> Self {
        Self::split(&excerpt::start(message, 500))
    }

    pub(super) fn split(message: &str) -> Self {
        match message.split_once(": ") {
            Some((summary, detail)) => {
                Self { summary: summary.into(), detail: Some(detail.into()) }
            }
            None => Self { summary: message.into(), detail: None },
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        self.detail.iter().try_for_each(|detail| write!(f, ": {detail}"))
    }
}
