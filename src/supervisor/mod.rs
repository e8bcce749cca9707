//! The supervisor: one small process for each task that is under way.
//!
//! It holds a lock for as long as it lives, runs the soldier's turns, and settles the task when one
//! ends. It keeps nothing that matters in memory but the environment: if it dies, the record says
//! all that a new one needs.

mod auto_resume;
mod between_turns;
mod budget;
mod control_socket;
mod event_stream;
mod incoming;
mod launch;
mod orders;
mod permissions;
mod relay;
mod soldier;
mod turn;
mod unheard;
mod verify;
mod workplace;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result};

use self::between_turns::Next;
use self::control_socket::{ControlSocket, Incoming};
use self::turn::TurnEnd;
use crate::context::Context;
use crate::exec::Mark;
use crate::harness::Reach;
use crate::os::environment::Environment;
use crate::os::orphans;
use crate::pane::Pane;
use crate::progress::Progress;
use crate::store::{Lock, Log, ProjectKey, RunDir, TaskId, atomic};
use crate::task::activity::ActivityFile;
use crate::task::lifecycle::admission;
use crate::task::supervision::restack::RestackLock;
use crate::task::turn::environment;
use crate::task::turn::verdict::Ending;
use crate::task::work::sandboxed;
use crate::task::{Failure, Order, Records, State, Status, Task, Transition};

/// How often an idle supervisor reads its record, in case a command died before it could notify.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

struct Supervisor<'a> {
    records: Records,
    id: TaskId,
    run: RunDir,
    log: Log,
    activity: Arc<ActivityFile>,
    socket: ControlSocket,
    /// Its own. The progress goes to the task's log.
    context: Context<'a>,
    /// That of the command which gave the order for the latest turn.
    turn_environment: Environment,
    /// Those of the commands whose orders are still queued.
    later_environments: Vec<(Order, Environment)>,
    /// Given up in the same step as the task's last status is decided.
    lock: Option<Lock>,
    /// The pane whose window was last named, and the status in that name.
    labelled: RefCell<Option<(Pane, Status)>>,
}

/// Supervises the task until it needs that no longer. The lock comes as stdin.
pub fn supervise(caller: &Context, project: &ProjectKey, id: TaskId) -> Result<()> {
    let lock = Lock::inherit()?;
    let records = Records::new(&caller.home, project);
    let log = records.log(id);
    orphans::reaping(|| {
        let mut supervisor = Supervisor {
            id,
            run: records.store.run(id),
            activity: ActivityFile::of(&records, id).into(),
            records,
            log: log.clone(),
            socket: ControlSocket::new(),
            context: caller.reporting_to(&log),
            turn_environment: environment::for_turn(&caller.environment),
            later_environments: Vec::new(),
            lock: Some(lock),
            labelled: RefCell::default(),
        };
        supervisor.serve().or_else(|error| supervisor.fail(&error))
    })
}

impl Supervisor<'_> {
    fn serve(&mut self) -> Result<()> {
        if self.task()?.machine().is_some() {
            return self.relay();
        }
        let pane_hosts = self.socket.listen_at(&self.run.socket())?;
        if !self.await_admission()? {
            return Ok(());
        }
        let mut place = self.prepare_camp(pane_hosts)?;
        if let Some(mut soldier) = self.soldier_that_has_finished()?
            && let Next::Leave = self.after_turn(&Ending::Finished, &mut soldier, &mut place)?
        {
            return Ok(());
        }
        let mut soldier = self.launch(Vec::new(), &mut place)?;
        loop {
            let orders = match self.follow_turn(&mut soldier, &mut place)? {
                TurnEnd::Restart(orders) => orders,
                TurnEnd::Over { ending, .. } => {
                    match self.after_turn(&ending, &mut soldier, &mut place)? {
                        Next::General => continue,
                        Next::Order
                            if soldier.process.pid.is_some() && soldier.reach() != Reach::None =>
                        {
                            self.tell_next(&mut soldier, &place)?;
                            continue;
                        }
                        Next::Order => Vec::new(),
                        Next::Settle | Next::Leave => return Ok(()),
                    }
                }
            };
            self.cut_off(&mut soldier, &mut place)?;
            soldier = self.launch(orders, &mut place)?;
        }
    }

    /// Fails the task for an error of the supervisor's own, such as a set-up that did not pass.
    fn fail(&mut self, error: &Error) -> Result<()> {
        let failure = Failure::from_message(&format!("{error:#}"));
        self.log.note(&format!("failed: {failure}"));
        if self.lock.is_none() {
            return Ok(());
        }
        let _ = Mark::task(self.id).end_processes();
        let fail = |task: &mut Task| {
            if task.needs_supervisor() {
                task.apply(Transition::Fail(failure.clone()))?;
            }
            Ok(())
        };
        self.update_and_maybe_unlock(fail, |_| false).map(drop)
    }

    fn task(&self) -> Result<Task> {
        self.records.get(self.id)
    }

    /// What a soldier has said is known here alone, so this waits for room to record it.
    fn update(&self, change: impl FnMut(&mut Task) -> Result<()>) -> Result<Task> {
        self.records
            .update_retrying(self.id, change, |_| Ok(()))
            .inspect(|task| self.label_window(task))
    }

    /// Shows the status in the name of the soldier's window. One that has closed needs none.
    fn label_window(&self, task: &Task) {
        let Some(pane) = &task.internal.pane else { return };
        let (status, label) = (task.status(), Some((pane.clone(), task.status())));
        if self.labelled.replace(label.clone()) != label {
            let rings = task.needs_somebody();
            let _ =
                pane.label(&format!("{} {status}", task.agent()), rings, &self.context.environment);
        }
    }

    fn change(&self, mut change: impl FnMut(&mut Task)) -> Result<Task> {
        self.update(|task| {
            change(task);
            Ok(())
        })
    }

    fn apply(&self, transition: &Transition) -> Result<Task> {
        self.update(|task| task.apply(transition.clone()))
    }

    /// Each warning is noted once, in the log and in the record.
    fn warn(&self, warning: &str) -> Result<()> {
        if self.task()?.internal.soldier.warnings.contains(warning) {
            return Ok(());
        }
        self.log.note(&format!("warning: {warning}"));
        self.change(|task| task.internal.soldier.warnings.extend([warning.into()])).map(drop)
    }

    /// Changes the record, and in the same step gives up the lock if `stays` then says no. A command that
    /// comes next finds either a supervisor that will see its order, or none.
    fn update_and_maybe_unlock(
        &mut self,
        change: impl FnMut(&mut Task) -> Result<()>,
        stays: impl FnOnce(&Task) -> bool,
    ) -> Result<Task> {
        let task = self.records.update_retrying(self.id, change, |task| {
            if !stays(task) {
                atomic::remove(&self.run.socket())?;
                self.lock = None;
            }
            Ok(())
        });
        task.inspect(|task| self.label_window(task))
    }

    /// What comes next. A notification's environment is kept on the way.
    fn listen(&mut self, timeout: Duration) -> Option<Incoming> {
        match self.socket.next(timeout)? {
            Incoming::Notify(Some(order)) => {
                self.later_environments.push(order);
                Some(Incoming::Notify(None))
            }
            incoming => Some(incoming),
        }
    }

    /// Waits while the task is pending, and says whether it is to run.
    fn await_admission(&mut self) -> Result<bool> {
        let mut merges = admission::Merges::default();
        let stays = |task: &Task| task.status().is_active() || task.needs_relay();
        while self.update_and_maybe_unlock(|_| Ok(()), stays)?.status() == Status::Pending {
            if self.listen(POLL_INTERVAL).is_none()
                && !Lock::is_held(&self.records.home.sentinel_lock())
            {
                admission::admit(&self.records, &mut merges)?;
            }
        }
        Ok(self.lock.is_some())
    }

    /// The next landing moves a child all the same, so a failure is only a warning.
    fn start_restack(&self, lock: Result<Option<RestackLock>>, task: &Task) {
        let start = |lock: RestackLock| lock.start(&self.records, task, &self.turn_environment);
        if let Err(error) = lock.and_then(|lock| lock.map_or(Ok(()), start)) {
            self.log.warn(&format!("cannot bring its stack in line: {error:#}"));
        }
    }

    fn sandbox_home(&self, task: &Task) -> Option<PathBuf> {
        sandboxed::sandbox_of(&self.records.store, task).map(|sandbox| sandbox.home())
    }

    fn pause_file(&self, task: &Task) -> PathBuf {
        self.records.store.pause(&task.agent())
    }
}

/// Ends a pause or a silence, if there is one.
fn note_working(task: &mut Task) -> Result<()> {
    if *task.state() == State::WORKING { Ok(()) } else { task.apply(Transition::Work) }
}
