//! Shipping a mission: the tribunal, the push, and the pull request.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::hold::{Hold, Reserved, Uncommitted};
use super::review::{Finding, Reviewer};
use super::route::{Proposal, Route};
use super::{Setback, checks, fix, pitch};
use crate::git::CommitId;
use crate::progress::Progress;
use crate::project::Settings;
use crate::refusal::refusal;
use crate::store::Checkout;
use crate::task::span::Span;
use crate::task::{AmendmentSource, Status, Target};

#[derive(Clone, Debug)]
pub struct Options {
    pub proposal: Proposal,
    pub no_review: bool,
    /// How often the soldier may be asked to mend a setback.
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
    /// How often the soldier was asked to mend something.
    pub rounds: u32,
}

/// Ships the mission. `mending` hears of each setback that goes to its soldier.
pub fn ship(
    target: &Target,
    options: &Options,
    progress: &dyn Progress,
    mending: impl Fn(&Setback),
) -> Result<Shipped> {
    let enter = || -> Result<_> {
        let hold = Reserved::take(target, progress)?.enter()?;
        let span = shippable(&hold)?;
        Ok((hold, span))
    };
    let (mut hold, mut span) = enter()?;
    let (project, checkout) = (hold.project, Checkout::at(&hold.task.checkout));
    let route = Route::find(&hold, span)?;
    let reviewer =
        (!options.no_review).then(|| Reviewer::choose(project, &hold.task)).transpose()?;
    let checks = Settings::load(&project.home, &checkout)?.checks;

    let mut rounds = 0;
    let findings = loop {
        hold.begin(|_| {})?;
        let verdict = checks::run(&hold, &checks, span.tip).and_then(|()| {
            reviewer.as_ref().map(|reviewer| reviewer.review(&hold, span)).transpose()
        });
        let verdict = hold.leave_after(verdict);
        hold.note_setback(&verdict)?;
        match verdict.as_ref().map_err(anyhow::Error::downcast_ref::<Setback>) {
            Err(Some(setback)) if rounds < options.rounds && fix::is_possible(&hold.task) => {
                mending(setback);
                fix::hand_over(&mut hold, setback, AmendmentSource::Ship)?;
            }
            _ => break verdict?,
        }
        drop(hold);
        fix::await_mend(target, progress)?;
        rounds += 1;
        (hold, span) = enter()?;
    };

    route.push(&mut hold, span.tip)?;
    let verdict = pitch::verdict(span.tip, checks.len(), findings.as_deref());
    let (pull, created) =
        route.propose(&hold, span, &options.proposal, &verdict).with_context(|| {
            refusal!("its branch is pushed, but GitHub has not taken the pull request")
                .mend(format!("`{}` tries again", hold.task.command("ship")))
        })?;
    hold.log().note(&format!("shipped: {}", pull.url));
    hold.update(|task| {
        task.advance(Status::Shipped, Some(pull.url.clone()));
        task.pr_url = Some(pull.url.clone());
        let landing = &mut task.internal.landing;
        (landing.merged, landing.merge_commit) = (None, None);
    })?;
    Ok(Shipped {
        pr_url: pull.url,
        created,
        commit: span.tip,
        checks: checks.len(),
        findings,
        rounds,
    })
}

fn shippable(hold: &Hold) -> Result<Span> {
    ensure!(
        hold.task.status() != Status::Landed,
        refusal!("it has landed already").mend(format!("push {} itself", hold.task.camp_base))
    );
    hold.settle_files(Uncommitted::Refuse)?;
    let span = hold.span()?;
    hold.refuse_empty(span)?;
    hold.refuse_unshared_submodules(span)?;
    Ok(span)
}
