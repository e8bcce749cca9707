//! What the `vx` here asks of that on another machine, and what it is told.
//!
//! A change to any of it needs a new `PROTOCOL` in `machine/start.rs`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::exec::End;
use crate::git::{CommitId, GuestConfig, HalfDone, WorkState};
use crate::os::environment::Environment;
use crate::project::settings::JsonObject;
use crate::store::log::{Form, Position};
use crate::store::{ProjectKey, TaskId};
use crate::task::activity::Doing;
pub use crate::task::record::stored::StoredTask;
use crate::task::{Amendment, SoldiersPart, TurnId};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Says which task all that follows is about. [`Reply::Opened`] answers it.
    Open(Open),
    /// An included file for the next handover, with its bytes or its link's target attached.
    Include {
        path: OsString,
        mode: u32,
        is_link: bool,
    },
    /// With a pack attached.
    HandOver(Box<Handover>),
    /// Asks for all news of the turn from now on, and for each form of its log from a position.
    Follow([(Form, Position); 2]),
    /// Work that was sent has been taken in, and need not be sent again.
    Took(WorkState),
    /// Those for the turns that messages begin from now on.
    Variables(Environment),
    Amend(Amendment),
    Answer {
        decision: String,
        text: String,
    },
    /// All of the turn is home.
    Settled,
    RunStep {
        run: String,
        timeout: Option<Duration>,
    },
    /// Readies a command for `vx exec`, which is ended if the connection closes before a `Fetch`.
    ReadyCommand(Vec<OsString>),
    Fetch,
    /// Clears the task's camp, and forgets the task.
    Release,
    ListTasks(ProjectKey),
    /// Removes all of a project that has no task there.
    RemoveProject(ProjectKey),
}

#[derive(Serialize, Deserialize)]
pub struct Open {
    pub project: ProjectKey,
    pub task: TaskId,
    pub variables: Environment,
    pub turn: Option<TurnId>,
    /// Whether that turn is to be ended, or else never begun.
    pub is_recalled: bool,
    /// How the camp there was last known to stand.
    pub agreed: Option<WorkState>,
    /// Commits and trees that need not be sent.
    pub known: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub task: StoredTask,
    /// With none, the camp is only readied for a step or a command.
    pub turn: Option<TurnId>,
    /// Whether it is to be set up, whatever has been done for the task there before.
    pub is_new: bool,
    /// The user's and the project's.
    pub settings: [JsonObject; 2],
    pub git_config: GuestConfig,
    pub base: Option<CommitId>,
    /// With none, the camp there stays as it is.
    pub work: Option<(WorkState, Option<HalfDone>)>,
    pub report: Option<String>,
    pub awaited_reports: Vec<(PathBuf, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Opened {
        has_camp: bool,
        has_turn: bool,
        /// Commits that need not be sent.
        known: Vec<CommitId>,
        /// With a pack attached. None, if it is as agreed.
        work: Option<WorkState>,
    },
    Done,
    Failed {
        message: String,
        hints: Vec<String>,
    },
    Warning(String),
    /// With a pack attached.
    Work(WorkState),
    /// The attached bytes of the log end at this position.
    Log(Form, Position),
    /// The scout's report is attached.
    Report,
    Doing(Doing),
    /// All of its log and its work has been sent before.
    Soldier {
        part: Box<SoldiersPart>,
        first_port: Option<u16>,
    },
    /// What a step has printed is attached.
    Output,
    Ran(Option<End>),
    /// The script that runs the command which was readied.
    Command(String),
    Tasks(Vec<TaskId>),
}
