//! Landing several missions, one after another or as a batch. One that cannot land stops no other.

use std::collections::HashMap;
use std::mem;

use anyhow::Result;

use super::candidate::{Candidate, Queue};
use super::locked_camp::LockedTask;
use super::look_ahead::LookAhead;
use super::restack::{self, Restacked};
use super::waiting_list::WaitingList;
use super::{FixableFailure, Landed, Options, batch, fix, fix_request, prerequisites, together};
use crate::context::Context;
use crate::git::FastForwarder;
use crate::progress::Progress;
use crate::store::TaskId;
use crate::task::lifecycle::admission::{self, Merges};
use crate::task::{AmendmentSource, Target, Task};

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
/// the rest are in. The soldiers work side by side, and no lock is held meanwhile. In the end the
/// children of those that have changed are moved along.
pub fn run(
    targets: &[Target],
    options: &Options,
    asks_for_fixes: bool,
    context: &Context,
    mut report: impl FnMut(&Target, Event),
) -> Vec<Restacked> {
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
    let mut run = Run {
        options: options.clone(),
        asks_for_fixes,
        context,
        report: &mut report,
        targets,
        asked: HashMap::new(),
        failures: Vec::new(),
        put_off: Vec::new(),
        landed: Vec::new(),
        restacked: Vec::new(),
    };
    let (mut waiting, mut forwarder) = (Vec::from_iter(&candidates), None);
    while !waiting.is_empty() {
        let size = if options.batch || options.together { usize::MAX } else { 1 };
        waiting.chunks(size).for_each(|some| run.land(some, &mut forwarder));
        let again = run.request_fixes();
        waiting.retain(|candidate| again.contains(&candidate.target.task.id));
    }

    let mut stacks: Vec<_> = targets.iter().filter(|it| it.task.is_in_stack()).collect();
    stacks.dedup_by_key(|target| &target.project.key);
    run.restacked.extend(stacks.into_iter().flat_map(|target| restack::around(target, context)));
    run.restacked
}

struct Run<'a> {
    options: Options,
    asks_for_fixes: bool,
    context: &'a Context<'a>,
    report: &'a mut dyn FnMut(&Target, Event),
    targets: &'a [Target],
    /// How often each soldier has been asked for a fix.
    asked: HashMap<TaskId, usize>,
    /// Those of this round that go to their soldiers.
    failures: Vec<(&'a Candidate<'a>, FixableFailure)>,
    /// The missions that wait for one of those.
    put_off: Vec<TaskId>,
    landed: Vec<TaskId>,
    restacked: Vec<Restacked>,
}

impl<'a> Run<'a> {
    fn land(&mut self, candidates: &[&'a Candidate<'a>], forwarder: &mut Option<FastForwarder>) {
        let (context, options, mut ready) =
            (self.context, self.options.clone(), candidates.to_vec());
        ready.retain(|Candidate { target, .. }| {
            if options.merge_pr {
                self.restacked.extend(restack::after_asking_forge(target, context));
            }
            let is_asked = self.asked.contains_key(&target.task.id);
            let fixed = if is_asked { fix::await_fix(target, context.progress) } else { Ok(()) };
            fixed.map_err(|error| (self.report)(target, Event::Stopped(error))).is_ok()
        });
        let is_missing = |Target { task, .. }: &&Target| {
            !self.landed.contains(&task.id) && ready.iter().all(|it| it.target.task.id != task.id)
        };
        let missing = self.targets.iter().find(is_missing);
        let settle = |candidate, outcome| self.settle(candidate, outcome);
        if !options.together {
            batch::land(ready, &options, forwarder, context, settle);
        } else if let Some(missing) = missing {
            for candidate in ready {
                (self.report)(
                    candidate.target,
                    Event::Stopped(together::held_up_by(&missing.task)),
                );
            }
        } else {
            together::land(&ready, &options, context, settle);
        }
    }

    fn settle(&mut self, candidate: &'a Candidate<'a>, outcome: Result<Landed>) {
        let target @ Target { task, .. } = candidate.target;
        let error = match outcome {
            Ok(landed) => {
                self.landed.push(task.id);
                admit_waiting(target, self.context.progress);
                if self.options.merge_pr {
                    // Before a strike, which ends the follower that may be running this.
                    self.restacked.extend(restack::around(target, self.context));
                }
                return (self.report)(target, Event::Landed(landed));
            }
            Err(error) => error,
        };
        let may_ask = self.asks_for_fixes
            && self.asked.get(&task.id).is_none_or(|&times| times < ROUNDS)
            && fix_request::is_possible(task);
        if let Some(failure) = error.downcast_ref::<FixableFailure>().filter(|_| may_ask) {
            (self.report)(target, Event::Fixing(failure));
            self.failures.push((candidate, failure.clone()));
        } else if self.waits_for_a_fix(task) {
            self.put_off.push(task.id);
        } else {
            (self.report)(target, Event::Stopped(error));
        }
    }

    fn waits_for_a_fix(&self, task: &Task) -> bool {
        let comes_again = |id| {
            self.put_off.contains(&id)
                || self.failures.iter().any(|(it, _)| it.target.task.id == id)
        };
        // The next round expects no commit, and its own work must not get in unseen that way.
        self.options.expect.is_empty()
            && if self.options.together {
                !self.failures.is_empty()
            } else {
                prerequisites::of(task).any(comes_again)
            }
    }

    /// Gives the missions of the next round.
    fn request_fixes(&mut self) -> Vec<TaskId> {
        // A fix changes the work, so `--expect` holds for the first try only.
        self.options.expect.clear();
        let mut again = mem::take(&mut self.put_off);
        for (candidate @ Candidate { target, .. }, failure) in mem::take(&mut self.failures) {
            let asked = LockedTask::take(target, self.context)
                .and_then(|locked| candidate.enter(locked, &self.options))
                .and_then(|mut it| fix::request_fix(&mut it.camp, &failure, AmendmentSource::Land));
            match asked {
                Ok(()) => {
                    *self.asked.entry(target.task.id).or_default() += 1;
                    again.push(target.task.id);
                }
                Err(error) => (self.report)(target, Event::Stopped(error)),
            }
        }
        again
    }
}

/// Lets the tasks start that waited for this one.
fn admit_waiting(target: &Target, progress: &dyn Progress) {
    if let Err(error) = admission::admit(&target.records(), &mut Merges::default()) {
        progress.warn(&format!("cannot start the tasks that waited: {error:#}"));
    }
}
