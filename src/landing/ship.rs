//! Shipping a mission: the tribunal, the push, and the pull request.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::{Map, json};

use super::github::{GitHub, Pull};
use super::hold::{Hold, Reserved, Uncommitted};
use super::pitch::{self, Scrubber};
use super::review::{Finding, Reviewer};
use super::{Setback, fix, pull};
use crate::git::{BranchName, CommitId, Remote};
use crate::progress::Progress;
use crate::project::Settings;
use crate::refusal::refusal;
use crate::store::Checkout;
use crate::task::diff::Diff;
use crate::task::excerpt::counted;
use crate::task::span::Span;
use crate::task::{AmendmentSource, Status, Target};

#[derive(Clone, Debug)]
pub struct Options {
    pub title: Option<String>,
    pub body: Option<String>,
    pub draft: bool,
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
        let span = hold.shippable()?;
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
        let verdict = hold.check(&checks, span.tip).and_then(|()| {
            reviewer.as_ref().map(|reviewer| reviewer.review(&hold, span)).transpose()
        });
        hold.leave()?;
        match verdict.as_ref().map_err(anyhow::Error::downcast_ref::<Setback>) {
            Err(Some(setback)) if rounds < options.rounds && fix::is_possible(&hold.task) => {
                mending(setback);
                hold.hand_over(setback, AmendmentSource::Ship)?;
            }
            _ => break verdict?,
        }
        drop(hold);
        fix::await_mend(target, progress)?;
        rounds += 1;
        (hold, span) = enter()?;
    };

    route.push(&mut hold, span.tip)?;
    let verdict = verdict(span.tip, checks.len(), findings.as_deref());
    let (pull, created) = route.propose(&hold, span, options, &verdict).with_context(|| {
        refusal!("its branch is pushed, but GitHub has not taken the pull request")
            .mend(format!("`{}` tries again", hold.task.command("ship")))
    })?;
    hold.log().note(&format!("shipped: {}", pull.url));
    hold.update(|task| {
        task.advance(Status::Shipped, Some(pull.url.clone()));
        task.pr_url = Some(pull.url.clone());
        task.internal.landing.merged = None;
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

impl Hold<'_> {
    fn shippable(&self) -> Result<Span> {
        ensure!(
            self.task.status() != Status::Landed,
            refusal!("it has landed already").mend(format!("push {} itself", self.task.camp_base))
        );
        self.settle_files(Uncommitted::Refuse)?;
        let span = self.span()?;
        self.refuse_empty(span)?;
        self.refuse_unshared_submodules(span)?;
        Ok(span)
    }
}

/// Where a mission goes. Finding it proves all that can be known before the tribunal.
struct Route {
    github: GitHub,
    remote: Remote,
    /// The base's name on GitHub.
    base: BranchName,
}

impl Route {
    fn find(hold: &Hold, span: Span) -> Result<Self> {
        let (repo, task) = (hold.repo(), &hold.task);
        hold.progress.step("Asking GitHub");
        let remote = repo.push_remote(&task.camp_base)?.with_context(|| {
            refusal!("the project has no remote to push to").mend(
                "add one with `git remote add origin URL`, or choose one as `remote.pushDefault`",
            )
        })?;
        let (github, base) = (GitHub::of(&task.checkout)?, repo.upstream_name(&task.camp_base));
        let home = pull::remote_of(repo, &github, task)?;
        let published = repo.remote_tip(&home, &base.reference())?.with_context(|| {
            refusal!("{} has no branch {base} for the pull request to go into", home.name)
                .mend(format!("push {} first", task.camp_base))
        })?;
        if repo.has_commit(published) && !repo.reaches(published, span.start)? {
            let more = counted(repo.commits_beyond(span.start, &[published])?.len(), "commit");
            let base = &task.camp_base;
            hold.progress.warn(&format!(
                "the pull request will also hold {more} of {base} that {} lacks, unreviewed",
                home.name
            ));
        }
        let route = Self { github, remote, base };
        route.lease(hold, span.tip)?;
        Ok(route)
    }

    /// Where the branch is on the remote, if replacing that with `tip` loses nobody's commit.
    fn lease(&self, hold: &Hold, tip: CommitId) -> Result<Option<CommitId>> {
        let (repo, task, remote) = (hold.repo(), &hold.task, &self.remote.name);
        let branch = &task.camp_branch;
        let Some(there) = repo.remote_tip(&self.remote, &branch.reference())? else {
            return Ok(None);
        };
        let is_ours = [task.last_pushed_sha, task.internal.landing.pushing].contains(&Some(there));
        if is_ours || (repo.has_commit(there) && repo.reaches(tip, there)?) {
            return Ok(Some(there));
        }
        bail!(
            refusal!("somebody else has pushed {} to {branch} on {remote}", there.short()).mend(format!(
                "take that in with `git pull --rebase {remote} {branch}` in its camp, and ship again"
            ))
        )
    }

    fn push(&self, hold: &mut Hold, tip: CommitId) -> Result<()> {
        hold.progress.step(&format!("Pushing {} to {}", hold.task.name, self.remote.name));
        let lease = self.lease(hold, tip)?;
        hold.update(|task| {
            // An earlier push that was cut off may have arrived.
            if lease.is_some() && lease == task.internal.landing.pushing {
                task.last_pushed_sha = lease;
            }
            task.internal.landing.pushing = Some(tip);
        })?;
        hold.repo().push(&self.remote, (&hold.task.camp_branch, tip), lease)?;
        hold.update(|task| task.last_pushed_sha = task.internal.landing.pushing.take())
    }

    /// Opens the pull request or updates the open one, and tells whether it is new.
    fn propose(
        &self,
        hold: &Hold,
        span: Span,
        options: &Options,
        verdict: &str,
    ) -> Result<(Pull, bool)> {
        hold.progress.step("Opening the pull request");
        let (project, task) = (hold.project, &hold.task);
        let user_home = dirs::home_dir().unwrap_or_default();
        let scrubber = Scrubber::new([
            (&*hold.camp.path, "."),
            (&task.checkout, "."),
            (&project.root, "."),
            (project.home.path(), "$VX_HOME"),
            (&user_home, "~"),
        ]);
        let commits = Diff::new(hold.repo(), span, None)?.commits(hold.repo())?;
        let slug = self.remote.slug();
        let head = format!("{}:{}", slug.split('/').next().unwrap_or(""), task.camp_branch);
        let open = self.github.open_pull(&head)?;

        // A title or a body that somebody has written stays, unless a flag replaces it.
        let is_ours = |pull: &Pull| pull.body.as_deref().is_some_and(pitch::is_ours);
        let title =
            options.title.clone().or_else(|| open.is_none().then(|| pitch::title(task, &commits)));
        let body = options.body.as_ref().map(|body| scrubber.scrub(body)).or_else(|| {
            let ours = || pitch::signed(&scrubber.scrub(&pitch::body(&commits, verdict)));
            open.as_ref().is_none_or(is_ours).then(ours)
        });
        let texts = [("title", title.map(|title| scrubber.scrub(&title))), ("body", body)];
        let mut fields: Map<_, _> = texts
            .into_iter()
            .filter_map(|(name, text)| Some((name.into(), text?.into())))
            .collect();
        match open {
            Some(pull) if fields.is_empty() => Ok((pull, false)),
            Some(pull) => Ok((self.github.edit(&pull, &fields.into())?, false)),
            None => {
                let more = [
                    ("head", json!(head)),
                    ("base", json!(self.base)),
                    ("draft", json!(options.draft)),
                ];
                fields.extend(more.map(|(name, value)| (name.into(), value)));
                Ok((self.github.create(&fields.into())?, true))
            }
        }
    }
}

/// What the tribunal found, for the pull request's readers.
fn verdict(tip: CommitId, checks: usize, findings: Option<&[Finding]>) -> String {
    let checks =
        if checks == 0 { "no check ran".into() } else { counted(checks, "check") + " passed" };
    let review =
        findings.map_or("there was no review", |_| "an agent's review found nothing blocking");
    let mut text = format!(
        "Made by an agent, and shipped with vexillum. At {}, {checks} and {review}.\n",
        tip.short()
    );
    for finding in findings.unwrap_or_default() {
        let _ = write!(text, "\n- {finding}");
    }
    text
}
