//! The supervisor: one small process for each task that is under way.
//!
//! It holds a lock for as long as it lives, runs the soldier's turns, and settles the task when one
//! ends. It keeps nothing that matters in memory but the environment: if it dies, the record says
//! all that a new one needs.

mod commission;
mod host;
mod launch;
mod line;
mod rest;
mod soldier;
mod station;
mod turn;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result};

pub(super) use commission::Commission;
pub use host::host;
pub use line::forward;
pub(super) use line::ring;

use self::line::{Line, Signal};
use self::rest::Cue;
use super::environment::Environment;
use super::log::Log;
use super::orders::Order;
use super::{Records, Status, Task, admission, halt};
use crate::excerpt;
use crate::store::{Lock, RunDir, TaskId, atomic};

/// How often an idle supervisor reads its record, in case a ring was lost with its ringer.
const TICK: Duration = Duration::from_secs(5);

struct Supervisor {
    records: Records,
    id: TaskId,
    run: RunDir,
    log: Log,
    line: Line,
    /// That of the command which gave the order for the latest turn.
    environment: Environment,
    /// Those of the commands whose orders are still queued.
    later_environments: Vec<(Order, Environment)>,
    /// Given up in the same step as the task's last status is decided.
    lock: Option<Lock>,
}

/// Supervises the task until it needs that no longer. The lock comes as stdin.
pub fn supervise(records: Records, id: TaskId) -> Result<()> {
    let lock = Lock::inherit()?;
    let run = records.store.run(id);
    let (log, line) = (Log::of(run.clone()), Line::new());
    let environment = Environment::current();
    let mut supervisor = Supervisor {
        records,
        id,
        run,
        log,
        line,
        environment,
        later_environments: Vec::new(),
        lock: Some(lock),
    };
    supervisor.serve().or_else(|error| supervisor.give_up(&error))
}

impl Supervisor {
    fn serve(&mut self) -> Result<()> {
        self.line.listen_at(&self.run.socket())?;
        if !self.await_admission()? {
            return Ok(());
        }
        let mut station = self.take_station()?;
        loop {
            let mut soldier = self.launch(&mut station)?;
            while let Some(ending) = self.follow_turn(&mut soldier, &mut station)? {
                match self.conclude(&ending, &mut soldier, &mut station)? {
                    Cue::General => {}
                    Cue::Order => break,
                    Cue::Settle | Cue::Leave => return Ok(()),
                }
            }
            self.dismiss(&mut soldier, &mut station, Duration::ZERO);
        }
    }

    /// Fails the task for an error of the supervisor's own, such as a set-up that did not pass.
    fn give_up(&mut self, error: &Error) -> Result<()> {
        let reason = excerpt::start(&format!("{error:#}"), 500);
        self.log.note(&format!("failed: {reason}"));
        if self.lock.is_none() {
            return Ok(());
        }
        let _ = halt::end_processes(self.id);
        let fail = |task: &mut Task| {
            if task.needs_supervisor() {
                task.settle(Status::Failed, &reason);
            }
        };
        self.change_or_resign(fail, |_| false).map(drop)
    }

    fn task(&self) -> Result<Task> {
        self.records.get(self.id)
    }

    /// What a soldier has said is known here alone, so this waits for room to record it.
    fn change(&self, change: impl FnMut(&mut Task)) -> Result<Task> {
        self.records.insist(self.id, change, |_| Ok(()))
    }

    /// Changes the record, and in the same step resigns if `stays` then says no. A command that
    /// comes next finds either a supervisor that will see its order, or none.
    fn change_or_resign(
        &mut self,
        change: impl FnMut(&mut Task),
        stays: impl FnOnce(&Task) -> bool,
    ) -> Result<Task> {
        self.records.insist(self.id, change, |task| {
            if !stays(task) {
                atomic::remove(&self.run.socket())?;
                self.lock = None;
            }
            Ok(())
        })
    }

    /// The next signal. A ring's environment is kept on the way.
    fn listen(&mut self, patience: Duration) -> Option<Signal> {
        match self.line.next(patience)? {
            Signal::Ring(Some(order)) => {
                self.later_environments.push(order);
                Some(Signal::Ring(None))
            }
            signal => Some(signal),
        }
    }

    /// Waits while the task is pending, and says whether it is to run.
    fn await_admission(&mut self) -> Result<bool> {
        let mut merges = admission::Merges::default();
        while self.change_or_resign(|_| {}, |task| task.status().is_active())?.status()
            == Status::Pending
        {
            if self.listen(TICK).is_none() && !Lock::is_held(&self.records.home.sentinel_lock()) {
                admission::admit(&self.records, &mut merges)?;
            }
        }
        Ok(self.lock.is_some())
    }

    fn pause_file(&self, task: &Task) -> PathBuf {
        self.records.store.pause(&task.agent())
    }
}
