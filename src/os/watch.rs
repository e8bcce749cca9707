//! Waiting for a folder to change.
//!
//! Subscribe first and look second, so that nothing falls between the two.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

/// How often to look when the system has no file events to spare.
const POLL: Duration = Duration::from_millis(250);

/// Wakes its owner when something may have changed. It never says what: the owner looks.
pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    polling: bool,
    nudge: Nudge,
    nudges: Receiver<()>,
}

/// Wakes a [`Watch`] from another thread.
#[derive(Clone)]
pub struct Nudge(SyncSender<()>);

impl Nudge {
    pub fn send(&self) {
        // A full channel already holds a nudge, and one is enough.
        let _ = self.0.try_send(());
    }
}

impl Watch {
    pub fn new() -> Self {
        let (sender, nudges) = mpsc::sync_channel(1);
        let nudge = Nudge(sender);
        let on_event = nudge.clone();
        // Without the filter, the owner's own look would be the next event.
        let writes = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(move |_| on_event.send(), writes).ok();
        Self { watcher, polling: false, nudge, nudges }
    }

    /// Subscribes to the entries of `folder`, which must exist. Doing so again is harmless, and
    /// follows a folder that was deleted and made anew.
    pub fn add(&mut self, folder: &Path) {
        let watched = self
            .watcher
            .as_mut()
            .is_some_and(|watcher| watcher.watch(folder, RecursiveMode::NonRecursive).is_ok());
        self.polling |= !watched;
    }

    pub fn nudger(&self) -> Nudge {
        self.nudge.clone()
    }

    /// Runs `wait`, a call that blocks until something has happened, on a thread of its own, and
    /// wakes this watch when it returns.
    pub fn after(&self, wait: impl FnOnce() + Send + 'static) {
        let nudge = self.nudger();
        thread::spawn(move || {
            wait();
            nudge.send();
        });
    }

    /// Blocks until there may be news, or for `longest`.
    pub fn wait(&self, longest: Duration) {
        let longest = if self.polling { longest.min(POLL) } else { longest };
        let _ = self.nudges.recv_timeout(longest);
    }
}
