//! Running the git program.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};

use crate::refusal::refusal;

/// What git sets for its hooks. In a child of ours they would point at the wrong repository.
pub const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// The git program, as run in one folder.
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
}

impl Git {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// A git command that never asks, and never takes a lock just to look.
    pub(super) fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        command.arg("-C").arg(&self.folder).args(args).stdin(Stdio::null());
        command
    }
}

/// Ways to run a [`Git::command`].
pub(super) trait Run {
    /// Runs it, whatever its exit status.
    fn attempt(&mut self) -> Result<Output>;

    /// Its stdout. A failure is an error with git's own words.
    fn bytes(&mut self) -> Result<Vec<u8>>;

    /// Its stdout as text, without the last line end.
    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    fn run(&mut self) -> Result<()> {
        self.bytes().map(drop)
    }
}

impl Run for Command {
    fn attempt(&mut self) -> Result<Output> {
        self.output().with_context(|| refusal!("cannot run git").mend("put git on your PATH"))
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let output = self.attempt()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            bail!("`git {}` failed: {}", subcommand(self), said.trim());
        }
        Ok(output.stdout)
    }
}

/// The first argument that is neither one of git's own options nor the value of one.
fn subcommand(command: &Command) -> String {
    let mut args = command.get_args().map(OsStr::to_string_lossy);
    while let Some(arg) = args.next() {
        match &*arg {
            "-C" | "-c" => drop(args.next()),
            option if option.starts_with('-') => {}
            _ => return arg.into_owned(),
        }
    }
    String::new()
}
