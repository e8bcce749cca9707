//! The project's `checks`, run in a camp on one commit.

use std::process::{Command, Stdio};
use std::sync::mpsc;

use anyhow::{Context, Result, bail};

use super::Setback;
use super::hold::Hold;
use crate::camp;
use crate::git::CommitId;
use crate::os::child::{self, End, News};
use crate::os::processes;
use crate::store::{Home, TaskId};
use crate::task::TASK_VARIABLE;
use crate::task::excerpt::{self, Tail};

/// Holds the task's id in a check or a reviewer, which tells them from the soldier's processes.
const MARK: &str = "VX_CHECK";

const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

/// Ends the checks that a killed command has left running.
pub fn end_strays(id: TaskId) -> Result<()> {
    processes::end_marked(&format!("{MARK}={id}"))
}

impl Hold<'_> {
    /// Runs the checks on `commit`, which is checked out, until one fails with a [`Setback`].
    pub fn check(&self, checks: &[String], commit: CommitId) -> Result<()> {
        for (at, script) in checks.iter().enumerate() {
            let step =
                format!("Checking {} ({}/{}): {script}", self.task.name, at + 1, checks.len());
            self.progress.step(&step);
            self.log().note(&format!("check on {}: {script}", commit.short()));
            let (end, output) = self.run_check(script)?;
            self.log().note(&format!("the check {end}"));
            // After each, so that the next one too sees just what is to land.
            self.put_back(commit, &format!("the check `{script}`"))?;
            if end != End::Exited(0) {
                let output = last_lines(&output);
                bail!(Setback::Check { command: script.clone(), ending: end.to_string(), output });
            }
        }
        Ok(())
    }

    fn run_check(&self, script: &str) -> Result<(End, Tail)> {
        // One stream, so that the output stays in its order.
        let script = format!("exec 2>&1; {script}");
        let mut command = camp::setup::command(&self.camp.path, self.camp.port, &script);
        self.enlist(&mut command)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (reporter, news) = mpsc::sync_channel(4);
        let started = command.spawn().context("cannot run sh")?;
        child::follow(started, move |piece| drop(reporter.send(piece)))?;
        let (log, mut output) = (self.log(), Tail::default());
        loop {
            match news.recv()? {
                News::Stdout(bytes) | News::Stderr(bytes) => {
                    log.append(&bytes);
                    output.push(&bytes);
                }
                News::Ended(end) => return Ok((end, output)),
            }
        }
    }

    /// Makes `command` one of the task's processes: it has a soldier's rights, and ends with it.
    pub(super) fn enlist<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let id = self.task.id.to_string();
        command.env(TASK_VARIABLE, &id).env(MARK, &id).env("VX_PROJECT", &self.task.checkout);
        command.env(Home::VARIABLE, self.project.home.path())
    }
}

fn last_lines(output: &Tail) -> String {
    let text = excerpt::end(&console::strip_ansi_codes(&output.text()), SHOWN_BYTES);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
