//! The process that follows one task's pull request, until that is merged or closed.
//!
//! It keeps nothing that a kill would lose. Each step reads the record and the forge, and does the one
//! thing that is due. An event has a key, which goes into the record in the same write as the message
//! to the soldier or the wake, so that it is acted on once.

mod events;
mod fixing;
mod look;
mod merging;
mod pace;
mod record_watcher;
mod standby;
mod step;
mod telling;

use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;

use self::pace::Outage;
use self::record_watcher::RecordWatcher;
use self::step::Stepper;
use crate::context::Context;
use crate::progress::Progress;
use crate::project::Project;
use crate::sentinel;
use crate::store::{Lock, ProjectKey, TaskId, atomic};
use crate::task::supervision::{follower, liveness};
use crate::task::{Records, Task};

/// A follower that starts this often without finishing a look is crashing, and is given up.
const MOST_STARTS: u32 = 20;

/// Follows for as long as the record names the following that began `since`. The lock that shows it to
/// be alive comes as stdin. While another process of that following is at work, this one stands by.
pub fn follow(caller: &Context, key: &ProjectKey, id: TaskId, since: Timestamp) -> Result<()> {
    let (alive, records) = (Lock::inherit()?, Records::new(&caller.home, key));
    let _at_work = Lock::acquire(&records.store.run(id).following_lock())?;
    let watcher = RecordWatcher::start(&records, id, since, alive)?;
    if watcher.is_wanted() {
        count_start(&records, id)?;
        let project = Rc::new(Project::open(&caller.home, key)?);
        let context =
            Context::new(caller.environment.clone(), Some(project.root.clone()), &*watcher)?;
        serve(&project, id, &watcher, &context);
    }
    let forget = |task: &mut Task| match task.following() {
        None => atomic::remove(&records.home.follower_lock(id)),
        Some(_) => Ok(()),
    };
    records.update(id, forget).map(drop)
}

fn count_start(records: &Records, id: TaskId) -> Result<()> {
    let counted = records.update(id, |task| {
        let Some(following) = task.following_mut() else { return Ok(()) };
        following.starts += 1;
        if following.starts <= MOST_STARTS {
            return Ok(());
        }
        follower::give_up(task);
        // Else the next command would start it again.
        atomic::remove(&records.home.follower_lock(id))
    });
    counted.map(drop)
}

fn serve(project: &Rc<Project>, id: TaskId, watcher: &RecordWatcher, context: &Context) {
    let records = Records::of(project);
    let (mut stepper, mut outage) = (Stepper::new(project, context), None);
    while watcher.is_wanted() {
        let epoch = watcher.epoch();
        let outcome = records
            .get(id)
            .and_then(|task| liveness::refresh(&records, task))
            .and_then(|task| stepper.step(task));
        let pause = match outcome {
            Ok(pause) => {
                outage = None;
                pause
            }
            Err(_) if !watcher.is_wanted() => return,
            Err(error) => {
                if outage.is_none() {
                    watcher.warn(&format!("cannot follow its pull request for now: {error:#}"));
                }
                let outage = outage.get_or_insert_with(Outage::begin);
                if let Err(error) = telling::report_outage(&records, id, &error, outage.age()) {
                    watcher.warn_of(&error);
                }
                outage.pause_after(&error)
            }
        };
        let noted = records.change(id, |task| {
            if let Some(following) = task.following_mut() {
                following.starts = 0;
            }
            if outage.is_none() {
                telling::forget_outage(task);
            }
        });
        if let Err(error) = noted.and_then(|_| sentinel::ensure(&records.home)) {
            watcher.warn_of(&error);
        }
        watcher.sleep(pause, epoch);
    }
}
