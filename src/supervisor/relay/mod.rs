//! The supervisor of a task whose soldier works on another machine.
//!
//! It only hands a turn over, brings home what comes of it, and passes messages on. It keeps nothing in
//! memory, so a new one goes on where a lost connection or a kill has left the last.

mod follow;
mod outage;

use anyhow::{Error, Result, bail};

use super::Supervisor;
use crate::excerpt;
use crate::git::WorkState;
use crate::machine::{Attachment, Machine, OutOfReach};
use crate::progress::{Progress, Unheard};
use crate::project::Project;
use crate::refusal::Refusal;
use crate::task::activity::TaskProgress;
use crate::task::lifecycle::lease::lease_camp;
use crate::task::remote::log::LogCopy;
use crate::task::remote::work::{HomeCamp, Winner};
use crate::task::remote::{Connection, Lost, Opened};
use crate::task::{Failure, RemoteTurn, Stage, Status, Task, Transition};

fn has_work_for_relay(task: &Task) -> bool {
    task.needs_relay() || task.soldier_goes_on()
}

impl Supervisor<'_> {
    pub(super) fn relay(&mut self) -> Result<()> {
        if let Some(turn) = self.task()?.remote_turn() {
            LogCopy::recover(&self.records, self.id, turn.id);
        }
        self.socket.listen_at(&self.run.socket())?;
        while self.lock.is_some() {
            let task = self.update_and_maybe_unlock(|_| Ok(()), has_work_for_relay)?;
            if self.lock.is_none()
                || (task.status() == Status::Pending && !self.await_admission()?)
            {
                break;
            }
            let project = Project::open(&self.records.home, &self.records.key);
            let relayed = project.and_then(|project| {
                self.run_connection(&project).or_else(|it| self.handle_outage_or_loss(&project, it))
            });
            relayed.or_else(|error| self.give_up(&error))?;
        }
        Ok(())
    }

    /// One connection, for as long as it lasts or is needed.
    fn run_connection(&mut self, project: &Project) -> Result<()> {
        let (task, _) = lease_camp(project, &self.task()?, &self.context)?;
        self.take_latest_environment();
        let (log, caller) = (self.log.clone(), self.turn_environment.clone());
        // In an outage, each try would add to the log.
        let is_out = task.is_out_of_reach();
        let listener: &dyn Progress = if is_out { &Unheard } else { &log };
        let progress = TaskProgress::new(listener, self.activity.clone());
        let mut connection = Connection::for_work(project, &task, &caller, &progress)?;
        let task = self.task()?;
        let mut opened = connection.open(project, &task, &log)?;

        match task.remote_turn() {
            Some(_) if opened.has_turn => {}
            Some(turn) if turn.has_been_heard_from() => {
                bail!(Lost(format!("{} no longer has its camp", connection.machine.name)))
            }
            Some(turn) if turn.stage != Stage::Followed => {
                return self.change(Task::forget_remote_turn).map(drop);
            }
            _ if task.status() != Status::Running => return Ok(()),
            _ => self.begin_remote_turn(project, &mut connection, &mut opened)?,
        }
        self.follow_remote_turn(project, connection, opened.work)
    }

    fn begin_remote_turn(
        &self,
        project: &Project,
        connection: &mut Connection,
        opened: &mut Opened,
    ) -> Result<()> {
        if let Some(work) = opened.work.take() {
            // What git refuses stays over there, for the soldier to put right.
            let received = self.receive_work(project, work, Winner::WhoeverChanged);
            received.unwrap_or_else(|error| self.log.warn_of(&error));
        }
        self.warn_of_unset_variables(&connection.machine)?;
        let task = self.change(|task| {
            if let Some(notes) = &mut task.internal.remote {
                notes.turn.get_or_insert_with(RemoteTurn::new);
            }
        })?;
        let handed =
            connection.hand_over((project, &task), opened, &self.turn_environment, &self.log);
        // The far side has refused it, and so has begun nothing.
        if handed.as_ref().is_err_and(|error| error.is::<Refusal>() && !error.is::<OutOfReach>()) {
            self.change(Task::forget_remote_turn)?;
        }
        handed?;
        self.change(|task| task.internal.wants_fresh_camp = false).map(drop)
    }

    /// A failure is noted in the record, so that a strike still asks for that work once the turn is over.
    fn receive_work(
        &self,
        project: &Project,
        work: (WorkState, Attachment),
        winner: Winner,
    ) -> Result<()> {
        let task = self.task()?;
        let received =
            HomeCamp::lock(project, &task).and_then(|mut it| it.receive(work, winner, &self.log));
        if received.is_err() {
            self.change(|task| task.note_unfetched_changes(true))?;
        }
        received
    }

    /// Says whether a command has brought its variables since the last look.
    fn take_latest_environment(&mut self) -> bool {
        let latest = self.later_environments.drain(..).next_back();
        latest.map(|(_, environment)| self.turn_environment = environment).is_some()
    }

    fn warn_of_unset_variables(&self, machine: &Machine) -> Result<()> {
        let mut unset = machine.setting.unset_in(&self.turn_environment);
        unset.try_for_each(|name| {
            self.warn(&format!("{name} is not set here, so its soldier lacks it"))
        })
    }

    fn give_up(&mut self, error: &Error) -> Result<()> {
        // The reason is all that the commander sees, so the fix goes into it.
        let cause = excerpt::start(&format!("{error:#}"), 350);
        let fix = Refusal::hints_of(error).into_iter().next();
        let failure =
            Failure::from_message(&fix.iter().fold(cause, |it, fix| format!("{it}; {fix}")));
        self.log.note(&format!("failed: {failure}"));
        if self.lock.is_none() {
            return Ok(());
        }
        let fail = |task: &mut Task| {
            let was_followed = task.remote_turn().is_some_and(|turn| turn.stage == Stage::Followed);
            if task.needs_supervisor() {
                task.apply(Transition::Fail(failure.clone()))?;
            } else if task.resumes_at().is_some() {
                task.give_up_resuming();
            }
            if let Some(notes) = &mut task.internal.remote {
                notes.outage = None;
                // A turn that was followed until now gets one try at being ended.
                notes.turn.iter_mut().for_each(|turn| {
                    turn.stage = if was_followed { Stage::Recalled } else { Stage::Abandoned };
                });
            }
            Ok(())
        };
        self.update_and_maybe_unlock(fail, has_work_for_relay).map(drop)
    }
}
