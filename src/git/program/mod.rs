//! Running the git program.

pub(super) mod precautions;
pub(super) mod uninterruptible;

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::{Context, Error, Result};
use derive_more::Display;

use self::precautions::Precautions;
use crate::os::{shell, streams};
use crate::refusal::{DiskFault, Refusal, ToolMessage, refusal};
use crate::store::SandboxedCamp;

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

/// A command that finds its repository by its folder, even if `vx` was started by a git hook.
pub fn unbound_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// The git program, as run in one folder.
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
    precautions: OnceLock<Precautions>,
}

impl Git {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), precautions: OnceLock::new() }
    }

    pub(super) fn skipping_hooks(self) -> Self {
        Self { precautions: Precautions::no_hooks().into(), ..self }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// A git command that never asks, and never takes a lock just to look.
    pub(super) fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let precautions = || Precautions::at(&self.folder, || self.config_entries());
        self.complete(self.precautions.get_or_init(precautions).git(), args)
    }

    fn config_entries(&self) -> Result<Vec<(String, String)>> {
        let listed = self.list_config().text()?;
        let entries = listed.split('\0').filter_map(|entry| entry.split_once('\n'));
        Ok(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    /// The command that lists the config with `-z`, as it is before any precautions.
    pub(super) fn list_config(&self) -> Command {
        let is_top = SandboxedCamp::around(&self.folder).is_some_and(|it| it.path == self.folder);
        let args = ["config", "--list", "-z"];
        let mut list =
            if is_top { self.complete(Precautions::None.git(), args) } else { self.command(args) };
        // Only `git config` heeds that variable, and would show another file.
        list.env_remove("GIT_CONFIG");
        list
    }

    fn complete(
        &self,
        mut command: Command,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Command {
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        command.arg("-C").arg(&self.folder).args(args).stdin(Stdio::null());
        command
    }
}

/// Ways to run a [`Git::command`].
pub(super) trait Run {
    /// Runs it, whatever its exit status.
    fn attempt(&mut self) -> Result<Output>;

    /// Runs it. A failure is an error with git's own words.
    fn succeed(&mut self) -> Result<Output>;

    /// Its stdout.
    fn bytes(&mut self) -> Result<Vec<u8>> {
        Ok(self.succeed()?.stdout)
    }

    /// Its stdout as text, without the last line end.
    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// The one path that it prints.
    fn path(&mut self) -> Result<PathBuf> {
        Ok(path_on_line(&self.bytes()?))
    }

    /// The paths that it prints with `-z`.
    fn paths(&mut self) -> Result<Vec<PathBuf>> {
        Ok(records(&self.bytes()?).map(|path| path_of(path).to_owned()).collect())
    }

    fn run(&mut self) -> Result<()> {
        self.succeed().map(drop)
    }
}

impl Run for Command {
    fn attempt(&mut self) -> Result<Output> {
        let start = Instant::now();
        trace(self);
        let output = self.output().with_context(cannot_run)?;
        tracing::debug!(status = output.status.code(), took = ?start.elapsed(), "git has ended");
        Ok(output)
    }

    fn succeed(&mut self) -> Result<Output> {
        let output = self.attempt()?;
        if !output.status.success() {
            return Err(failure(self, output.status, &output.stderr));
        }
        Ok(output)
    }
}

/// Puts a run of git in the debug log.
pub(super) fn trace(git: &Command) {
    let args =
        || git.get_args().map(|arg| without_password(&arg.to_string_lossy())).collect::<Vec<_>>();
    tracing::debug!(args = ?args(), "running git");
}

/// A remote's address may hold a token.
fn without_password(arg: &str) -> String {
    let parts =
        arg.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or_else(|| arg.to_owned(), |(scheme, rest)| format!("{scheme}://…@{rest}"))
}

pub(super) fn cannot_run() -> Refusal {
    refusal!("cannot run git").hint("put git on your PATH")
}

/// A git that was killed. Unlike a failure, this says nothing about the repository.
#[derive(Debug, Display, derive_more::Error)]
#[display("`git {_0}` was killed")]
struct Killed(#[error(not(source))] String);

pub(super) fn failure(command: &Command, status: ExitStatus, stderr: &[u8]) -> Error {
    let is_wrapped = command.get_program() != "git";
    let args = command.get_args().skip_while(|arg| is_wrapped && *arg != "git");
    let name = shell::operands(args).nth(is_wrapped.into()).unwrap_or_default().display();
    if status.code().is_none() {
        return Killed(name.to_string()).into();
    }
    ToolMessage(format!("`git {name}` failed: {}", String::from_utf8_lossy(stderr).trim())).into()
}

/// Whether the same command may well work next time: git was killed, or had no room.
pub(super) fn is_transient(error: &Error) -> bool {
    is_killed(error) || DiskFault::behind(error).is_some()
}

pub(super) fn is_killed(error: &Error) -> bool {
    error.is::<Killed>()
}

/// The error of a write by libgit2, which like git gives its cause in words alone.
#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
pub(super) fn tool_message(error: git2::Error) -> ToolMessage {
    ToolMessage(error.message().to_owned())
}

/// The input of a command with `-z --stdin`.
pub(super) fn path_list(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<File> {
    let mut list = Vec::new();
    for path in paths {
        list.extend(path.as_ref().as_os_str().as_bytes());
        list.push(0);
    }
    streams::input(&list)
}

/// The records of a command with `-z`.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

pub(super) fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(super) fn path_on_line(line: &[u8]) -> PathBuf {
    path_of(line.strip_suffix(b"\n").unwrap_or(line)).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_logged_without_its_password() {
        assert_eq!(without_password("https://me:p@ss@host/app"), "https://…@host/app");
        assert_eq!(without_password("HEAD@{1}"), "HEAD@{1}");
    }
}
