//! The second process of a follower, which waits for its lock and takes over after a kill.
//!
//! Only a follower has the variables of the `ship` that began it, and those never touch the disk. So
//! nobody else could start another.

use std::fs::File;
use std::process::Child;

use anyhow::Result;
use jiff::Timestamp;

use crate::store::{Lock, TaskId};
use crate::task::Records;
use crate::task::supervision::follower;

pub struct Standby {
    /// The lock that shows the following to be alive, which both processes hold.
    alive: File,
    child: Option<Child>,
}

impl Standby {
    pub fn new(mut alive: Lock) -> Result<Self> {
        let shared = alive.share()?;
        // Dropping it would take it from the standby too, which may have to take over.
        std::mem::forget(alive);
        Ok(Self { alive: shared, child: None })
    }

    /// Starts the process unless it runs. After a failure, the next call tries again.
    pub fn keep_running(&mut self, records: &Records, id: TaskId, since: Timestamp) {
        if self.child.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None))) {
            self.child = self.start(records, id, since).ok();
        }
    }

    fn start(&self, records: &Records, id: TaskId, since: Timestamp) -> Result<Child> {
        Ok(follower::command(records, id, since)?.stdin(self.alive.try_clone()?).spawn()?)
    }
}
