//! The project's `checks`, run in a camp on one commit.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Setback;
use super::hold::{Hold, Uncommitted};
use crate::camp;
use crate::git::CommitId;
use crate::os::child::{self, End, News};
use crate::os::{processes, shell};
use crate::refusal::refusal;
use crate::store::{Home, TaskId};
use crate::task::TASK_VARIABLE;
use crate::task::excerpt::{self, Tail};

/// Holds the task's id in a check or a reviewer, which tells them from the soldier's processes.
const MARK: &str = "VX_CHECK";

const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

pub struct Ran {
    pub end: End,
    pub stdout: Tail,
    pub stderr: Tail,
}

/// Ends the checks that a killed command has left running.
pub fn end_strays(id: TaskId) -> Result<()> {
    processes::end_marked(&format!("{MARK}={id}"))
}

impl Hold<'_> {
    /// Runs the checks on `commit`, which is checked out, until one fails with a [`Setback`].
    pub fn check(&self, checks: &[String], commit: CommitId) -> Result<()> {
        for (at, script) in checks.iter().enumerate() {
            self.refuse_inexact()?;
            let step =
                format!("Checking {} ({}/{}): {script}", self.task.name, at + 1, checks.len());
            self.progress.step(&step);
            self.log().note(&format!("check on {}: {script}", commit.short()));
            // One stream, so that the output stays in its order.
            let joined = format!("exec 2>&1; {script}");
            let mut command = camp::setup::command(&self.camp.path, self.camp.port, &joined);
            let Ran { end, stdout, .. } = self.run(command.stdin(Stdio::null()), Duration::MAX)?;
            self.log().note(&format!("the check {end}"));
            // After each, so that the next one too sees just what is to land.
            self.put_back(commit, &format!("the check `{script}`"))?;
            if end != End::Exited(0) {
                let output = last_lines(&stdout);
                bail!(Setback::Check { command: script.clone(), ending: end.to_string(), output });
            }
        }
        Ok(())
    }

    /// Refuses a camp that has more or fewer files than its commit. A rebase may have uncovered
    /// files that were ignored before.
    fn refuse_inexact(&self) -> Result<()> {
        ensure!(
            !self.worktree.is_sparse_unlike(&self.task.checkout)?,
            refusal!("a sparse checkout in its camp would hide files from the checks").mend(
                format!(
                    "end it with `git -C {} sparse-checkout disable`",
                    shell::quote(&self.camp.path)
                )
            )
        );
        self.settle_files(Uncommitted::Refuse)
    }

    /// Runs `command` as one of the task's processes, with a soldier's rights and its output in the
    /// log. It is ended once `patience` has run out.
    pub(super) fn run(&self, command: &mut Command, patience: Duration) -> Result<Ran> {
        let id = self.task.id.to_string();
        command.env(TASK_VARIABLE, &id).env(MARK, &id).env("VX_PROJECT", &self.task.checkout);
        command.env(Home::VARIABLE, self.project.home.path());
        let started = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let started =
            started.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (reporter, news) = mpsc::sync_channel(4);
        child::follow(started, move |piece| drop(reporter.send(piece)))?;

        let (log, start) = (self.log(), Instant::now());
        let (mut stdout, mut stderr) = (Tail::default(), Tail::default());
        loop {
            let (tail, bytes) = match news.recv_timeout(patience.saturating_sub(start.elapsed())) {
                Ok(News::Stdout(bytes)) => (&mut stdout, bytes),
                Ok(News::Stderr(bytes)) => (&mut stderr, bytes),
                Ok(News::Ended(end)) => return Ok(Ran { end, stdout, stderr }),
                Err(_) => {
                    end_strays(self.task.id)?;
                    let (program, minutes) =
                        (command.get_program().display(), patience.as_secs() / 60);
                    bail!("{program} had not finished after {minutes} minutes, and was ended");
                }
            };
            log.append(&bytes);
            tail.push(&bytes);
        }
    }
}

fn last_lines(output: &Tail) -> String {
    let text = excerpt::end(&console::strip_ansi_codes(&output.text()), SHOWN_BYTES);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
