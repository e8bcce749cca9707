//! The `vx` that serves another machine's, for as long as one connection lasts.
//!
//! It keeps that machine's tasks in a home of their own, where they are tasks like any other. Their
//! supervisors do not need it, so it may end at any moment.

mod commands;
mod guest_task;
mod handover;
mod reporter;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context as _, Result};

pub use commands::run_readied;

use self::guest_task::{GuestTask, Link};
use self::reporter::Reporter;
use crate::exec::Mark;
use crate::machine::{self, Attachment, OutOfReach, PodStay};
use crate::os::environment::Environment;
use crate::os::watch::Watch;
use crate::os::{daemon, variable};
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::Refusal;
use crate::sentinel;
use crate::store::{GuestDir, Home, ProjectKey, TaskId, atomic};
use crate::task::Records;
use crate::task::lifecycle::admission;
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
    /// That of a command of the user's, until it has ended in order.
    command: Option<Mark>,
}

/// Serves on this process's stdin and stdout, until the other side has gone.
pub fn serve(guest: GuestDir, mut own: Environment) -> Result<()> {
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    writeln!(stdout, "{}", machine::greeting())?;
    own.set(variable::HOME, guest.home());
    let (link, watch, warnings) =
        (Link::over(io::stdin(), stdout), Watch::new(), &Warnings::default());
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

    fn answer(&mut self, request: Request, attachment: Attachment) -> Result<Option<Reply>> {
        let request = match request {
            Request::Open(open) => {
                let task = self.task.insert(GuestTask::open(
                    &self.guest,
                    &self.own,
                    &open,
                    self.warnings,
                )?);
                return task.answer_open(&open, &mut self.link).map(|()| None);
            }
            Request::ListTasks(project) => return Ok(Some(Reply::Tasks(self.task_ids(&project)?))),
            Request::RemoveProject(project) => {
                return self.remove(&project).map(|()| Some(Reply::Done));
            }
            about_a_task => about_a_task,
        };
        let (task, link) = (self.task.as_mut().context("no task is open")?, &mut self.link);
        match request {
            Request::Include { path, mode, is_link } => {
                task.stage(path.as_ref(), (mode, is_link), attachment)?
            }
            Request::HandOver(handover) => {
                return task.take_over(*handover, attachment).map(|()| Some(Reply::Done));
            }
            Request::Follow(positions) => {
                self.watch.add(&task.records.store.tasks());
                self.reporter = Some(Reporter::new(positions));
            }
            Request::Took(state) => task.note_taken(&state),
            Request::Variables(variables) => task.add_variables(&variables),
            Request::Amend(amendment) => task.amend(amendment)?,
            Request::Answer { decision, text } => task.answer(decision, text),
            Request::Settled if !task.is_supervised() => PodStay::ForTask.set(&self.own)?,
            Request::RunStep { run, timeout } => {
                return task.run_step(run, timeout, link).map(Some);
            }
            Request::ReadyCommand(command) => {
                let (mark, script) = task.ready_command(command)?;
                self.command = Some(mark);
                return Ok(Some(Reply::Command(script)));
            }
            Request::Fetch => {
                self.command = None;
                return task.send_work(link).map(|()| Some(Reply::Done));
            }
            Request::Release => {
                task.release()?;
                return self.remove_older_copies().map(|()| Some(Reply::Done));
            }
            Request::Settled
            | Request::Open(_)
            | Request::ListTasks(_)
            | Request::RemoveProject(_) => {}
        }
        Ok(None)
    }

    fn home(&self) -> Home {
        Home::at(atomic::resolve(&self.guest.home()))
    }

    fn project(&self, key: &ProjectKey) -> Result<Option<Project>> {
        let path = self.guest.repository(key, key.repo());
        path.exists().then(|| Project::discover(self.home(), &path)).transpose()
    }

    fn task_ids(&self, key: &ProjectKey) -> Result<Vec<TaskId>> {
        self.project(key)?.map_or(Ok(Vec::new()), |project| Records::of(&project).ids())
    }

    /// The copies of `vx` from before an upgrade, once no supervisor can be running one.
    fn remove_older_copies(&self) -> Result<()> {
        let written = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        let own = daemon::own_binary()?;
        if admission::supervised(&self.home(), |_| true)?.is_empty() {
            let copies = atomic::entries(&self.guest.binaries())?.into_iter();
            let mut older = copies
                .filter(|it| !own.starts_with(atomic::resolve(it)) && written(it) < written(&own));
            older.try_for_each(|copy| atomic::remove_all(&copy))?;
        }
        Ok(())
    }

    /// With the last project goes all else, this binary too.
    fn remove(&self, key: &ProjectKey) -> Result<()> {
        if let Some(project) = self.project(key)?
            && self.task_ids(key)?.is_empty()
        {
            atomic::remove_all(project.store.path())?;
            project.root.parent().map_or(Ok(()), atomic::remove_all)?;
        }
        if atomic::entries(&self.guest.repositories())?.is_empty() {
            sentinel::stop(&self.home())?;
            atomic::remove_all(self.guest.path())?;
            // Each goes only if it is empty now.
            let _ = self.guest.path().ancestors().skip(1).take(2).try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}

/// What has gone amiss, until it is sent.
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
