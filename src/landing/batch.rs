//! Landing missions together: each is rebased onto the one before, the last is checked, and the base
//! moves once. A mission by itself is a batch of one.
//!
//! That goes in rounds, and no lock is held between two. The first mission of a round is rebased onto
//! the base itself, so whatever keeps it out is its own fault. Any other that meets an obstacle waits
//! for a later round, since that may lie in a mission which is yet to be refused.

use std::mem;

use anyhow::{Error, Result};

use super::base::{Landed, LandingLock};
use super::bisect::{self, Bisection};
use super::candidate::{Candidate, struck_and_in};
use super::checks::Checks;
use super::locked_camp::LockedTask;
use super::member::{self, Member};
use super::mission::{Mission, Prepared};
use super::{Options, pull_request};
use crate::context::Context;
use crate::git::{FastForwarder, Moved};
use crate::progress::{self, Cancelled, Phase, Progress};
use crate::refusal::refusal;
use crate::task::activity::TaskProgress;

/// How often somebody else may move the base under one mission, before it gives up.
pub const MOST_ATTEMPTS: usize = 10;

/// Each member keeps a few files open, and macOS allows a process 256.
pub const MOST_MEMBERS: usize = 48;

/// Lands `waiting`, and tells `report` of each as soon as its round is over. `forwarder` is kept from
/// one landing to the next, which saves starting it.
pub fn land<'c>(
    mut waiting: Vec<&'c Candidate<'c>>,
    options: &Options,
    forwarder: &mut Option<FastForwarder>,
    context: &Context,
    mut report: impl FnMut(&'c Candidate<'c>, Result<Landed>),
) {
    let (mut most_members, mut attempts) = (MOST_MEMBERS, 0);
    while let Some(first) = waiting.first() {
        let mut round = Round {
            waiting: &waiting,
            options,
            context,
            checks: first.checks(options),
            members: Vec::new(),
            outcomes: Vec::new(),
        };
        match round.run(most_members, forwarder) {
            Ok(Ending::Done) => {}
            Ok(Ending::Unexplained) => most_members = 1,
            Ok(Ending::Overtaken) if attempts + 1 < MOST_ATTEMPTS => attempts += 1,
            Ok(Ending::Overtaken) => {
                let base = options.base_of(&first.target.task);
                let refusal =
                    refusal!("{base} moved under it {MOST_ATTEMPTS} times").hint("try again");
                round.outcomes.push((0, Err(refusal.into())));
            }
            Err(error) => round.outcomes.push((0, Err(error))),
        }
        let mut outcomes = round.outcomes;
        outcomes.sort_by_key(|(index, _)| *index);
        for (gone, (index, outcome)) in outcomes.into_iter().enumerate() {
            attempts = 0;
            report(waiting.remove(index - gone), outcome);
        }
    }
}

struct Round<'a> {
    waiting: &'a [&'a Candidate<'a>],
    options: &'a Options,
    context: &'a Context<'a>,
    checks: Option<Checks<'a>>,
    members: Vec<Member<'a>>,
    /// For each mission that needs no other round, its index in `waiting` and what came of it.
    outcomes: Vec<(usize, Result<Landed>)>,
}

enum Ending {
    /// Some mission has landed or been refused, here or in another command.
    Done,
    /// Somebody has moved the base, or pruned what the rebase wrote.
    Overtaken,
    /// There was an error that any of the members may have caused.
    Unexplained,
}

/// The base has moved to the last of the good members, if there are any.
struct Arrival {
    bisection: Bisection,
    moved: Option<Moved>,
}

impl<'a> Round<'a> {
    /// An error is that of the first mission.
    fn run(
        &mut self,
        most_members: usize,
        forwarder: &mut Option<FastForwarder>,
    ) -> Result<Ending> {
        let (target, options) = (self.waiting[0].target, self.options);
        if options.merge_pr {
            self.outcomes.push((0, pull_request::merge(target, options, self.context)));
            return Ok(Ending::Done);
        }
        let locked = LockedTask::take(target, self.context)?;
        if let Some(landed) = struck_and_in(locked.project, &locked.task, options)? {
            self.outcomes.push((0, Ok(landed)));
            return Ok(Ending::Done);
        }
        let (project, mut first) = (&target.project, self.waiting[0].enter(locked, options)?);
        // With no checks a round is short, and it is cheaper to wait for one than to rebase twice.
        let mut lock = if self.checks.is_none() {
            Some(LandingLock::take(project, &first.camp.progress)?)
        } else {
            LandingLock::undo_cut_off(project, &first.camp.progress)?;
            None
        };
        let forwarder = FastForwarder::reuse(forwarder, &project.root)?;

        let range = match first.prepare(None, &[]) {
            Ok(Prepared::Ready(range)) => range,
            Ok(Prepared::Pruned) => return first.leave(Ok(None)).map(|_| Ending::Overtaken),
            Ok(Prepared::AlreadyIn(range)) => {
                let landed = first.finish_already_in(range);
                self.settle(0, &mut first, landed.map(Some));
                return Ok(Ending::Done);
            }
            Err(error) => return first.leave(Err(error)).map(|_| Ending::Done),
        };
        self.members.push(Member { index: 0, mission: first, range });
        self.gather(most_members);

        Ok(match self.check_and_move(&mut lock, forwarder) {
            Ok(Some(arrival)) => self.finish(arrival),
            Ok(None) => self.start_over(),
            Err(error) => self.give_up(error),
        })
    }

    /// Adds each further mission that is free and fits.
    fn gather(&mut self, most_members: usize) {
        let (first, options) = (self.waiting[0], self.options);
        for (index, candidate) in self.waiting.iter().enumerate().skip(1) {
            if self.members.len() == most_members || !first.can_batch_with(candidate, options) {
                continue;
            }
            let locked = LockedTask::try_take(candidate.target, self.context).ok().flatten();
            let entered = locked.map(|it| candidate.enter(it, options));
            let Some(Ok(mut mission)) = entered else { continue };
            let ahead: Vec<_> = self.members.iter().map(|it| it.mission.camp.task.id).collect();
            match mission.prepare(self.members.last().map(|member| member.range.tip), &ahead) {
                Ok(Prepared::Ready(range)) => self.members.push(Member { index, mission, range }),
                other => {
                    let left = mission.camp.leave_after(other);
                    if left.is_err_and(|error| error.is::<Cancelled>()) {
                        self.outcomes.push((index, Err(Cancelled.into())));
                    }
                }
            }
        }
    }

    /// None, if the base has moved meanwhile.
    fn check_and_move(
        &mut self,
        lock: &mut Option<LandingLock>,
        forwarder: &mut FastForwarder,
    ) -> Result<Option<Arrival>> {
        let (progress, Member { mission, range, .. }) = (&self.progress(), &self.members[0]);
        let (project, base, from) = (mission.camp.project, mission.base.clone(), range.start);
        member::protect_from_prune(&self.members)?;
        let mut bisection = Bisection { good: self.members.len(), ..Bisection::default() };
        // Kept until the base has moved, so that the next in line does not check what is out of date.
        let mut _place = None;
        if let Some((checks, last)) = self.checks.zip(self.members.last()) {
            bisection.pass = checks.earlier_pass(&last.mission.camp, last.range.tip)?;
            if bisection.pass.is_none() {
                _place = Some(checks.await_place(&last.mission.camp, progress)?);
                if project.repo.tip(&base)? != Some(from) {
                    return Ok(None);
                }
                bisection = bisect::find_first_failure(&mut self.members, checks, progress)?;
            }
        }
        let good = &self.members[..bisection.good];
        if good.is_empty() {
            return Ok(Some(Arrival { bisection, moved: None }));
        }

        progress.enter(Phase::Landing);
        if lock.is_none() {
            *lock = Some(LandingLock::take(project, progress)?);
        }
        good.iter().try_for_each(Member::refuse_changed)?;
        progress::refuse_cancelled(progress)?;
        let moved = member::move_base(good, forwarder, progress)?;
        Ok(moved.map(|moved| Arrival { bisection, moved: Some(moved) }))
    }

    /// Shows as the activity of every member, and ends if any is stopped.
    fn progress(&self) -> TaskProgress<'a> {
        let [first, rest @ ..] = &self.members[..] else {
            unreachable!("a round has a first member")
        };
        rest.iter().fold(first.mission.camp.progress.clone(), |all, it| {
            all.with(&it.mission.camp.progress)
        })
    }

    fn finish(&mut self, Arrival { bisection, moved }: Arrival) -> Ending {
        let Bisection { good, pass, mut failure } = bisection;
        let whole = Landed {
            commit: self.members[..good].last().map(|member| member.range.tip),
            ..self.members[0].checked(self.checks, pass.as_ref())
        };
        let mut members = mem::take(&mut self.members);
        move_branches(members.get(1..good).unwrap_or_default());
        for (at, Member { index, mission, range }) in members.iter_mut().enumerate() {
            let result = &mut mission.camp.task.internal.checks.result;
            let outcome = if at < good {
                *result = pass.as_ref().map(|it| it.result.clone()).or(result.take());
                mission.finish(*range, &whole).map(Some)
            } else if let Some(verdict) = failure.take() {
                *result = Some(verdict.result);
                // Its soldier needs the camp as it was when it failed.
                mission
                    .camp
                    .adopt(*range)
                    .and_then(|()| verdict.failure.map_or(Ok(None), |it| Err(it.into())))
            } else {
                Ok(None)
            };
            self.settle(*index, mission, outcome);
        }
        members.truncate(1);
        if let Some(moved) = moved {
            members[0].run_hook(&moved);
        }
        Ending::Done
    }

    fn start_over(&mut self) -> Ending {
        let Mission { camp, base, .. } = &self.members[0].mission;
        camp.log().note(&format!("{base} has moved, so the landing starts over"));
        // Other landings come to an end, so those are no reason to give up.
        let is_progress = camp.repo().was_moved_by_landing(base)
            && camp.repo().tip(base).is_ok_and(|tip| tip != Some(self.members[0].range.start));
        for Member { index, mut mission, .. } in mem::take(&mut self.members) {
            self.settle(index, &mut mission, Ok(None));
        }
        if is_progress || !self.outcomes.is_empty() { Ending::Done } else { Ending::Overtaken }
    }

    /// A mission that is alone gets `error`. Of several, those that were stopped end, and the rest go again.
    fn give_up(&mut self, error: Error) -> Ending {
        let mut own_error = (self.members.len() == 1).then_some(error);
        for Member { index, mut mission, .. } in mem::take(&mut self.members) {
            let stopped = || mission.camp.progress.is_cancelled().then(|| Cancelled.into());
            let outcome = own_error.take().or_else(stopped).map_or(Ok(None), Err);
            self.settle(index, &mut mission, outcome);
        }
        if self.outcomes.is_empty() { Ending::Unexplained } else { Ending::Done }
    }

    fn settle(&mut self, index: usize, mission: &mut Mission, outcome: Result<Option<Landed>>) {
        self.outcomes.extend(mission.leave(outcome).transpose().map(|outcome| (index, outcome)));
    }
}

/// Moves the branches of the `later` members in one run of git. If that fails, each moves its own
/// afterwards, and reports its own error.
fn move_branches(later: &[Member]) {
    let moves =
        later.iter().filter_map(|Member { mission: Mission { camp, .. }, range, .. }| {
            Some((&camp.task.camp_branch, camp.tip_before_batch().ok()?, range.tip))
        });
    if let Some(first) = later.first() {
        let _ = first.mission.camp.repo().move_branches(&moves.collect::<Vec<_>>());
    }
}
