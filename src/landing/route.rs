//! Where a shipped mission goes: its branch to a remote, and its pull request to GitHub.

use anyhow::{Context, Result, bail};
use serde_json::{Map, json};

use super::github::{GitHub, Pull};
use super::hold::Hold;
use super::pitch::{self, Scrubber};
use super::pull;
use crate::git::{BranchName, CommitId, Remote};
use crate::refusal::refusal;
use crate::task::diff::Diff;
use crate::task::span::Span;
use crate::words::counted;

/// What the user has said of the pull request.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub title: Option<String>,
    pub body: Option<String>,
    pub draft: bool,
}

/// Finding it proves all that can be known before the tribunal.
pub struct Route {
    github: GitHub,
    remote: Remote,
    /// The base's name on GitHub.
    base: BranchName,
}

impl Route {
    pub fn find(hold: &Hold, span: Span) -> Result<Self> {
        let (repo, task) = (hold.repo(), &hold.task);
        hold.progress.step("Asking GitHub");
        let remote = repo.push_remote(&task.camp_base)?.with_context(|| {
            refusal!("the project has no remote to push to").mend(
                "add one with `git remote add origin URL`, or choose one as `remote.pushDefault`",
            )
        })?;
        let (github, base) = (GitHub::of(&task.checkout)?, repo.upstream_name(&task.camp_base)?);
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

    pub fn push(&self, hold: &mut Hold, tip: CommitId) -> Result<()> {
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
    pub fn propose(
        &self,
        hold: &Hold,
        span: Span,
        proposal: &Proposal,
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
            proposal.title.clone().or_else(|| open.is_none().then(|| pitch::title(task, &commits)));
        let body = proposal.body.as_ref().map(|body| scrubber.scrub(body)).or_else(|| {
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
                    ("draft", json!(proposal.draft)),
                ];
                fields.extend(more.map(|(name, value)| (name.into(), value)));
                Ok((self.github.create(&fields.into())?, true))
            }
        }
    }
}
