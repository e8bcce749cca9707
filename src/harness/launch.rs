//! What a harness is told of a turn, and what it says to run for that.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Session;
use crate::os::environment::Environment;
use crate::project::Permissions;
use crate::store::RunDir;

/// What a soldier may do with git unasked. None of it leaves the camp or its branch.
pub(super) const GIT_COMMANDS: &[&str] = &[
    "add",
    "commit",
    "diff",
    "log",
    "merge",
    "mv",
    "rebase --continue",
    "restore",
    "rm",
    "show",
    "status",
];

/// One turn of a soldier, as its harness needs to know it.
pub struct Turn<'a> {
    /// The soldier's name.
    pub agent: &'a str,
    pub message: &'a str,
    /// Holds the `message`, and is where a harness may keep files of its own.
    pub run: &'a RunDir,
    /// Where it reaches its supervisor.
    pub socket: &'a Path,
    /// The conversation to go on with.
    pub conversation: Option<&'a str>,
    /// What that has cost so far, in dollars.
    pub earlier_cost: Option<f64>,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub permissions: Permissions,
    /// The variables that the harness will have.
    pub environment: &'a Environment,
    pub camp: &'a Path,
    /// Where a commit made in the camp is written.
    pub git_dirs: &'a [PathBuf],
    /// The folders outside the camp that the soldier reads and writes: reports and pauses.
    pub shared_dirs: &'a [PathBuf],
    /// Whether Claude Code has shown that it has no auto mode for this soldier.
    pub lacks_auto_mode: bool,
    pub in_pane: bool,
    /// This binary, whose hidden commands reach the supervisor.
    pub vx: &'a Path,
}

impl Turn<'_> {
    /// The command `vx <name> <the supervisor's socket>`.
    pub(super) fn command(&self, name: &str) -> [OsString; 3] {
        [self.vx.into(), name.into(), self.socket.into()]
    }
}

#[derive(Default)]
pub struct Launch {
    /// A command that runs the harness's program, and so goes in front of it.
    pub wrapper: Vec<OsString>,
    pub args: Vec<OsString>,
    pub env: Vec<(&'static str, OsString)>,
    /// The files that it needs, each with its contents.
    pub files: Vec<(PathBuf, String)>,
    pub input: Input,
    /// With none, stdout is the soldier's message, and the exit ends the turn.
    pub session: Option<Box<dyn Session>>,
}

/// What the harness gets on stdin.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Input {
    /// The pane's terminal, or nothing.
    #[default]
    Default,
    /// The turn's message.
    Message,
    /// What its session sends.
    Stream,
}

impl Launch {
    pub(super) fn new(input: Input, session: impl Session + 'static) -> Self {
        Self { input, session: Some(Box::new(session)), ..Self::default() }
    }

    /// Adds an extension that links the harness to its supervisor, and gives its path.
    pub(super) fn extend_with(&mut self, turn: &Turn, name: &str, source: &str) -> Result<PathBuf> {
        let extension = turn.run.harness_file(&format!("{name}-soldier.ts"));
        self.files.push((turn.run.harness_file("link.ts"), include_str!("link.ts").into()));
        self.files.push((extension.clone(), source.replace("../link.ts", "./link.ts")));
        self.pass_command("VX_LINK", &turn.command("link"))?;
        Ok(extension)
    }

    /// Sets `variable` to a command, as a list in JSON.
    pub(super) fn pass_command(
        &mut self,
        variable: &'static str,
        words: &[OsString],
    ) -> Result<()> {
        let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        self.env.push((variable, serde_json::to_string(&words)?.into()));
        Ok(())
    }

    pub(super) fn args(&mut self, args: impl IntoIterator<Item: Into<OsString>>) -> &mut Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds `--flag=value`, in which no value can pass for a flag.
    pub(super) fn option(&mut self, flag: &str, value: Option<impl Into<OsString>>) -> &mut Self {
        self.args(value.map(|value| OsString::from_iter([format!("{flag}=").into(), value.into()])))
    }
}
