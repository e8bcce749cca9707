//! Landing several missions, one after another or as a batch. One that cannot land stops no other.

use super::candidate::{Candidate, Queue};
use super::locked_camp::LockedTask;
use super::look_ahead::LookAhead;
use super::waiting_list::WaitingList;
use super::{FixableFailure, Landed, Options, batch, fix, fix_request};
use crate::context::Context;
use crate::progress::Progress;
use crate::task::lifecycle::admission::{self, Merges};
use crate::task::{AmendmentSource, Target};

/// How often `--fix` asks one soldier. A fixed conflict may uncover a failing check.
const ROUNDS: usize = 2;

/// What has become of a mission in the queue.
pub enum Event<'a> {
    Landed(Landed),
    /// It has a fixable failure, which goes to its soldier.
    Fixing(&'a FixableFailure),
    Stopped(anyhow::Error),
}

/// Lands each of `targets` in order. With `asks_for_fixes`, those with a fixable failure go to their soldiers once
/// the rest are in. The soldiers work side by side, and no lock is held meanwhile.
pub fn run(
    targets: &[Target],
    options: &Options,
    asks_for_fixes: bool,
    context: &Context,
    mut report: impl FnMut(&Target, Event),
) {
    // On a full disk the missions are refused anyway, with a better reason.
    let list = WaitingList::new(&context.home, targets.iter().map(|it| it.task.id)).ok();
    let queue = Queue { list, look_ahead: LookAhead::new(targets) };
    let mut report = |target: &Target, event: Event| {
        if let (Some(list), Event::Landed(_) | Event::Stopped(_)) = (&queue.list, &event) {
            list.remove(target.task.id);
        }
        report(target, event);
    };
    // All are read first, so that no mission changes the checks of the next by landing.
    let mut candidates = Vec::new();
    for target in targets {
        match Candidate::new(target, options, &queue) {
            Ok(candidate) => candidates.push(candidate),
            Err(error) => report(target, Event::Stopped(error)),
        }
    }
    let (mut waiting, mut options, mut forwarder) =
        (Vec::from_iter(&candidates), options.clone(), None);
    for round in 0..=ROUNDS {
        let mut failures = Vec::new();
        for together in waiting.chunks(if options.batch { usize::MAX } else { 1 }) {
            let mut ready = together.to_vec();
            ready.retain(|Candidate { target, .. }| {
                let fixed =
                    if round == 0 { Ok(()) } else { fix::await_fix(target, context.progress) };
                fixed.map_err(|error| report(target, Event::Stopped(error))).is_ok()
            });
            batch::land(ready, &options, &mut forwarder, context, |candidate, outcome| {
                let target = candidate.target;
                let may_ask =
                    asks_for_fixes && round < ROUNDS && fix_request::is_possible(&target.task);
                match outcome {
                    Ok(landed) => {
                        admit_followers(target, context.progress);
                        report(target, Event::Landed(landed));
                    }
                    Err(error) => {
                        match error.downcast_ref::<FixableFailure>().filter(|_| may_ask) {
                            Some(failure) => {
                                report(target, Event::Fixing(failure));
                                failures.push((candidate, failure.clone()));
                            }
                            None => report(target, Event::Stopped(error)),
                        }
                    }
                }
            });
        }
        // A fix changes the work, so `--expect` holds for the first try only.
        options.expect.clear();
        waiting.clear();
        for (candidate @ Candidate { target, .. }, failure) in failures {
            let entered =
                LockedTask::take(target, context).and_then(|it| candidate.enter(it, &options));
            match entered
                .and_then(|mut it| fix::request_fix(&mut it.camp, &failure, AmendmentSource::Land))
            {
                Ok(()) => waiting.push(candidate),
                Err(error) => report(target, Event::Stopped(error)),
            }
        }
    }
}

/// Lets the tasks start that waited for this one.
fn admit_followers(target: &Target, progress: &dyn Progress) {
    if let Err(error) = admission::admit(&target.records(), &mut Merges::default()) {
        progress.warn(&format!("cannot start the tasks that waited: {error:#}"));
    }
}
