//! Landing several missions, one after another. One that cannot land stops no other.

use super::locked_camp::LockedTask;
use super::{FixableFailure, Landed, Options, fix, land};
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
    // All are read first, so that no mission changes the checks of the next by landing.
    let mut waiting = Vec::new();
    for target in targets {
        match land::checks_of(target, options) {
            Ok(checks) => waiting.push((target, checks)),
            Err(error) => report(target, Event::Stopped(error)),
        }
    }
    let mut forwarder = None;
    for round in 0..=ROUNDS {
        let mut failures = Vec::new();
        for (target, checks) in waiting.drain(..) {
            let fixed = if round == 0 { Ok(()) } else { fix::await_fix(target, context.progress) };
            match fixed.and_then(|()| land::land(target, options, &checks, &mut forwarder, context))
            {
                Ok(landed) => {
                    admit_followers(target, context.progress);
                    report(target, Event::Landed(landed));
                }
                Err(error) => match error.downcast_ref::<FixableFailure>() {
                    Some(failure)
                        if asks_for_fixes && round < ROUNDS && fix::is_possible(&target.task) =>
                    {
                        report(target, Event::Fixing(failure));
                        failures.push((target, checks, failure.clone()));
                    }
                    _ => report(target, Event::Stopped(error)),
                },
            }
        }
        for (target, checks, failure) in failures {
            let camp = LockedTask::take(target, context).and_then(LockedTask::enter);
            match camp
                .and_then(|mut camp| fix::request_fix(&mut camp, &failure, AmendmentSource::Land))
            {
                Ok(()) => waiting.push((target, checks)),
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
