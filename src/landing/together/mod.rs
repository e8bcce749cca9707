//! `land --together`: no base moves until every mission has passed.
//!
//! All are rebased first, so that the checks of one see the camp of another as it is to land. Bases in two
//! repositories cannot move in one step, so a journal is written before the first does.

pub mod journal;

use anyhow::{Context as _, Error, Result, ensure};

use self::journal::{Entry, Journal};
use super::Options;
use super::base::{Landed, LandingLock};
use super::batch::{MOST_ATTEMPTS, MOST_MEMBERS};
use super::candidate::{Candidate, struck_and_in};
use super::locked_camp::LockedTask;
use super::member::{self, Member};
use super::mission::{Mission, Prepared};
use crate::context::Context;
use crate::git::{FastForwarder, Moved};
use crate::progress::{self, Phase, Progress};
use crate::refusal::refusal;
use crate::task::Task;

/// The missions of one base.
struct Batch<'a> {
    members: Vec<Member<'a>>,
    /// What the checks have made of them.
    checked: Option<Landed>,
}

/// The index of the mission that keeps all out, and why.
type Blame = (usize, Error);

struct Attempt<'a> {
    candidates: &'a [&'a Candidate<'a>],
    options: &'a Options,
    context: &'a Context<'a>,
    batches: Vec<Batch<'a>>,
    /// Those that are entered, and in no batch.
    others: Vec<(usize, Mission<'a>)>,
    outcomes: Vec<Option<Result<Landed>>>,
}

/// Why a mission stays out for the sake of `culprit`.
pub fn held_up_by(culprit: &Task) -> Error {
    refusal!("it lands only together with {}", culprit.name).into()
}

/// Tells `report` of each mission, and first of one that has kept the others out.
pub fn land<'c>(
    candidates: &[&'c Candidate<'c>],
    options: &Options,
    context: &Context,
    mut report: impl FnMut(&'c Candidate<'c>, Result<Landed>),
) {
    for attempts in 1.. {
        let outcomes = candidates.iter().map(|_| None).collect();
        let (batches, others) = (Vec::new(), Vec::new());
        let mut attempt = Attempt { candidates, options, context, batches, others, outcomes };
        let blame = match attempt.run() {
            Ok(false) if attempts == MOST_ATTEMPTS => {
                Some((0, refusal!("a base moved {attempts} times").hint("try again").into()))
            }
            Ok(false) => {
                attempt.leave(None);
                continue;
            }
            outcome => outcome.err(),
        };
        let culprit = blame.as_ref().map(|&(index, _)| index);
        let mut outcomes: Vec<_> = attempt.leave(blame).into_iter().enumerate().collect();
        outcomes.sort_by_key(|&(index, _)| Some(index) != culprit);
        for (index, outcome) in outcomes {
            let held_up = || Err(held_up_by(&candidates[culprit.unwrap_or(index)].target.task));
            report(candidates[index], outcome.unwrap_or_else(held_up));
        }
        return;
    }
}

/// The checks of `above` run on the files of both.
fn refuse_wider_rights(below: &Task, above: &Task) -> Result<()> {
    let leaves_sandbox = below.is_sandboxed() && !above.is_sandboxed();
    let runs_here_as_user = below.is_isolated() && !above.is_isolated();
    ensure!(
        !leaves_sandbox && !runs_here_as_user,
        refusal!("its checks would run the work of {} with more rights than that had", below.name)
            .hint(format!("name it before {}, or land them one by one", below.name))
    );
    Ok(())
}

impl<'a> Attempt<'a> {
    /// Tells whether all have landed. If not, a base has moved meanwhile.
    fn run(&mut self) -> Result<bool, Blame> {
        for (index, locked) in self.lock_all()? {
            if !self.prepare(index, locked).map_err(|error| (index, error))? {
                return Ok(false);
            }
        }
        self.check()?;
        let _locks = self.lock_projects()?;
        for Batch { members, .. } in &self.batches {
            let Member { mission: Mission { camp, base, .. }, range, index } = &members[0];
            if camp.repo().tip(base).map_err(|error| (*index, error))? != Some(range.start) {
                return Ok(false);
            }
            for member @ Member { mission, index, .. } in members {
                progress::refuse_cancelled(&mission.camp.progress)
                    .map_err(Error::from)
                    .and_then(|()| member.refuse_changed())
                    .and_then(|()| mission.refuse_overwriting(member.range, range.start))
                    .map_err(|error| (*index, error))?;
            }
        }
        self.move_bases()
    }

    /// They are taken in the order of their ids, so that two such commands never wait for each other.
    fn lock_all(&self) -> Result<Vec<(usize, LockedTask<'a>)>, Blame> {
        let mut order: Vec<_> = self.candidates.iter().enumerate().collect();
        order.sort_by_key(|(_, candidate)| candidate.target.task.id);
        let take = |(index, candidate): (usize, &&'a Candidate<'a>)| {
            let locked = LockedTask::take(candidate.target, self.context);
            locked.map(|locked| (index, locked)).map_err(|error| (index, error))
        };
        let mut locked = order.into_iter().map(take).collect::<Result<Vec<_>, _>>()?;
        locked.sort_by_key(|&(index, _)| index);
        Ok(locked)
    }

    /// Rebases the mission onto its batch. False, if a prune has undone that.
    fn prepare(&mut self, index: usize, locked: LockedTask<'a>) -> Result<bool> {
        ensure!(
            index < MOST_MEMBERS,
            refusal!("at most {MOST_MEMBERS} missions land together").hint("name fewer")
        );
        let project = locked.project;
        if let Some(landed) = struck_and_in(project, &locked.task, self.options)? {
            self.outcomes[index] = Some(Ok(landed));
            return Ok(true);
        }
        LandingLock::undo_cut_off(project, self.context.progress)?;
        let mut mission = self.candidates[index].enter(locked, self.options)?;
        let batch = self.batches.iter_mut().find(|batch| {
            let other = &batch.members[0].mission;
            (&other.camp.project.key, &other.base) == (&project.key, &mission.base)
        });
        let below = batch.as_ref().map(|batch| batch.members.as_slice()).unwrap_or_default();
        let under = below.last().map(|it| it.range.tip);
        if self.candidates[index].checks(self.options).is_some() {
            for member in below {
                refuse_wider_rights(&member.mission.camp.task, &mission.camp.task)?;
            }
        }
        let ahead: Vec<_> = self.candidates[..index].iter().map(|it| it.target.task.id).collect();
        match (mission.prepare(under, &ahead), batch) {
            (Ok(Prepared::Ready(range)), Some(batch)) => {
                batch.members.push(Member { index, mission, range })
            }
            (Ok(Prepared::Ready(range)), None) => {
                let members = vec![Member { index, mission, range }];
                self.batches.push(Batch { members, checked: None });
            }
            (prepared, _) => {
                let mission = &mut self.others.push_mut((index, mission)).1;
                match prepared? {
                    Prepared::AlreadyIn(range) => {
                        let is_in_base = under.is_none()
                            || project.repo.branch_reaches(&mission.base, range.tip)?;
                        ensure!(
                            is_in_base,
                            refusal!("it adds nothing to the missions before it")
                                .hint("leave it out")
                        );
                        self.outcomes[index] = Some(Ok(mission.finish_already_in(range)?));
                    }
                    _ => return Ok(false),
                }
            }
        }
        Ok(true)
    }

    /// Each mission's checks run once for all that follow it with the same ones.
    fn check(&mut self) -> Result<(), Blame> {
        let (candidates, options) = (self.candidates, self.options);
        for Batch { members, checked } in &mut self.batches {
            member::protect_from_prune(members).map_err(|error| (members[0].index, error))?;
            let are_alike = |one: &Member, next: &Member| {
                candidates[one.index].can_batch_with(candidates[next.index], options)
            };
            for alike in members.chunk_by_mut(are_alike) {
                let (last, earlier) = alike.split_last_mut().expect("no chunk is empty");
                let (index, checks) = (last.index, candidates[last.index].checks(options));
                let verdict = checks.map(|checks| checks.judge(&mut last.mission.camp, last.range));
                let mut verdict = verdict.transpose().map_err(|error| (index, error))?;
                if let Some(failure) = verdict.as_mut().and_then(|it| it.failure.take()) {
                    return Err((index, failure.into()));
                }
                // So that a landing which finishes this one knows of the pass.
                last.mission.camp.update(|_| Ok(())).map_err(|error| (index, error))?;
                last.mission.camp.progress.enter(Phase::Landing);
                *checked = Some(last.checked(checks, verdict.as_ref()));
                let Some(verdict) = verdict else { continue };
                for member in earlier {
                    member.mission.camp.task.internal.checks.result = Some(verdict.result.clone());
                }
            }
        }
        Ok(())
    }

    /// In the order of their keys, as with the tasks.
    fn lock_projects(&self) -> Result<Vec<LandingLock>, Blame> {
        let mut firsts: Vec<_> = self.batches.iter().map(|batch| &batch.members[0]).collect();
        firsts.sort_by_key(|first| &first.mission.camp.project.key);
        firsts.dedup_by_key(|first| &first.mission.camp.project.key);
        let take = |Member { mission: Mission { camp, .. }, index, .. }: &Member| {
            LandingLock::take(camp.project, &camp.progress).map_err(|error| (*index, error))
        };
        firsts.into_iter().map(take).collect()
    }

    fn move_bases(&mut self) -> Result<bool, Blame> {
        let Some(first) = self.batches.first().map(|batch| batch.members[0].index) else {
            return Ok(true);
        };
        let held = self.journal().begin(&self.context.home).map_err(|error| (first, error))?;
        // The records and the hooks come afterwards, so that the bases move as closely together as can be.
        let (mut done, mut blame) = (Vec::new(), None);
        for batch in &self.batches {
            match batch.move_base() {
                Ok(moved) => done.push(moved),
                Err(error) if done.is_empty() => return Err((first, error)),
                Err(error) => {
                    let half = "the others have landed, and the next `vx land` tries it again";
                    blame = Some((batch.members[0].index, error.context(half)));
                    break;
                }
            }
        }
        for (batch, moved) in self.batches.iter_mut().zip(&done) {
            batch.finish(moved, &mut self.outcomes);
        }
        if let Some(blame) = blame {
            return Err(blame);
        }
        held.end().unwrap_or_else(|error| self.context.progress.warn_of(&error));
        Ok(true)
    }

    fn journal(&self) -> Journal {
        let entry = |Member { mission: Mission { camp, base, .. }, range, .. }: &Member| Entry {
            project: camp.project.key.clone(),
            task: camp.task.id,
            base: base.clone(),
            tips: [camp.task.internal.landing.rewritten.unwrap_or(range.tip), range.tip],
        };
        let missions = self.batches.iter().flat_map(|batch| &batch.members).map(entry).collect();
        let &Options { squash, no_checks, ref onto, .. } = self.options;
        Journal { missions, squash, no_checks, onto: onto.clone() }
    }

    /// Leaves every camp in order, and gives each mission's outcome. One that was only held up has none.
    fn leave(mut self, blame: Option<Blame>) -> Vec<Option<Result<Landed>>> {
        if let Some((index, error)) = blame {
            self.outcomes[index] = Some(Err(error));
        }
        let members = self.batches.into_iter().flat_map(|batch| batch.members);
        for (index, mut mission) in members.map(|it| (it.index, it.mission)).chain(self.others) {
            let outcome = &mut self.outcomes[index];
            *outcome = mission.leave(outcome.take().transpose()).transpose();
        }
        self.outcomes
    }
}

impl Batch<'_> {
    fn move_base(&self) -> Result<Moved> {
        let Mission { camp, base, .. } = &self.members[0].mission;
        let mut forwarder = FastForwarder::start(&camp.project.root)?;
        let moved = member::move_base(&self.members, &mut forwarder, &camp.progress)?;
        moved.with_context(|| format!("{base} has just moved"))
    }

    fn finish(&mut self, moved: &Moved, outcomes: &mut [Option<Result<Landed>>]) {
        let commit = self.members.last().map(|member| member.range.tip);
        let checked = self.checked.take().unwrap_or_else(|| self.members[0].checked(None, None));
        let whole = Landed { commit, ..checked };
        for Member { index, mission, range } in &mut self.members {
            outcomes[*index] = Some(mission.finish(*range, &whole));
        }
        self.members[0].run_hook(moved);
    }
}
