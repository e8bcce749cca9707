//! What to run, as data.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use super::child::End;
use crate::git::REPOSITORY_VARIABLES;
use crate::os::environment::Environment;

/// A pane's host may be of another release, so a field can be added only with a default.
#[derive(Serialize, Deserialize)]
pub struct Invocation {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub folder: PathBuf,
    /// All of its variables.
    pub environment: Environment,
    /// A file to give it on stdin.
    pub input: Option<PathBuf>,
    /// Whether its stdout is its own interface, and so must be the terminal itself.
    pub draws: bool,
}

impl Invocation {
    /// Its git finds the repository by `folder`, even if `vx` was started by a git hook.
    pub fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item: Into<OsString>>,
        folder: &Path,
        environment: &Environment,
    ) -> Self {
        Self {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            folder: folder.to_owned(),
            environment: environment.without(|name| REPOSITORY_VARIABLES.contains(&name)),
            input: None,
            draws: false,
        }
    }

    pub fn shell(script: &str, folder: &Path, environment: &Environment) -> Self {
        Self::new("sh", ["-c", script], folder, environment)
    }

    /// The same, behind everything else that wants a core.
    pub fn at_low_priority(mut self) -> Self {
        let program = std::mem::replace(&mut self.program, "nice".into());
        self.args.splice(..0, ["-n".into(), "19".into(), program]);
        self
    }

    /// Runs it in place of this process, and so returns only if that fails.
    pub fn replace_process(&self) -> Error {
        match self.command(Stdio::inherit()) {
            Ok(mut command) => self.cannot_run(command.exec()),
            Err(error) => error,
        }
    }

    /// Starts it on this process's own terminal, and gives its id. `ended` is called on another thread.
    pub fn start_on_terminal(&self, ended: impl FnOnce(End) + Send + 'static) -> Result<u32> {
        let started = self.command(Stdio::inherit())?.spawn();
        let mut child = started.map_err(|error| self.cannot_run(error))?;
        let pid = child.id();
        thread::spawn(move || ended(child.wait().map_or(End::Killed(0), End::from)));
        Ok(pid)
    }

    /// The command, whose stdin is `stdin` unless it has an input.
    pub(super) fn command(&self, stdin: Stdio) -> Result<Command> {
        // Its arguments may hold a key.
        tracing::debug!(program = ?self.program, folder = ?self.folder, "running");
        let input =
            self.input.as_ref().map(File::open).transpose().context("cannot read its input")?;
        let mut command = Command::new(&self.program);
        self.environment.give_to(&mut command).env("PWD", &self.folder);
        command.args(&self.args).current_dir(&self.folder).stdin(input.map_or(stdin, Stdio::from));
        Ok(command)
    }

    /// As [`command`](Self::command), with pipes for its output.
    pub(super) fn piped_command(&self, stdin: Stdio) -> Result<Command> {
        let mut command = self.command(stdin)?;
        command
            .stdout(if self.draws { Stdio::inherit() } else { Stdio::piped() })
            .stderr(Stdio::piped());
        Ok(command)
    }

    pub(super) fn cannot_run(&self, error: io::Error) -> Error {
        Error::new(error).context(format!("cannot run {}", self.program.display()))
    }
}
