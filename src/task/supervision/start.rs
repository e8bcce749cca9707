//! Starting a supervisor.

use anyhow::Result;

use super::process;
use crate::os::environment::Environment;
use crate::store::{Lock, TaskId};
use crate::task::Records;
use crate::task::turn::environment;

/// A supervisor's lock, taken before its task is recorded as needing one. If the taker dies before
/// the supervisor has started, that is found like any other death.
pub struct SupervisorLock<'a> {
    records: &'a Records,
    id: TaskId,
    lock: Lock,
}

impl<'a> SupervisorLock<'a> {
    /// Takes the lock and puts the task on the sentinel's list, unless it has a supervisor.
    pub fn take(records: &'a Records, id: TaskId) -> Result<Option<Self>> {
        let Some(lock) = Lock::try_acquire(&records.store.run(id).supervisor_lock())? else {
            return Ok(None);
        };
        records.watch(id)?;
        Ok(Some(Self { records, id, lock }))
    }

    pub fn start(self, caller: &Environment) -> Result<()> {
        let Self { records, id, lock } = self;
        process::start(records, id, lock, Some(&environment::without_session(caller)))
    }
}
