//! Between two turns: settling the task, and waiting through a pause or beside an open pane.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::soldier::Soldier;
use super::station::Station;
use super::{Supervisor, TICK};
use crate::excerpt;
use crate::harness::Event;
use crate::store::atomic;
use crate::task::orders::Order;
use crate::task::pause::Pause;
use crate::task::proof::Proof;
use crate::task::verdict::{Ending, Evidence, Verdict};
use crate::task::{Status, Task, halt};

/// What ends a rest between two turns.
pub enum Cue {
    /// An order waits.
    Order,
    /// The general has begun a turn in the pane.
    General,
    /// The evidence has changed, so the task must be settled again.
    Settle,
    Leave,
}

impl Supervisor {
    /// Settles the task after a turn, and rests until there is another or no need for one.
    pub(super) fn conclude(
        &mut self,
        ending: &Ending,
        soldier: &mut Soldier,
        station: &mut Station,
    ) -> Result<Cue> {
        if let Ending::Vanished(_) = ending {
            halt::end_processes(self.id)?;
            soldier.pid = None;
        }
        loop {
            let pause = self.settle(ending, soldier, station)?;
            if self.lock.is_none() {
                return Ok(Cue::Leave);
            }
            match self.rest(soldier, station, pause.as_ref())? {
                Cue::Settle => {}
                cue => return Ok(cue),
            }
        }
    }

    /// Gives the task its status, and returns the pause if that is what it comes to.
    fn settle(
        &mut self,
        ending: &Ending,
        soldier: &Soldier,
        station: &mut Station,
    ) -> Result<Option<Pause>> {
        let task = self.task()?;
        let proof = Proof::of(&station.project.repo, &task)?;
        let pause = Pause::read(&self.pause_file(&task));
        let (message, earlier_proof) = (&soldier.message, station.earlier_proof.as_ref());
        let verdict = Verdict::on(Evidence {
            kind: task.kind,
            ending,
            message,
            pause,
            proof: proof.as_ref(),
            earlier_proof,
        });
        // Noted once, however often a full disk has the change made anew.
        let mut log = Some(self.log.clone());
        let record = |task: &mut Task| {
            task.output = Some(excerpt::end(message, 2000)).filter(|output| !output.is_empty());
            if *ending == Ending::Finished {
                task.internal.orders.mark_finished();
                // A follow-up that was queued is the next turn, unless the soldier needs an answer.
                if task.internal.orders.next().is_some() && !matches!(verdict, Verdict::Asks(_)) {
                    return;
                }
            }
            verdict.apply(task);
            if let Some(log) = log.take() {
                log.note(&format!(
                    "{}: {}",
                    task.status(),
                    task.reason.as_deref().unwrap_or_default()
                ));
            }
        };
        let task = self.change_or_resign(record, |task| soldier.needs_supervisor(task))?;
        if !task.status().is_active() {
            station.earlier_proof = proof;
        }
        Ok(if let Verdict::Pauses(pause) = verdict { Some(pause) } else { None })
    }

    /// Waits between two turns: through a pause, or beside a pane that is still open.
    fn rest(
        &mut self,
        soldier: &mut Soldier,
        station: &mut Station,
        pause: Option<&Pause>,
    ) -> Result<Cue> {
        loop {
            let task = self.change_or_resign(|_| {}, |task| soldier.needs_supervisor(task))?;
            if self.lock.is_none() {
                return Ok(Cue::Leave);
            }
            if task.status() == Status::Running && task.internal.orders.next().is_some() {
                return Ok(Cue::Order);
            }
            let mut patience = TICK;
            if let Some(pause) = pause {
                if Pause::read(&self.pause_file(&task)).as_ref() != Some(pause) {
                    return Ok(Cue::Settle);
                }
                let Ok(left) = Duration::try_from(pause.until.duration_since(Timestamp::now()))
                else {
                    self.change(|task| task.internal.orders.add(Order::PauseOver))?;
                    continue;
                };
                patience = patience.min(left);
            }
            while let Some((event, _)) = soldier.events.pop_front() {
                match event {
                    Event::Conversation(id) => soldier.conversation = Some(id),
                    Event::Began => return self.join_general(soldier).map(|()| Cue::General),
                    _ => {}
                }
            }
            if let Some(signal) = self.listen(patience) {
                self.hear(signal, soldier, station);
            }
        }
    }

    fn join_general(&self, soldier: &Soldier) -> Result<()> {
        self.log.note("a turn began in the pane");
        let task = self.change(|task| {
            task.internal.conversation.clone_from(&soldier.conversation);
            task.output = None;
            task.advance(Status::Running, None);
        })?;
        atomic::remove(&self.pause_file(&task))
    }
}
