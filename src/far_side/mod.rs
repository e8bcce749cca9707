//! The `vx` that serves another machine's, for as long as one connection lasts.
//!
//! It keeps that machine's tasks in a home of their own, where they are tasks like any other. Their
//! supervisors do not need it, so it may end at any moment.

mod commands;
mod guest_task;
mod handover;
mod projects;
mod reporter;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context as _, Result};

pub use commands::run_readied;

use self::guest_task::{GuestTask, Link};
use self::reporter::Reporter;
use crate::exec::Mark;
use crate::machine::{self, Attachment, OutOfReach, PodStay};
use crate::os::environment::Environment;
use crate::os::variable;
use crate::os::watch::Watch;
use crate::progress::Progress;
use crate::refusal::Refusal;
use crate::store::GuestDir;
use crate::task::remote::protocol::{Reply, Request};

/// How soon a line of the log goes home.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

struct Server<'a> {
    guest: GuestDir,
    own: Environment,
    link: Link,
    warnings: &'a Warnings,
    watch: Watch,
    task: Option<GuestTask<'a>>,
    reporter: Option<Reporter>,
    /// The mark of a `vx exec` that still runs. It is ended if the connection closes first.
    command: Option<Mark>,
}

/// Serves on this process's stdin and stdout, until the other side has gone.
pub fn serve(guest: GuestDir, mut own: Environment) -> Result<()> {
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    writeln!(stdout, "{}", machine::greeting())?;
    own.set(variable::HOME, guest.home());
    let link = Link::over(io::stdin(), stdout);
    let (watch, warnings) = (Watch::new(), &Warnings::default());
    let nudge = watch.nudger();
    link.on_news(move || nudge.send());
    let mut server =
        Server { guest, own, link, warnings, watch, task: None, reporter: None, command: None };
    let error = loop {
        if let Err(error) = server.round() {
            break error;
        }
    };
    server.command.iter().try_for_each(Mark::end_processes)?;
    if !error.is::<OutOfReach>() {
        server.reply(&Reply::Failed {
            message: format!("{error:#}"),
            hints: Refusal::hints_of(&error),
        })?;
        server.link.close();
    }
    Ok(())
}

impl Server<'_> {
    /// Answers each request that has come, reports on the turn, and waits for news.
    fn round(&mut self) -> Result<()> {
        while let Some((request, attachment)) = self.link.receive_within(Duration::ZERO)? {
            if let Some(reply) = self.answer(request, attachment)? {
                self.reply(&reply)?;
            }
        }
        if let Some((reporter, task)) = self.reporter.as_mut().zip(self.task.as_mut()) {
            self.warnings.send(&mut self.link)?;
            if reporter.report(task, &mut self.link)? {
                return Ok(());
            }
        }
        self.watch.wait(POLL_INTERVAL);
        Ok(())
    }

    fn reply(&mut self, reply: &Reply) -> Result<()> {
        self.warnings.send(&mut self.link)?;
        self.link.send(reply)
    }

    /// Gives the reply, if one is due and has yet to be sent.
    fn answer(&mut self, request: Request, attachment: Attachment) -> Result<Option<Reply>> {
        let Self { guest, own, link, .. } = self;
        // Only an error for the requests that need one.
        let task = self.task.as_mut().context("no task is open");
        match request {
            Request::Open(open) => {
                let task = GuestTask::open(guest, own, &open, self.warnings)?;
                self.task.insert(task).answer_open(&open, link)?;
            }
            Request::Include { path, mode, is_link } => {
                task?.stage(path.as_ref(), mode, is_link, attachment)?
            }
            Request::Follow(positions) => {
                self.watch.add(&task?.records.store.tasks());
                self.reporter = Some(Reporter::new(positions));
            }
            Request::Took(state) => task?.note_taken(&state),
            Request::Variables(variables) => task?.add_variables(&variables),
            Request::Amend(amendment) => task?.amend(amendment)?,
            Request::Answer { decision, text } => task?.answer(decision, text),
            Request::Settled => {
                if !task?.is_supervised() {
                    PodStay::ForTask.set(own)?;
                }
            }
            Request::HandOver(handover) => {
                task?.take_over(*handover, attachment)?;
                return Ok(Some(Reply::Done));
            }
            Request::RunStep { run, timeout } => {
                return task?.run_step(run, timeout, link).map(Some);
            }
            Request::ReadyCommand(command) => {
                let (mark, script) = task?.ready_command(command)?;
                self.command = Some(mark);
                return Ok(Some(Reply::Command(script)));
            }
            Request::Fetch => {
                self.command = None;
                task?.send_work(link)?;
                return Ok(Some(Reply::Done));
            }
            Request::Release => {
                task?.release()?;
                projects::remove_older_binaries(guest)?;
                return Ok(Some(Reply::Done));
            }
            Request::ListTasks(project) => {
                return Ok(Some(Reply::Tasks(projects::task_ids(guest, &project)?)));
            }
            Request::RemoveProject(project) => {
                projects::remove(guest, &project)?;
                return Ok(Some(Reply::Done));
            }
        }
        Ok(None)
    }
}

/// Those that have yet to be sent.
#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Warnings {
    fn send(&self, link: &mut Link) -> Result<()> {
        let all = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        all.into_iter().try_for_each(|warning| link.send(&Reply::Warning(warning)))
    }
}

impl Progress for Warnings {
    fn step(&self, _what: &str) {}

    fn warn(&self, warning: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(warning.to_owned());
    }
}
