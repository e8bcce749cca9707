//! Shipping a mission: the checks, the review, the push, and the pull request.

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use super::push_target::{PullRequestOptions, PushTarget};
use super::review::Reviewer;
use super::{FixableFailure, checks, fix, pull_request_text};
use crate::context::Context;
use crate::git::CommitId;
use crate::project::Settings;
use crate::refusal::refusal;
use crate::store::Checkout;
use crate::task::work::commit_range::CommitRange;
use crate::task::{AmendmentSource, Status, Target, Transition};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub pull_request: PullRequestOptions,
    pub no_review: bool,
    /// How often the soldier may be asked to fix a fixable failure.
    pub rounds: u32,
}

#[derive(Debug, Serialize)]
pub struct Shipped {
    pub pr_url: String,
    /// Whether the pull request is new.
    pub created: bool,
    pub commit: CommitId,
    /// How many checks passed.
    pub checks: usize,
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
        let camp = LockedTask::take(target, context)?.enter()?;
        let range = shippable(&camp)?;
        Ok((camp, range))
    };
    let (mut camp, mut range) = enter()?;
    let (project, checkout) = (camp.project, Checkout::at(&camp.task.checkout));
    let push_target = PushTarget::find(&camp, range)?;
    let reviewer = (!options.no_review).then(|| Reviewer::choose(&camp)).transpose()?;
    let checks = Settings::load(&project.home, &checkout)?.checks;

    let mut rounds = 0;
    let findings = loop {
        camp.begin(|_| {})?;
        let verdict = checks::run(&camp, &checks, range.tip).and_then(|()| {
            reviewer.as_ref().map(|reviewer| reviewer.review(&camp, range)).transpose()
        });
        let verdict = camp.leave_after(verdict);
        camp.note_failure(&verdict)?;
        match verdict.as_ref().map_err(anyhow::Error::downcast_ref::<FixableFailure>) {
            Err(Some(failure)) if rounds < options.rounds && fix::is_possible(&camp.task) => {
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

    push_target.push(&mut camp, range.tip)?;
    let verdict = pull_request_text::verdict(range.tip, checks.len(), findings.as_deref());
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
        (landing.merged, landing.merge_commit) = (None, None);
        task.apply(Transition::Ship { url: pull.url.clone() })
    })?;
    Ok(Shipped {
        pr_url: pull.url,
        created,
        commit: range.tip,
        checks: checks.len(),
        findings,
        rounds,
    })
}

fn shippable(camp: &LockedCamp) -> Result<CommitRange> {
    ensure!(
        camp.task.status() != Status::Landed,
        refusal!("it has landed already").hint(format!("push {} itself", camp.task.camp_base))
    );
    camp.require_clean(Uncommitted::Refuse)?;
    let range = camp.range()?;
    camp.refuse_empty(range)?;
    camp.refuse_unshared_submodules(range)?;
    Ok(range)
}
