//! Shipping a mission: the checks, the review, the push, and the pull request.

mod options;
mod publish;
mod review;
mod template;
mod text;

use std::borrow::Cow;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;

pub use options::{Options, PullRequestOptions};

use self::review::Reviewer;
use super::checks::Checks;
use super::finding::Finding;
use super::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use super::push_target::PushTarget;
use super::restack::{self, Restacked};
use super::{FixableFailure, fix, fix_request, pull_request, refusals};
use crate::context::Context;
use crate::forge::{self, Ci, PullRequest};
use crate::git::CommitId;
use crate::progress::{Phase, Progress};
use crate::refusal::refusal;
use crate::task::supervision::follower::FollowerLock;
use crate::task::work::commit_range::CommitRange;
use crate::task::{
    AmendmentSource, CheckResult, Following, NewsKind, PullRequestNotes, Records, Status, Target,
    Transition,
};

#[derive(Debug, Serialize)]
pub struct Shipped {
    pub pr_url: String,
    /// Whether the pull request is new.
    pub created: bool,
    pub commit: CommitId,
    /// How many checks passed.
    pub checks: usize,
    /// Whether one of them passed only on a retry.
    pub flaky: bool,
    /// What the reviewer had to say, if there was one. None of it blocks.
    pub findings: Option<Vec<Finding>>,
    /// How often the soldier was asked to fix something.
    pub rounds: u32,
    /// How its pull request is followed, if it is.
    #[serde(skip)]
    pub following: Option<Following>,
    /// Whether all was shipped already, so that only the following has begun.
    #[serde(skip)]
    pub was_up_to_date: bool,
}

impl Shipped {
    fn new(pull: &PullRequest, commit: CommitId, following: Option<Following>) -> Self {
        Self {
            pr_url: pull.url.clone(),
            created: false,
            commit,
            checks: 0,
            flaky: false,
            findings: None,
            rounds: 0,
            following,
            was_up_to_date: false,
        }
    }
}

/// Ships the mission, with its stack brought in line before and after. `fixing` hears of each fixable
/// failure that goes to its soldier.
pub fn ship(
    target: &Target,
    options: &Options,
    context: &Context,
    fixing: impl FnMut(&FixableFailure),
) -> (Result<Shipped>, Vec<Restacked>) {
    let mut restacked = restack::after_asking_forge(target, context);
    let is_asked = restacked.iter().any(|it| it.id == target.task.id && it.fixing);
    let shipped = (|| {
        if is_asked && options.rounds > 0 {
            fix::await_fix(target, context.progress)?;
            restacked.extend(restack::around(target, context));
        }
        ship_with_fixes(&target.reread()?, options, context, fixing)
    })();
    restacked.extend(restack::around(target, context));
    (shipped, restacked)
}

fn ship_with_fixes(
    target: &Target,
    options: &Options,
    context: &Context,
    mut fixing: impl FnMut(&FixableFailure),
) -> Result<Shipped> {
    let enter = || -> Result<_> {
        let camp = LockedTask::take(target, context)?.enter(Phase::Landing)?;
        let range = shippable(&camp)?;
        Ok((camp, range))
    };
    let last = match pull_request::look(&target.project, &target.task, context) {
        // Its repository was deleted, and the project has another now.
        Err(error) if forge::has_status(&error, 404) && !target.task.is_followed() => None,
        last => last?,
    };
    let (mut camp, mut range) = enter()?;
    let mut push_target = PushTarget::find(&camp, last)?;
    if let Some(name) = &options.branch {
        push_target.rename(name)?;
    }
    if let Some(pull) = push_target.open.as_ref().filter(|_| only_follows(&camp, range, options)) {
        let following = record(&mut camp, &push_target, pull, None, options)?;
        return Ok(Shipped { was_up_to_date: true, ..Shipped::new(pull, range.tip, following) });
    }
    push_target.check_base(&camp, range)?;
    let reviewer = (!options.no_review).then(|| Reviewer::choose(&camp)).transpose()?;
    let settings = camp.task.settings(&context.home)?;
    let checks = Checks::of(&settings, options.recheck);

    let mut rounds = 0;
    let findings = loop {
        let verdict = prepare(&mut camp, &push_target, range, options).and_then(|prepared| {
            range = prepared;
            judge(&mut camp, range, checks, reviewer.as_ref())
        });
        let verdict = camp.leave_after(verdict);
        camp.note_failure(&verdict, "ship", options.flags_to_fix())?;
        match verdict.as_ref().map_err(anyhow::Error::downcast_ref::<FixableFailure>) {
            Err(Some(failure))
                if rounds < options.rounds && fix_request::is_possible(&camp.task) =>
            {
                fixing(failure);
                fix::request_fix(&mut camp, failure, AmendmentSource::Ship)?;
            }
            _ => break verdict?,
        }
        drop(camp);
        fix::await_fix(target, context.progress)?;
        rounds += 1;
        (camp, range) = enter()?;
    };

    let shipped = push_and_publish(&mut camp, &mut push_target, range, checks, findings, options)?;
    Ok(Shipped { rounds, ..shipped })
}

/// For a `range` that has passed the `checks` and the review, which has left these `findings`.
fn push_and_publish(
    camp: &mut LockedCamp,
    push_target: &mut PushTarget,
    range: CommitRange,
    checks: Option<Checks>,
    findings: Option<Vec<Finding>>,
    options: &Options,
) -> Result<Shipped> {
    refuse_ended_meanwhile(camp, push_target)?;
    push_target.refuse_misplaced(&camp.task, range)?;
    push_target.push(camp, range.tip)?;
    push_target.retarget(camp)?;
    let result = camp.task.internal.checks.result.as_ref().filter(|_| checks.is_some());
    let (checks, flaky) =
        (checks.map_or(0, Checks::count), result.is_some_and(CheckResult::is_flaky));
    let verdict = text::verdict(range.tip, checks, findings.as_deref());
    let published =
        publish::open_or_update(camp, push_target, range, &options.pull_request, &verdict);
    let (pull, created) = published.with_context(|| {
        let kind = push_target.forge.address().site.kind;
        refusal!("its branch is pushed, but {kind} has not taken the pull request")
            .hint(format!("`{}` tries again", camp.task.command("ship")))
    })?;
    camp.log().note(&format!("shipped: {}", pull.url));
    let following = record(camp, push_target, &pull, Some(range.tip), options)?;
    Ok(Shipped { created, checks, flaky, findings, ..Shipped::new(&pull, range.tip, following) })
}

/// Whether all that is asked for has been done to this commit, but for the following.
fn only_follows(camp: &LockedCamp, range: CommitRange, options: &Options) -> bool {
    let task = &camp.task;
    options.follow
        && !options.recheck
        && options.pull_request == PullRequestOptions::default()
        && task.status() == Status::Shipped
        && !task.has_outdated_pull_request_base()
        && [task.last_pushed_sha, task.internal.landing.shipped] == [Some(range.tip); 2]
        && task.pull_request().is_some_and(|notes| notes.is_reviewed || options.no_review)
        && task.pull_request_need() != Some(NewsKind::BranchDeleted)
}

/// Makes the branch what is to be pushed, and [begins](LockedCamp::begin) the work in the camp.
fn prepare(
    camp: &mut LockedCamp,
    push_target: &PushTarget,
    mut range: CommitRange,
    options: &Options,
) -> Result<CommitRange> {
    // Signing makes commits anew, which those of others must not be.
    let others = push_target.others_tip(&camp.task);
    if others.map_or(Ok(true), |others| camp.repo().reaches(range.start, others))? {
        range = camp.sign(range)?;
    }
    camp.begin(|_| {})?;
    if options.follow || camp.task.is_followed() {
        push_target.take_in(camp)?;
        range = camp.range()?;
    }
    range = push_target.leave_merged_behind(camp, range)?;
    push_target.lease(camp, range.tip).map(|_| range)
}

/// Makes the task `shipped`, with the commit that was `pushed` if one was, and starts its follower.
fn record(
    camp: &mut LockedCamp,
    push_target: &PushTarget,
    pull: &PullRequest,
    pushed: Option<CommitId>,
    options: &Options,
) -> Result<Option<Following>> {
    if pushed.is_none() && !options.merge && camp.task.is_in_merge_queue() {
        camp.warn("it stays in the merge queue, and is merged unless you take it out there");
    }
    let (records, context, mut lock) = (Records::of(camp.project), camp.context, None);
    camp.update(|task| {
        let known = task.pull_request().filter(|_| push_target.open.is_some()).map(Cow::into_owned);
        let mut notes =
            known.unwrap_or_else(|| PullRequestNotes::new(&push_target.forge.address().site, pull));
        notes.url.clone_from(&pull.url);
        if let Some(tip) = pushed {
            notes.ship(tip, task.internal.landing.shipped != pushed);
            notes.is_reviewed = !options.no_review;
            let landing = &mut task.internal.landing;
            (landing.shipped, landing.merged, landing.merge_commit) = (pushed, None, None);
        }
        if options.follow {
            let &Options { rounds: max_rounds, merge, no_review, .. } = options;
            let has_had_ci = notes.seen.ci.is_some_and(|ci| ci != Ci::None);
            notes.following = Some(Following {
                max_rounds,
                merge,
                no_review,
                has_had_ci,
                ..Following::default()
            });
        }
        task.set_pull_request(notes);
        task.apply(Transition::Ship { url: pull.url.clone() })?;
        if options.follow {
            task.commander = context.commander().or(task.commander);
            lock = Some(FollowerLock::take(&records, task)?);
        }
        Ok(())
    })?;
    if let Some(lock) = lock {
        lock.start(&records, &camp.task, context)?;
    }
    Ok(camp.task.following().cloned())
}

/// Runs the checks and then the review, and gives the findings of that.
fn judge(
    camp: &mut LockedCamp,
    range: CommitRange,
    checks: Option<Checks>,
    reviewer: Option<&Reviewer>,
) -> Result<Option<Vec<Finding>>> {
    let verdict = checks.map(|checks| checks.judge(camp, range)).transpose()?;
    if let Some(failure) = verdict.and_then(|verdict| verdict.failure) {
        bail!(failure);
    }
    camp.progress.enter(Phase::Landing);
    reviewer.map(|reviewer| reviewer.review(camp, range)).transpose()
}

/// The checks and the review may have taken long, and somebody may have edited its texts meanwhile.
fn refuse_ended_meanwhile(camp: &LockedCamp, push_target: &mut PushTarget) -> Result<()> {
    let Some(pull) = &mut push_target.open else { return Ok(()) };
    *pull = push_target.forge.pull(pull.number)?;
    pull_request::note(camp.project, &camp.task, &*push_target.forge, pull)?;
    ensure!(
        pull.is_open(),
        refusal!("{} was {} meanwhile", pull.url, pull.state)
            .hint(format!("`{}` opens another for what is new", camp.task.command("ship")))
    );
    Ok(())
}

fn shippable(camp: &LockedCamp) -> Result<CommitRange> {
    ensure!(
        camp.task.status() != Status::Landed,
        refusal!("it has landed already").hint(format!("push {} itself", camp.task.camp_base))
    );
    camp.require_clean(Uncommitted::Refuse)?;
    let range = camp.range()?;
    refusals::refuse_empty(&camp.task, range)?;
    if let Some(merged) = camp.task.internal.landing.merged {
        ensure!(
            !pull_request::covers(camp.repo(), &camp.task, merged, range.tip)?,
            refusal!("its pull request is merged, and it has nothing new").hint(format!(
                "`{}` brings {} up to that",
                camp.task.command("land --merge-pr"),
                camp.task.camp_base
            ))
        );
    }
    camp.refuse_unshared_submodules(range)?;
    Ok(range)
}
