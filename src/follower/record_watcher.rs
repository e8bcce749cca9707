//! Keeping a follower at work for as long as its task's record asks for it, and no longer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::pace;
use super::standby::Standby;
use crate::progress::Progress;
use crate::store::{Lock, Log, TaskId};
use crate::task::{Records, Task};

/// A file watch would take one of the user's 128 for each pull request.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Knows whether this follower is still wanted. As its [`Progress`], it cancels the work once it is not.
pub struct RecordWatcher {
    records: Records,
    id: TaskId,
    since: Timestamp,
    log: Log,
    is_replaced: AtomicBool,
    /// The epoch of the task's record, when that was last read.
    epoch: AtomicU32,
}

impl RecordWatcher {
    pub fn start(
        records: &Records,
        id: TaskId,
        since: Timestamp,
        alive: Lock,
    ) -> Result<Arc<Self>> {
        let watcher = Arc::new(Self {
            records: records.clone(),
            id,
            since,
            log: records.log(id),
            is_replaced: AtomicBool::new(false),
            epoch: AtomicU32::new(0),
        });
        if watcher.is_wanted() {
            let (standby, watcher) = (Standby::new(alive)?, watcher.clone());
            thread::spawn(move || watcher.watch(standby));
        }
        Ok(watcher)
    }

    /// Whether the record still names this following. A record that cannot be read may be repaired.
    pub fn is_wanted(&self) -> bool {
        let is_ours = |task: Task| {
            self.epoch.store(task.internal.epoch, Ordering::Relaxed);
            task.is_followed() && task.following().is_some_and(|it| it.since == self.since)
        };
        let is_wanted = self.records.load(self.id).map_or(true, |task| task.is_some_and(is_ours));
        self.is_replaced.fetch_or(!is_wanted, Ordering::Relaxed);
        is_wanted
    }

    pub fn epoch(&self) -> u32 {
        self.epoch.load(Ordering::Relaxed)
    }

    /// Waits for `pause` by the clock, which goes on while the machine sleeps, or until the task has
    /// left `epoch`.
    pub fn sleep(&self, pause: Duration, epoch: u32) {
        let start = Timestamp::now();
        while pace::since(start) < pause && self.epoch() == epoch && !self.is_cancelled() {
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn watch(&self, mut standby: Standby) {
        while self.is_wanted() {
            standby.keep_running(&self.records, self.id, self.since);
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Progress for RecordWatcher {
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
