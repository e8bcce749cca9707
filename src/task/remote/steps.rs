//! Running a step or a command of the user's in a task's camp on its machine, between its turns.

use std::ffi::OsString;
use std::io::Read;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};

use super::connection::Connection;
use super::protocol::{Reply, Request};
use super::work::{HomeCamp, Winner};
use crate::camp::RemoteCamp;
use crate::context::Context;
use crate::excerpt::Tail;
use crate::exec::{End, Finished, Silence};
use crate::git::WorkState;
use crate::machine::{Attachment, Machine};
use crate::os::environment::Environment;
use crate::progress::{self, CANCELLATION_POLL, Progress};
use crate::project::{Project, Step};
use crate::refusal::refusal;
use crate::store::TaskId;
use crate::store::input::Limit;
use crate::task::{Records, RemoteNotes, Task};

pub struct RemoteSteps<'a> {
    pub project: &'a Project,
    pub task: TaskId,
    pub caller: Environment,
}

pub(super) fn fetch_or_warn(project: &Project, task: TaskId, context: &Context) {
    let steps = RemoteSteps { project, task, caller: context.environment.clone() };
    steps.fetch(context.progress).unwrap_or_else(|error| context.progress.warn_of(&error));
}

impl RemoteCamp for RemoteSteps<'_> {
    fn run(&self, step: &Step, progress: &dyn Progress) -> Result<Finished> {
        let mut connection = self.ready_camp(Winner::Here, progress)?;
        connection
            .channel
            .send(&Request::RunStep { run: step.run.clone(), timeout: step.timeout })?;
        let (log, mut output) = (Records::of(self.project).log(self.task), Tail::default());
        let mut silence = Silence::new(step.timeout.is_none());
        let machine = connection.machine.name.clone();
        let cut = || {
            refusal!("`{}` on {machine} could not be followed to its end", step.run)
                .hint("try again")
        };
        loop {
            progress::refuse_cancelled(progress)?;
            match connection.receive_within(CANCELLATION_POLL, progress).with_context(cut)? {
                None => silence.report_once(Instant::now(), progress),
                Some((Reply::Output, piece)) => {
                    let mut bytes = Vec::new();
                    piece.take(Limit::MESSAGE.bytes()).read_to_end(&mut bytes)?;
                    log.append(&bytes);
                    output.push(&bytes);
                    silence = Silence::new(step.timeout.is_none());
                }
                Some((Reply::Work(state), pack)) => self.bring_home((state, pack), progress)?,
                Some((Reply::Ran(end), _)) => return Ok(Finished::new(end, step.timeout, output)),
                Some(_) => return Err(connection.unexpected_reply()),
            }
        }
    }
}

impl RemoteSteps<'_> {
    /// Runs `command`, or else a shell, with this process's own streams.
    pub fn run_command(
        &self,
        command: &[OsString],
        has_terminal: bool,
        progress: &dyn Progress,
    ) -> Result<End> {
        let records = Records::of(self.project);
        // No turn may begin between the look at the task and its handover.
        let lock = records.lock(&records.get(self.task)?, progress)?;
        let mut connection = self.ready_camp(Winner::WhoeverChanged, progress)?;
        self.note_unfetched_changes(true)?;
        drop(lock);
        connection.channel.send(&Request::ReadyCommand(command.into()))?;
        let (Reply::Command(script), _) = connection.receive(progress)? else {
            return Err(connection.unexpected_reply());
        };
        let end = connection.place().run_on_terminal(&script, has_terminal)?;
        connection.channel.send(&Request::Fetch)?;
        loop {
            match connection.receive(progress).context("cannot fetch what it has changed")? {
                (Reply::Work(state), pack) => self.bring_home((state, pack), progress)?,
                (Reply::Done, _) => return self.note_unfetched_changes(false).map(|()| end),
                _ => return Err(connection.unexpected_reply()),
            }
        }
    }

    /// Brings home what a `vx exec` that was cut off, or a turn, has left there. A pod that has ended has nothing.
    pub fn fetch(&self, progress: &dyn Progress) -> Result<()> {
        let (project, task) = (self.project, &Records::of(self.project).get(self.task)?);
        let is_due = |notes: &&RemoteNotes| notes.has_unfetched_changes && notes.turn.is_none();
        let Some(notes) = task.internal.remote.as_ref().filter(is_due) else { return Ok(()) };
        let machine = Machine::open(&notes.machine, &project.home, &self.caller)?;
        if let Some(mut connection) = Connection::to(machine, notes.pod.clone(), progress)?
            && let Some(work) = connection.open(project, task, progress)?.work
        {
            self.bring_home(work, progress)?;
        }
        self.note_unfetched_changes(false)
    }

    fn note_unfetched_changes(&self, has_some: bool) -> Result<()> {
        let note = |task: &mut Task| task.note_unfetched_changes(has_some);
        Records::of(self.project).change(self.task, note).map(drop)
    }

    /// During a turn, the camp there is left as the soldier has it.
    fn ready_camp(&self, winner: Winner, progress: &dyn Progress) -> Result<Connection> {
        let (project, task) = (self.project, &Records::of(self.project).get(self.task)?);
        let not_begun = || {
            refusal!("{} has yet to begin on its machine", task.name).hint("try again in a moment")
        };
        ensure!(task.remote_turn().is_some() || !task.needs_supervisor(), not_begun());
        let mut connection = Connection::for_work(project, task, &self.caller, progress)?;
        let mut opened = connection.open(project, task, progress)?;
        if task.remote_turn().is_some() {
            ensure!(opened.has_camp, not_begun());
            return Ok(connection);
        }
        if let Some(work) = opened.work.take() {
            HomeCamp::lock(project, task)?.receive(work, winner, progress)?;
        }
        connection.hand_over((project, task), &opened, &self.caller, progress)?;
        Ok(connection)
    }

    /// During a turn, its relay does that.
    fn bring_home(&self, work: (WorkState, Attachment), progress: &dyn Progress) -> Result<()> {
        let task = Records::of(self.project).get(self.task)?;
        if task.remote_turn().is_some() {
            return Ok(());
        }
        HomeCamp::lock(self.project, &task)?.receive(work, Winner::WhoeverChanged, progress)
    }
}
