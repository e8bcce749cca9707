//! Starting the process that brings a stack in line, when a turn in it has ended.

use anyhow::Result;

use crate::os::environment::Environment;
use crate::os::{daemon, variable};
use crate::store::{Lock, atomic};
use crate::task::{Records, Task};

/// Taken before the record says that the turn is over, so that whoever waits for the task waits for this too.
pub struct RestackLock(Lock);

impl RestackLock {
    /// None, for a task that is in no stack, or whose stack is on another machine.
    /// An earlier process keeps a lock that no longer counts.
    pub fn take(records: &Records, task: &Task) -> Result<Option<Self>> {
        let path = records.store.run(task.id).restack_lock();
        let take = || atomic::remove(&path).and_then(|()| Lock::acquire(&path)).map(Self);
        (task.is_in_stack() && task.internal.guest.is_none()).then(take).transpose()
    }

    /// It is no part of `task`, so it outlives that one's supervisor, and a stop.
    pub fn start(self, records: &Records, task: &Task, caller: &Environment) -> Result<()> {
        let mut command = daemon::detached(&records.store.run(task.id).log())?;
        caller.give_to(&mut command).args(["restack", "--", &records.key.to_string()]);
        daemon::make_service(&mut command).env(variable::HOME, records.home.path());
        self.0.hand_over(move |file| daemon::start(command.stdin(file)))
    }
}
