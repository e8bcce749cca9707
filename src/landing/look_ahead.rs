//! Looking over the next mission's camp on another core, while git rebases the present one.

use std::cell::RefCell;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::git::Git;
use crate::store::TaskId;
use crate::task::{Target, Task};

/// How long a clean result is trusted. An edit within this time races with the landing anyway.
const FRESH: Duration = Duration::from_millis(500);

pub struct LookAhead<'a> {
    missions: &'a [Target],
    under_way: RefCell<Option<Look>>,
}

struct Look {
    task: (TaskId, u32),
    /// When it found the camp clean.
    thread: JoinHandle<Option<Instant>>,
}

impl<'a> LookAhead<'a> {
    pub fn new(missions: &'a [Target]) -> Self {
        Self { missions, under_way: RefCell::default() }
    }

    /// Whether the camp of `task` has just been found clean. The look at the next one begins.
    pub fn has_found_clean(&self, task: &Task) -> bool {
        let own = self.under_way.take().filter(|look| look.task == (task.id, task.internal.epoch));
        let clean_at = own.and_then(|look| look.thread.join().ok()?);
        let next = self.missions.iter().skip_while(|it| it.task.id != task.id).nth(1);
        self.under_way.replace(next.and_then(|next| Look::start(&next.task)));
        clean_at.is_some_and(|at| at.elapsed() < FRESH)
    }
}

impl Look {
    fn start(task: &Task) -> Option<Self> {
        let camp = task.camp_path.clone().filter(|_| !task.needs_supervisor())?;
        let thread = thread::spawn(move || {
            let status = Git::at(&camp).status().ok()?;
            (!status.may_have_work() && status.unnormalized.is_empty()).then(Instant::now)
        });
        Some(Self { task: (task.id, task.internal.epoch), thread })
    }
}
