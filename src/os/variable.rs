//! The environment variables that pass between the processes of `vx`, its soldiers and its user.

use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;

// What the user sets.
pub const HOME: &str = "VX_HOME";
pub const BACKEND: &str = "VX_BACKEND";

// What a soldier is told, as `docs/tasks.md` describes. `TASK` also marks all that it starts.
pub const TASK: &str = "VX_TASK";
pub const PROJECT: &str = "VX_PROJECT";
pub const REPORT: &str = "VX_REPORT";
pub const PAUSE: &str = "VX_PAUSE";
pub const PORT: &str = "VX_PORT";
pub const ANSWER: &str = "VX_ANSWER";

/// `<harness>:<pid>`, by which Pi's extension and OpenCode's plugin announce their commander.
pub const COMMANDER: &str = "VX_COMMANDER";
/// Claude Code sets this for its hooks and its shell tool.
pub const CLAUDE_PID: &str = "CLAUDE_PID";
/// Codex sets this for its shell tool.
pub const CODEX_THREAD: &str = "CODEX_THREAD_ID";

/// Holds the task's id in a check or a reviewer, which tells them from the soldier's processes.
pub const CHECK: &str = "VX_CHECK";
/// Holds the task's id in a conversation that `vx attach` has opened.
pub const ATTACHED: &str = "VX_ATTACHED";
/// Holds the camp's path in the set-up of a camp that has no task yet.
pub const WARMING: &str = "VX_WARMING";
/// Set in a process that serves all tasks, and so is ended with none.
pub const SERVICE: &str = "VX_SERVICE";

/// The value of a variable, unless that is empty.
pub fn get(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Variables to set for a child, and with no value those to remove.
#[derive(Clone, Debug, Default)]
pub struct Changes(pub Vec<(OsString, Option<OsString>)>);

impl Changes {
    pub fn push(&mut self, name: impl Into<OsString>, value: Option<impl AsRef<OsStr>>) {
        self.0.push((name.into(), value.map(|value| value.as_ref().to_owned())));
    }

    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.0.iter().fold(command, |command, (name, value)| match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        })
    }
}
