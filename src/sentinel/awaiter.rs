//! Waiting for a project's wakes, on behalf of its commander.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::awaiter_records::Registration;
use super::commander_state::{self, CommanderState};
use super::queue::{self, Batch};
use super::usage_limit;
use crate::context::{Commander, Context};
use crate::os::processes;
use crate::os::watch::{Deadline, Watch};
use crate::progress;
use crate::project::Project;
use crate::store::{Home, Lock, atomic, disk};
use crate::task::Records;
use crate::task::storage::lookup;

/// A harness cuts a hook's output at about 10 kB. What does not fit waits for the next awaiter.
const BUDGET: usize = 6000;

/// Poll slowly, in case a file event is missed.
const POLL_INTERVAL: Duration = Duration::from_mins(1);

/// While a wake is in somebody else's hands, who may die with it.
const POLL_WHILE_CLAIMED: Duration = Duration::from_secs(1);

/// Blocks until the project of `folder` has wakes for this commander, and claims them. It gives none
/// where nobody is to be woken, and once it is no longer wanted. One that has hit a usage limit gets
/// none before `limit_reset`.
pub fn await_wakes(
    context: &Context,
    folder: &Path,
    timeout: Option<Duration>,
    mut limit_reset: Option<Timestamp>,
) -> Result<Option<Batch>> {
    let (home, commander) = (&context.home, context.commander());
    let Some(project) = Project::try_discover(home, folder)? else { return Ok(None) };
    if project.in_camp() || context.is_soldier() || context.has_one_shot_commander() {
        return Ok(None);
    }
    let deadline = Deadline::after(timeout);
    let commander_lives =
        || commander.is_none_or(|commander| processes::started(commander.pid).is_some());
    let is_wanted = || commander_lives() && deadline.left().is_some();
    disk::retry_while_unwritable(is_wanted, || project.register())?;
    let Project { store, key, .. } = &project;
    let registration = Registration::new(home, key.clone(), commander);
    let state = commander.map(|commander| CommanderState::take(home, commander, key));
    let mut watch = Watch::new();
    if let Some(commander) = commander {
        watch.after(move || processes::await_exit(commander.pid));
    }
    // Whatever stopped while nothing watched, as over a restart, is found here.
    lookup::list_tasks(&Records::of(&project), false)?;

    loop {
        watch_wakes(&project, &mut watch);
        // Its record only serves others, and a full disk must not leave the commander deaf.
        let _ = registration.renew();
        if !commander_lives() || registration.is_replaced(home) {
            return Ok(None);
        }

        if limit_reset.take_if(|reset| *reset <= Timestamp::now()).is_some() {
            usage_limit::remind(&project, commander)?;
        }

        let claimed_elsewhere =
            disk::retry_while_unwritable(is_wanted, || queue::return_lost_claims(store))?;
        let (ours, theirs): (Vec<_>, Vec<_>) = queue::waiting(home, store)?
            .into_iter()
            .partition(|wake| commander_state::serves(home, key, commander, wake.commander));
        let mut timeout = if claimed_elsewhere || !theirs.is_empty() {
            POLL_WHILE_CLAIMED
        } else {
            POLL_INTERVAL
        };
        let until_reset =
            limit_reset.map(|reset| reset.duration_since(Timestamp::now()).unsigned_abs());
        if let Some(delay) = until_reset.or_else(|| state.as_ref().and_then(CommanderState::delay))
        {
            timeout = timeout.min(delay);
        } else {
            let batch = disk::retry_while_unwritable(is_wanted, || {
                Batch::claim(home, store, &ours, BUDGET)
            })?;
            if !batch.notices.is_empty() {
                state.into_iter().for_each(CommanderState::count_wake);
                watch.abandon();
                return Ok(Some(batch));
            }
        }

        if !keep_sentinel(home, &mut watch) {
            timeout = timeout.min(POLL_WHILE_CLAIMED);
        }
        let Some(left) = deadline.left() else {
            return Ok(None);
        };
        progress::refuse_cancelled(context.progress)?;
        watch.wait(timeout.min(left));
    }
}

/// Has `watch` woken when the project may have a wake, or somebody else to take it.
pub fn watch_wakes(Project { home, store, .. }: &Project, watch: &mut Watch) {
    for folder in queue::folders(store).into_iter().chain([home.awaiters(), home.watch_list()]) {
        // A folder that cannot be made yet is polled for.
        let _ = atomic::make_folder(&folder);
        watch.add(&folder);
    }
}

/// Claims what waits, up to about `most_bytes`, without blocking. For no commander, it takes every commander's wakes.
pub fn drain(project: &Project, commander: Option<Commander>, most_bytes: usize) -> Result<Batch> {
    lookup::list_tasks(&Records::of(project), false)?;
    queue::return_lost_claims(&project.store)?;
    let mut wakes = queue::waiting(&project.home, &project.store)?;
    wakes.retain(|wake| {
        commander.is_none()
            || commander_state::serves(&project.home, &project.key, commander, wake.commander)
    });
    Batch::claim(&project.home, &project.store, &wakes, most_bytes)
}

/// Sees that a sentinel runs if one is needed, and has `watch` woken when it dies. Says whether
/// that is arranged, which it is not while one is still starting.
fn keep_sentinel(home: &Home, watch: &mut Watch) -> bool {
    let lock = home.sentinel_lock();
    if !Lock::is_held(&lock) {
        let _ = super::ensure(home);
        return super::watched(home) == 0;
    }
    Lock::watch_for_release(&lock, watch);
    true
}
