//! Keeping a follower alive for as long as it is wanted, and no longer.
//!
//! Only a follower has the variables of the `ship` that began it, and those never touch the disk. So it
//! keeps a second process with the same, which waits for its lock and takes over after a kill.

use std::fs::File;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::pace;
use crate::progress::Progress;
use crate::store::{Lock, Log, TaskId};
use crate::task::supervision::follower;
use crate::task::{Records, Task};

/// A file watch would take one of the user's 128 for each pull request.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Knows whether this follower is still wanted. It hears of its work, and cancels that once it is not.
pub struct Presence {
    records: Records,
    id: TaskId,
    since: Timestamp,
    log: Log,
    is_replaced: AtomicBool,
    /// The epoch of the task's record, when that was last read.
    epoch: AtomicU32,
}

impl Presence {
    pub fn begin(
        records: &Records,
        id: TaskId,
        since: Timestamp,
        mut alive: Lock,
    ) -> Result<Arc<Self>> {
        let presence = Arc::new(Self {
            records: records.clone(),
            id,
            since,
            log: records.log(id),
            is_replaced: AtomicBool::new(false),
            epoch: AtomicU32::new(0),
        });
        if presence.is_current() {
            let (shared, watcher) = (alive.share()?, presence.clone());
            // Dropping it would take it from the standby too, which may have to take over.
            std::mem::forget(alive);
            thread::spawn(move || watcher.watch(&shared));
        }
        Ok(presence)
    }

    /// Whether the record still names this following. A record that cannot be read may be repaired.
    pub fn is_current(&self) -> bool {
        let is_ours = |task: Task| {
            self.epoch.store(task.internal.epoch, Ordering::Relaxed);
            task.is_followed() && task.following().is_some_and(|it| it.since == self.since)
        };
        let is_current = self.records.load(self.id).map_or(true, |task| task.is_some_and(is_ours));
        self.is_replaced.fetch_or(!is_current, Ordering::Relaxed);
        is_current
    }

    pub fn epoch(&self) -> u32 {
        self.epoch.load(Ordering::Relaxed)
    }

    /// Waits for `pause` by the clock, which goes on while the machine sleeps, or until the task has
    /// left `epoch`.
    pub fn rest(&self, pause: Duration, epoch: u32) {
        let start = Timestamp::now();
        while pace::since(start) < pause && self.epoch() == epoch && !self.is_cancelled() {
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn watch(&self, alive: &File) {
        let mut standby = None::<Child>;
        while self.is_current() {
            if standby.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None))) {
                standby = self.start_standby(alive).ok();
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn start_standby(&self, alive: &File) -> Result<Child> {
        Ok(follower::command(&self.records, self.id, self.since)?
            .stdin(alive.try_clone()?)
            .spawn()?)
    }
}

impl Progress for Presence {
    /// A look every few seconds would bury what the soldier did.
    fn step(&self, _what: &str) {}

    fn fell_silent(&self) {}

    fn warn(&self, warning: &str) {
        self.log.warn(warning);
    }

    fn is_cancelled(&self) -> bool {
        self.is_replaced.load(Ordering::Relaxed)
    }
}
