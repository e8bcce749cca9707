//! Waiting for a project's wakes, on behalf of its commander.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::post::{self, Post};
use super::queue::{self, Batch};
use super::register::Registration;
use crate::os::processes;
use crate::os::watch::{Deadline, Watch};
use crate::project::Project;
use crate::store::{Home, Lock, atomic, disk};
use crate::task::{Commander, Records, is_soldier, lookup};

/// A harness cuts a hook's output at about 10 kB. What does not fit waits for the next awaiter.
const BUDGET: usize = 6000;

/// The net under the events.
const SWEEP: Duration = Duration::from_mins(1);

/// While a wake is in somebody else's hands, who may die with it.
const SWEEP_WHILE_CONTESTED: Duration = Duration::from_secs(1);

/// Blocks until the project of `folder` has wakes for this commander, and claims them. It gives none
/// where nobody is to be woken, and once it is no longer wanted.
pub fn await_wakes(home: &Home, folder: &Path, timeout: Option<Duration>) -> Result<Option<Batch>> {
    let commander = Commander::current();
    let Some(project) = Project::try_discover(home, folder)? else { return Ok(None) };
    if project.in_camp() || is_soldier(home) || commander.is_some_and(Commander::is_one_shot) {
        return Ok(None);
    }
    let deadline = Deadline::after(timeout);
    let commander_lives =
        || commander.is_none_or(|commander| processes::started(commander.pid).is_some());
    let is_wanted = || commander_lives() && deadline.left().is_some();
    disk::outlast(is_wanted, || project.register())?;
    let Project { store, key, .. } = &project;
    let registration = Registration::new(home, key.clone(), commander);
    let post = commander.map(|commander| Post::take(home, commander, key));
    let mut watch = Watch::new();
    if let Some(commander) = commander {
        watch.after(move || processes::await_exit(commander.pid));
    }
    // Whatever stopped while nothing watched, as over a restart, is found here.
    lookup::survey(&Records::of(&project), false)?;

    loop {
        for folder in queue::folders(store).into_iter().chain([home.awaiters(), home.watch_list()])
        {
            // A folder that cannot be made yet is polled for.
            let _ = atomic::make_folder(&folder);
            watch.add(&folder);
        }
        // Its record only serves others, and a full disk must not leave the commander deaf.
        let _ = registration.renew();
        if !commander_lives() || registration.is_replaced(home) {
            return Ok(None);
        }

        let claimed_elsewhere = disk::outlast(is_wanted, || queue::return_lost_claims(store))?;
        let (ours, theirs): (Vec<_>, Vec<_>) = queue::waiting(store)?
            .into_iter()
            .partition(|wake| post::serves(home, key, commander, wake.commander));
        let mut patience =
            if claimed_elsewhere || !theirs.is_empty() { SWEEP_WHILE_CONTESTED } else { SWEEP };
        if let Some(delay) = post.as_ref().and_then(Post::delay) {
            patience = patience.min(delay);
        } else {
            let batch = disk::outlast(is_wanted, || Batch::claim(home, store, &ours, BUDGET))?;
            if !batch.notices.is_empty() {
                post.into_iter().for_each(Post::count_wake);
                watch.abandon();
                return Ok(Some(batch));
            }
        }

        if !keep_sentinel(home, &mut watch) {
            patience = patience.min(SWEEP_WHILE_CONTESTED);
        }
        let Some(left) = deadline.left() else {
            return Ok(None);
        };
        watch.wait(patience.min(left));
    }
}

/// Claims what waits, without blocking. Run by no commander, it takes every commander's wakes.
pub fn drain(project: &Project) -> Result<Batch> {
    let commander = Commander::current();
    lookup::survey(&Records::of(project), false)?;
    queue::return_lost_claims(&project.store)?;
    let mut wakes = queue::waiting(&project.store)?;
    wakes.retain(|wake| {
        commander.is_none() || post::serves(&project.home, &project.key, commander, wake.commander)
    });
    Batch::claim(&project.home, &project.store, &wakes, usize::MAX)
}

/// Sees that a sentinel runs if one is needed, and has `watch` woken when it dies. Says whether
/// that is arranged, which it is not while one is still starting.
fn keep_sentinel(home: &Home, watch: &mut Watch) -> bool {
    let lock = home.sentinel_lock();
    if !Lock::is_held(&lock) {
        let _ = super::ensure(home);
        return super::watched(home) == 0;
    }
    watch.after_once(&home.sentinel_lock(), move || Lock::await_release(&lock));
    true
}
