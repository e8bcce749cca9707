//! The sentinel's own process.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::Result;

use super::queue;
use super::silence::Silences;
use crate::os::watch::Watch;
use crate::progress::Progress;
use crate::store::build::Build;
use crate::store::{Document, Home, Lock, ProjectKey, TaskId, atomic};
use crate::task::lifecycle::admission::{self, Merges};
use crate::task::storage::pointer::TaskPointer;
use crate::task::storage::{lookup, wake};
use crate::task::supervision::{follower, liveness};
use crate::task::{Records, Status};

/// Poll slowly, in case a file event is missed.
const POLL_INTERVAL: Duration = Duration::from_secs(30);

/// No event tells of a merge by hand, for which a pending task may be waiting, or of the end of a lock
/// that no thread waits on.
const QUICK_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// Each wait on a lock takes a thread and a descriptor.
const MOST_WAITS: usize = 40;

/// The most that resting between rounds adds to a wake that the sentinel sends.
const LONGEST_REST: Duration = Duration::from_millis(100);

/// One task's end is often the next one's start.
const LINGER: Duration = Duration::from_secs(2);

/// Watches until there is nothing to watch. Returns `false` at once if a sentinel that is no older
/// runs already.
pub fn run(home: &Home, log: &dyn Progress) -> Result<bool> {
    home.make()?;
    let mut has_served = false;
    // Whoever listed a task as this process was leaving has started no new sentinel, so look once more.
    while !has_served || super::watched(home) > 0 {
        let Some(_lock) = take_lock(home)? else { break };
        log.step(&format!("sentinel {} is watching", process::id()));
        Sentinel {
            home,
            log,
            watch: Watch::new(),
            silences: Silences::default(),
            merges: Merges::default(),
            is_polling: false,
        }
        .serve()?;
        super::remove_identity_files(home)?;
        has_served = true;
    }
    Ok(has_served)
}

fn take_lock(home: &Home) -> Result<Option<Lock>> {
    let mut lock = Lock::try_acquire(&home.sentinel_lock())?;
    if lock.is_none() && super::is_newer_than_running(home) {
        super::stop(home)?;
        lock = Lock::try_acquire(&home.sentinel_lock())?;
    }
    let Some(mut lock) = lock else { return Ok(None) };
    lock.write_pid()?;
    // Only others read these. On a full disk, watching without them is better than not watching.
    let _ = Build::own()?.save(&home.sentinel_build());
    let _ = atomic::write(&home.sentinel_pid(), format!("{}\n", process::id()).as_bytes());
    Ok(Some(lock))
}

struct Sentinel<'a> {
    home: &'a Home,
    log: &'a dyn Progress,
    watch: Watch,
    silences: Silences,
    merges: Merges,
    /// Whether some task that is under way has no thread waiting on its lock.
    is_polling: bool,
}

impl Sentinel<'_> {
    fn serve(&mut self) -> Result<()> {
        let mut last_needed = Instant::now();
        loop {
            atomic::make_folder(&self.home.watch_list())?;
            self.watch.add(&self.home.watch_list());
            let start = Instant::now();
            let has_pending = self.round()?;
            // A round reads every task, and many soldiers have news all the time. So rest in between.
            thread::sleep((start.elapsed() * 9).min(LONGEST_REST));
            if super::watched(self.home) > 0 {
                self.watch.wait(if has_pending || self.is_polling {
                    QUICK_POLL_INTERVAL
                } else {
                    POLL_INTERVAL
                });
                last_needed = Instant::now();
            } else if let Some(left) = LINGER.checked_sub(last_needed.elapsed()) {
                self.watch.wait(left);
            } else {
                return Ok(());
            }
        }
    }

    /// Looks at every listed task, and says whether any is pending.
    fn round(&mut self) -> Result<bool> {
        self.is_polling = false;
        let mut projects = BTreeSet::new();
        let mut with_pending = BTreeSet::new();
        for pointer in self.pointers()? {
            let records = Records::new(self.home, &pointer.project);
            if projects.insert(pointer.project.clone()) {
                self.watch.add(&records.store.tasks());
            }
            match self.check(&records, pointer.task) {
                Ok(Some(Status::Pending)) => {
                    with_pending.insert(pointer.project);
                }
                Ok(_) => {}
                Err(error) => self.log.warn(&format!("task {}: {error:#}", pointer.task)),
            }
        }
        for key in &projects {
            if let Err(error) = self.check_project(key, with_pending.contains(key)) {
                self.log.warn(&format!("project {key}: {error:#}"));
            }
        }
        Ok(!with_pending.is_empty())
    }

    /// The watched tasks. A damaged entry is made again from its name, or dropped.
    fn pointers(&self) -> Result<Vec<TaskPointer>> {
        let mut pointers = Vec::new();
        for path in atomic::entries(&self.home.watch_list())? {
            let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"))
            else {
                continue;
            };
            let by_name = || {
                let id = name.parse().ok()?;
                Some(TaskPointer::new(&lookup::project_of(self.home, id).ok()??.key, id))
            };
            match TaskPointer::load(&path) {
                Ok(pointer) => pointers.extend(pointer),
                Err(_) => match by_name() {
                    Some(pointer) => pointers.push(pointer),
                    None => atomic::remove(&path)?,
                },
            }
        }
        Ok(pointers)
    }

    /// Watches the task's supervisor, or sees to the task if that has gone.
    fn check(&mut self, records: &Records, id: TaskId) -> Result<Option<Status>> {
        if !liveness::is_supervised(records, id) {
            match records.load(id) {
                Ok(Some(before)) => {
                    if liveness::refresh_and_unwatch(records, id)?.status() == Status::Interrupted
                        && before.needs_supervisor()
                    {
                        self.log.step(&format!("{} ({id}) has lost its supervisor", before.name));
                    }
                }
                // Its dispatch was killed before it had recorded anything.
                Ok(None) => atomic::remove(&self.home.watched(id))?,
                Err(error) => {
                    wake::post_unreadable(self.home, &records.key, id)?;
                    atomic::remove(&self.home.watched(id))?;
                    return Err(error);
                }
            }
        }
        let task = records.load(id).ok().flatten();
        let task = task.map(|task| follower::detect_loss(records, task)).transpose()?;
        // Also for a supervisor that has come or gone just now: then the thread returns at once.
        if self.home.watched(id).exists()
            && task.as_ref().is_none_or(|task| task.status() != Status::Pending)
        {
            let locks = task.as_ref().map_or_else(
                || vec![records.store.run(id).supervisor_lock()],
                |task| liveness::locks_to_watch(records, task),
            );
            for lock in locks {
                if self.watch.waits() < MOST_WAITS {
                    Lock::watch_for_release(&lock, &mut self.watch);
                } else {
                    self.is_polling = true;
                }
            }
        }
        let Some(task) = task else { return Ok(None) };
        self.silences.check(records, &task, Instant::now())?;
        Ok(Some(task.status()))
    }

    fn check_project(&mut self, key: &ProjectKey, has_pending: bool) -> Result<()> {
        queue::return_lost_claims(&self.home.project(key))?;
        if has_pending {
            admission::admit(&Records::new(self.home, key), &mut self.merges)
        } else {
            Ok(())
        }
    }
}
