//! What is remembered of a task whose soldier works on another machine.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::machine::Pod;
use crate::project::MachineName;
use crate::store::{RandomId, Unknown};
use crate::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteNotes {
    pub machine: MachineName,
    /// Noted before it is made, so that no kill leaves one unknown.
    pub pod: Option<Pod>,
    /// The first of the ten ports of its camp there.
    pub port: Option<u16>,
    /// Set from before a turn is handed over, until all that came of it is home.
    pub turn: Option<RemoteTurn>,
    pub outage: Option<Outage>,
    /// Set while a `vx exec`, or work that could not be taken in, may have left changes only there.
    #[serde(default)]
    pub has_unfetched_changes: bool,
    #[serde(flatten)]
    unknown: Unknown,
}

/// All that the supervisor over there does, from one order until it has no more to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteTurn {
    pub id: TurnId,
    pub stage: Stage,
    pub mirrored: Mirrored,
    /// How often its relay has died since that last got anywhere.
    pub deaths: u8,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnId(RandomId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The task stands here as it does there.
    Followed,
    /// The task has gone another way here, so the turn is to be ended and its work fetched.
    Recalled,
    /// That has failed. It is tried again only with the next turn.
    Abandoned,
}

/// Which state of a turn was last taken from its machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Option<String>", into = "Option<String>")]
pub enum Mirrored {
    /// Nothing has been heard yet.
    Nothing,
    /// The one with this digest.
    State(String),
    /// The state here has changed since, so the next is taken even if it is the same.
    Outdated,
}

impl From<Option<String>> for Mirrored {
    fn from(stored: Option<String>) -> Self {
        match stored {
            None => Self::Nothing,
            Some(digest) if digest.is_empty() => Self::Outdated,
            Some(digest) => Self::State(digest),
        }
    }
}

impl From<Mirrored> for Option<String> {
    fn from(mirrored: Mirrored) -> Self {
        match mirrored {
            Mirrored::Nothing => None,
            Mirrored::State(digest) => Some(digest),
            Mirrored::Outdated => Some(String::new()),
        }
    }
}

/// The machine is out of reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Timestamp,
    pub last_tried: Timestamp,
    pub why: String,
}

/// On the machine where its soldier works, what a task has in place of what stayed at home.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GuestNotes {
    /// Copies of the reports of the scouts that it waited for.
    pub awaited_reports: Vec<PathBuf>,
}

impl RemoteNotes {
    pub fn on(machine: MachineName) -> Self {
        let (pod, port, turn, outage, unknown) = Default::default();
        Self { machine, pod, port, turn, outage, has_unfetched_changes: false, unknown }
    }

    /// The task has gone another way here. With no turn to end, nobody looks for the machine any more.
    pub(super) fn recall(&mut self) {
        match &mut self.turn {
            Some(turn) if turn.stage == Stage::Followed => turn.stage = Stage::Recalled,
            Some(_) => {}
            None => self.outage = None,
        }
    }

    /// "big has been out of reach since 2026-03-01 02:14: …".
    pub fn describe_outage(&self) -> Option<String> {
        let Outage { since, why, .. } = self.outage.as_ref()?;
        Some(format!(
            "{} has been out of reach since {}: {why}",
            self.machine,
            words::local_time(*since)
        ))
    }
}

impl RemoteTurn {
    pub fn new() -> Self {
        let (id, stage) = (TurnId(RandomId::new()), Stage::Followed);
        Self { id, stage, mirrored: Mirrored::Nothing, deaths: 0, unknown: Unknown::new() }
    }

    pub fn has_been_heard_from(&self) -> bool {
        self.mirrored != Mirrored::Nothing
    }

    /// Has its state taken anew, whatever that is.
    pub fn mark_outdated(&mut self) {
        if self.has_been_heard_from() {
            self.mirrored = Mirrored::Outdated;
        }
    }
}
