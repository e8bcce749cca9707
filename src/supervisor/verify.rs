//! The checks at the end of a mission's turn, before anybody is woken.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::Supervisor;
use super::control_socket::Incoming;
use super::soldier::Soldier;
use super::workplace::Workplace;
use crate::harness::Event;
use crate::landing::{self, FixableFailure};
use crate::progress::{Cancelled, Progress};
use crate::project::{Project, Settings};
use crate::store::Log;
use crate::task::activity::TaskProgress;
use crate::task::{Amendment, AmendmentSource, Order, Task};

/// How soon the end of the checks is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(PartialEq, Eq)]
pub enum Verified {
    /// The task is done, and its record has any result.
    Done,
    /// The soldier has another turn: to fix a failure, or for an order that has come meanwhile.
    GoesOn,
}

impl Supervisor<'_> {
    pub(super) fn verify(
        &mut self,
        task: &Task,
        soldier: &mut Soldier,
        place: &mut Workplace,
    ) -> Result<Verified> {
        let settings = task.settings(&self.records.home).context("cannot run the checks")?;
        if !task.verifies(&settings) {
            return Ok(Verified::Done);
        }
        let task = self.change(|task| {
            task.attempt.output = soldier.last_words();
            task.attempt.orders.mark_finished();
            task.internal.checks.are_due = true;
        })?;
        if task.attempt.orders.next().is_some() {
            return Ok(Verified::GoesOn);
        }

        let failure = match self.run_checks(&task, &settings, soldier, place) {
            Ok(failure) => failure,
            Err(error) if error.is::<Cancelled>() => return Ok(Verified::GoesOn),
            Err(error) => return Err(error.context("cannot run the checks")),
        };
        let may_ask =
            task.internal.checks.rounds < settings.verify_rounds && landing::can_fix(&task);
        let Some(failure) = failure.filter(|_| may_ask) else { return Ok(Verified::Done) };
        self.change(|task| {
            task.internal.checks.rounds += 1;
            task.amend(Amendment::new(
                landing::fix_request(task, &failure),
                AmendmentSource::Verify,
            ));
        })?;
        Ok(Verified::GoesOn)
    }

    /// They run on another thread, and are cancelled if the soldier is wanted for something else.
    fn run_checks(
        &mut self,
        task: &Task,
        settings: &Settings,
        soldier: &mut Soldier,
        place: &mut Workplace,
    ) -> Result<Option<FixableFailure>> {
        let listener = Listener { log: self.log.clone(), is_cancelled: AtomicBool::new(false) };
        let mut context = self.context.reporting_to(&listener);
        context.environment = self.turn_environment.clone();
        let (key, progress) =
            (self.records.key.clone(), TaskProgress::new(&listener, self.activity.clone()));
        thread::scope(|scope| {
            let checking = scope.spawn(|| {
                let project = Project::open(&context.home, &key)?;
                landing::verify::after_turn((&project, task), settings, &context, progress)
            });
            while !checking.is_finished() {
                let has_order = match self.listen(POLL_INTERVAL) {
                    None => false,
                    Some(Incoming::Notify(_)) => {
                        self.task().is_ok_and(|task| task.attempt.orders.next().is_some())
                    }
                    Some(incoming) => {
                        self.take_in(incoming, soldier, place);
                        false
                    }
                };
                let has_begun = soldier.events.iter().any(|(event, _)| *event == Event::Began);
                listener.is_cancelled.fetch_or(has_order || has_begun, Ordering::Relaxed);
            }
            checking.join().expect("the checks do not panic")
        })
    }

    /// A task that was cut off in its checks resumes there, and its soldier is not troubled.
    pub(super) fn soldier_that_has_finished(&self) -> Result<Option<Soldier>> {
        let task = self.task()?;
        if !task.internal.checks.are_due || task.attempt.orders.next() != Some(&Order::Resume) {
            return Ok(None);
        }
        self.change(|task| task.attempt.orders.mark_heard(&Order::Resume))?;
        let mut soldier = Soldier::new("its soldier", Vec::new(), None);
        soldier.message = task.attempt.output.unwrap_or_default();
        Ok(Some(soldier))
    }
}

/// The checks write their own steps and warnings to the log.
struct Listener {
    log: Log,
    is_cancelled: AtomicBool,
}

impl Progress for Listener {
    fn step(&self, _what: &str) {}
    fn warn(&self, _warning: &str) {}

    fn held_up(&self, what: &str) {
        self.log.step(what);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}
