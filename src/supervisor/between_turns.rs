//! Between two turns: settling the task, and waiting through a pause or beside an open pane.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::soldier::Soldier;
use super::verify::Verified;
use super::workplace::Workplace;
use super::{POLL_INTERVAL, Supervisor};
use crate::exec::Mark;
use crate::harness::Event;
use crate::progress::Phase;
use crate::task::supervision::restack::RestackLock;
use crate::task::turn::pause::Pause;
use crate::task::turn::verdict::{Ending, Evidence, Verdict};
use crate::task::work::proof::Proof;
use crate::task::work::sandboxed;
use crate::task::{Order, Outcome, Status, Task, Transition};

/// What ends a rest between two turns.
pub enum Next {
    /// An order waits.
    Order,
    /// The general has begun a turn in the pane.
    General,
    /// The evidence has changed, so the task must be settled again.
    Settle,
    Leave,
}

impl Supervisor<'_> {
    /// Settles the task after a turn, and rests until there is another or no need for one.
    pub(super) fn after_turn(
        &mut self,
        ending: &Ending,
        soldier: &mut Soldier,
        place: &mut Workplace,
    ) -> Result<Next> {
        if let Ending::Vanished(_) = ending {
            Mark::task(self.id).end_processes()?;
            soldier.process.pid = None;
        }
        loop {
            let pause = self.settle(ending, soldier, place)?;
            if self.lock.is_none() {
                return Ok(Next::Leave);
            }
            match self.wait_between_turns(soldier, place, pause.as_ref())? {
                Next::Settle => {}
                next => return Ok(next),
            }
        }
    }

    /// Gives the task its status, and returns the pause if that is what it comes to.
    fn settle(
        &mut self,
        ending: &Ending,
        soldier: &mut Soldier,
        place: &mut Workplace,
    ) -> Result<Option<Pause>> {
        let task = self.task()?;
        sandboxed::catch_up(&place.project, &task)?;
        let proof = Proof::of(&place.project.repo, &task)?;
        let pause = Pause::read(&self.pause_file(&task));
        let (message, earlier_proof) = (&soldier.message, place.earlier_proof.as_ref());
        let verdict = Verdict::on(Evidence {
            kind: task.kind,
            ending,
            message,
            pause,
            proof: proof.as_ref(),
            earlier_proof,
        });
        let is_done = matches!(verdict, Verdict::Stops(Outcome::Done { .. }));
        if is_done && self.verify(&task, soldier, place)? == Verified::GoesOn {
            return Ok(None);
        }
        let plan = self.plan_resuming(&task, ending, soldier);
        // Noted once, however often a full disk has the change made anew.
        let mut log = Some(self.log.clone());
        let record = |task: &mut Task| {
            task.attempt.output = soldier.last_words();
            task.internal.checks.are_due = false;
            if *ending == Ending::Finished {
                task.attempt.orders.mark_finished();
                // A follow-up that was queued is the next turn, unless the soldier needs an answer.
                if task.attempt.orders.next().is_some() && !matches!(verdict, Verdict::Asks(_)) {
                    return Ok(());
                }
            }
            task.apply(verdict.transition())?;
            plan.record(task);
            if let Verdict::Stops(_) = verdict {
                task.internal.checks.rounds = 0;
            }
            if let Some(log) = log.take() {
                log.note(&task.state().to_string());
            }
            Ok(())
        };
        // Read anew, since a child may have been sent during the checks.
        let restack_lock = self.task().and_then(|task| RestackLock::take(&self.records, &task));
        let task = self.update_and_maybe_unlock(record, |task| soldier.needs_supervisor(task))?;
        if !task.status().is_active() {
            place.earlier_proof = proof;
            self.start_restack(restack_lock, &task);
        }
        Ok(if let Verdict::Pauses(pause) = verdict { Some(pause) } else { None })
    }

    /// Waits between two turns: through a pause, or beside a pane that is still open.
    fn wait_between_turns(
        &mut self,
        soldier: &mut Soldier,
        place: &mut Workplace,
        pause: Option<&Pause>,
    ) -> Result<Next> {
        loop {
            let task =
                self.update_and_maybe_unlock(|_| Ok(()), |task| soldier.needs_supervisor(task))?;
            if self.lock.is_none() {
                return Ok(Next::Leave);
            }
            let mut timeout = POLL_INTERVAL;
            let has_order =
                task.status() == Status::Running && task.attempt.orders.next().is_some();
            if let Some(pause) = pause.filter(|_| !has_order) {
                if Pause::read(&self.pause_file(&task)).as_ref() != Some(pause) {
                    return Ok(Next::Settle);
                }
                let Ok(left) = Duration::try_from(pause.until.duration_since(Timestamp::now()))
                else {
                    self.change(|task| task.attempt.orders.add(Order::PauseOver))?;
                    continue;
                };
                timeout = timeout.min(left);
            }
            while let Some((event, _)) = soldier.events.pop_front() {
                if event == Event::Began {
                    return self.note_turn_in_pane(soldier, place).map(|()| Next::General);
                }
                self.note_event(event, soldier)?;
            }
            if let Some(time) = task.resumes_at() {
                let Ok(left) = Duration::try_from(time.duration_since(Timestamp::now())) else {
                    self.resume(&task)?;
                    continue;
                };
                timeout = timeout.min(left);
            }
            if has_order {
                return Ok(Next::Order);
            }
            if let Some(incoming) = self.listen(timeout) {
                self.take_in(incoming, soldier, place);
            }
        }
    }

    fn note_turn_in_pane(&self, soldier: &Soldier, place: &Workplace) -> Result<()> {
        self.log.note("a turn began in the pane");
        self.activity.enter(Phase::Working);
        let task = self.update(|task| {
            task.attempt.conversation.clone_from(&soldier.conversation);
            (task.attempt.output, task.internal.checks.are_due) = (None, false);
            task.apply(Transition::Work)
        })?;
        sandboxed::remove_pause(&self.records.store, &task)?;
        self.update_sandbox(&task, place)
    }
}
