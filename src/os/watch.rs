//! Waiting for a folder to change.
//!
//! Subscribe first and look second, so that nothing falls between the two.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

/// How often to look when the system has no file events to spare.
const POLL: Duration = Duration::from_millis(250);

/// Wakes its owner when something may have changed. It never says what: the owner looks.
pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    polling: bool,
    nudge: Nudge,
    nudges: Receiver<()>,
    waits: HashMap<PathBuf, Weak<()>>,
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
        let hear = move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| is_of_temporary_file(&event)) {
                on_event.send();
            }
        };
        let watcher = RecommendedWatcher::new(hear, writes).ok();
        Self { watcher, polling: false, nudge, nudges, waits: HashMap::new() }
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

    /// As [`after`](Self::after), unless a wait that was begun under this `name` still goes on.
    pub fn after_once(&mut self, name: &Path, wait: impl FnOnce() + Send + 'static) {
        self.waits.retain(|_, token| token.strong_count() > 0);
        if !self.waits.contains_key(name) {
            let token = Arc::new(());
            self.waits.insert(name.to_owned(), Arc::downgrade(&token));
            self.after(move || {
                wait();
                drop(token);
            });
        }
    }

    /// How many waits of [`after_once`](Self::after_once) still go on.
    pub fn waits(&self) -> usize {
        self.waits.values().filter(|token| token.strong_count() > 0).count()
    }

    /// Drops the watch without holding up this process's exit.
    ///
    /// Linux takes 10 ms or more to close the last copy of an inotify descriptor, which would be half
    /// the time of a wake. So a child that lives for a moment is left to close it.
    pub fn abandon(self) {
        // SAFETY: the child makes only async-signal-safe calls, and never returns.
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code)]
        unsafe {
            use nix::libc;
            if libc::fork() == 0 {
                for stream in 0..3 {
                    libc::close(stream);
                }
                libc::poll(std::ptr::null_mut(), 0, 50);
                libc::_exit(0);
            }
        }
        drop(self);
    }

    /// Blocks until there may be news, or for `longest`.
    pub fn wait(&self, longest: Duration) {
        let longest = if self.polling { longest.min(POLL) } else { longest };
        let _ = self.nudges.recv_timeout(longest);
    }
}

/// When a wait is to end, if ever.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Self {
        Self(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    /// The time until then, unless it has passed.
    pub fn left(self) -> Option<Duration> {
        self.0.map_or(Some(Duration::MAX), |end| end.checked_duration_since(Instant::now()))
    }
}

/// A temporary file is no news until it is renamed. On a full disk it never is, and the owner's own
/// failed write would wake it to try again, without end.
fn is_of_temporary_file(event: &Event) -> bool {
    !event.paths.is_empty()
        && event.paths.iter().all(|path| path.extension() == Some("tmp".as_ref()))
}
