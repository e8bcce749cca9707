//! Running a check or a reviewer in a locked camp.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::LockedCamp;
use crate::excerpt::Tail;
use crate::os::child::{self, ChildEvent, End};
use crate::os::{processes, variable};

pub struct Ran {
    pub end: End,
    pub stdout: Tail,
    pub stderr: Tail,
}

impl LockedCamp<'_> {
    /// Runs `command` as one of the task's processes, with a soldier's rights and its output in the
    /// log. It is ended once `timeout` has run out.
    pub fn run(&self, command: &mut Command, timeout: Duration) -> Result<Ran> {
        let id = self.task.id.to_string();
        self.variables
            .apply(command)
            .env("PWD", &self.lease.path)
            .env(variable::TASK, &id)
            .env(variable::CHECK, &id)
            .env(variable::PROJECT, &self.task.checkout);
        command.env(variable::HOME, self.project.home.path());
        let started = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let started =
            started.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (reporter, news) = mpsc::sync_channel(4);
        child::follow(started, move |piece| drop(reporter.send(piece)))?;

        let (log, start) = (self.log(), Instant::now());
        let (mut stdout, mut stderr) = (Tail::default(), Tail::default());
        loop {
            let (tail, bytes) = match news.recv_timeout(timeout.saturating_sub(start.elapsed())) {
                Ok(ChildEvent::Stdout(bytes)) => (&mut stdout, bytes),
                Ok(ChildEvent::Stderr(bytes)) => (&mut stderr, bytes),
                Ok(ChildEvent::Ended(end)) => return Ok(Ran { end, stdout, stderr }),
                Err(_) => {
                    self.end_leftover_processes()?;
                    let (program, minutes) =
                        (command.get_program().display(), timeout.as_secs() / 60);
                    bail!("{program} had not finished after {minutes} minutes, and was ended");
                }
            };
            log.append(&bytes);
            tail.push(&bytes);
        }
    }

    /// Ends what was [run](Self::run) and has not ended, even by a command that was killed.
    pub(super) fn end_leftover_processes(&self) -> Result<()> {
        processes::end_marked(variable::CHECK, &self.task.id.to_string())
    }
}
