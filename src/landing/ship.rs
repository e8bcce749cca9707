//! Shipping a mission: the checks, the review, the push, and the pull request.

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::checks::Checks;
use super::finding::Finding;
use super::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use super::push_target::{PullRequestOptions, PushTarget};
use super::review::Reviewer;
use super::{FixableFailure, fix, fix_request, pull_request, pull_request_text, refusals};
use crate::context::Context;
use crate::git::CommitId;
use crate::progress::{Phase, Progress};
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::{AmendmentSource, CheckResult, Status, Target, Transition};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub pull_request: PullRequestOptions,
    pub no_review: bool,
    /// Run the checks even on files that have passed them.
    pub recheck: bool,
    /// How often the soldier may be asked to fix a fixable failure.
    pub rounds: u32,
}

impl Options {
    /// The flags that ship a mission in the same way, once its soldier has fixed it.
    pub fn flags_to_fix(&self) -> Vec<String> {
        let flags = [
            ("--fix", true),
            ("--draft", self.pull_request.draft),
            ("--no-review", self.no_review),
        ];
        flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag.into()).collect()
    }
}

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
}

/// Ships the mission. `fixing` hears of each fixable failure that goes to its soldier.
pub fn ship(
    target: &Target,
    options: &Options,
    context: &Context,
    mut fixing: impl FnMut(&FixableFailure),
) -> Result<Shipped> {
    let enter = || -> Result<_> {
        let mut camp = LockedTask::take(target, context)?.enter(Phase::Landing)?;
        let range = camp.sign(shippable(&camp)?)?;
        Ok((camp, range))
    };
    pull_request::refresh(&target.project, &target.task, context.progress);
    let (mut camp, mut range) = enter()?;
    let push_target = PushTarget::find(&camp, range)?;
    let reviewer = (!options.no_review).then(|| Reviewer::choose(&camp)).transpose()?;
    let settings = camp.task.settings(&context.home)?;
    let checks = Checks::of(&settings, options.recheck);

    let mut rounds = 0;
    let findings = loop {
        camp.begin(|_| {})?;
        let verdict = push_target.leave_merged_behind(&mut camp, range).and_then(|moved| {
            range = moved;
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

    refuse_merged_meanwhile(&mut camp)?;
    push_target.push(&mut camp, range.tip)?;
    let result = camp.task.internal.checks.result.as_ref().filter(|_| checks.is_some());
    let (checks, flaky) =
        (checks.map_or(0, Checks::count), result.is_some_and(CheckResult::is_flaky));
    let verdict = pull_request_text::verdict(range.tip, checks, findings.as_deref());
    let (pull, created) = push_target
        .open_or_update(&camp, range, &options.pull_request, &verdict)
        .with_context(|| {
            refusal!("its branch is pushed, but GitHub has not taken the pull request")
                .hint(format!("`{}` tries again", camp.task.command("ship")))
        })?;
    camp.log().note(&format!("shipped: {}", pull.url));
    camp.update(|task| {
        task.pr_url = Some(pull.url.clone());
        let landing = &mut task.internal.landing;
        (landing.shipped, landing.merged, landing.merge_commit) = (Some(range.tip), None, None);
        task.apply(Transition::Ship { url: pull.url.clone() })
    })?;
    Ok(Shipped { pr_url: pull.url, created, commit: range.tip, checks, flaky, findings, rounds })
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

/// The checks and the review may have taken long, and have judged what is in the base by now.
fn refuse_merged_meanwhile(camp: &mut LockedCamp) -> Result<()> {
    let Some(url) = camp.task.open_pull_request().map(str::to_owned) else { return Ok(()) };
    pull_request::refresh(camp.project, &camp.task, &camp.progress);
    camp.update(|task| {
        ensure!(
            task.open_pull_request().is_some(),
            refusal!("{url} was merged meanwhile")
                .hint(format!("`{}` opens another for what is new", task.command("ship")))
        );
        Ok(())
    })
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
