//! Where a shipped mission goes: its branch to a remote, and its pull request to GitHub.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, json};

use super::forks;
use super::github::{GitHub, PullRequest};
use super::locked_camp::LockedCamp;
use super::pull_request_text::{self, Scrubber};
use crate::git::{BranchName, CommitId, Remote};
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::task::LandingNotes;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::diff::Diff;
use crate::words::{counted, listed, names};

/// What the user has said of the pull request.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PullRequestOptions {
    pub title: Option<String>,
    pub body: Option<String>,
    pub draft: bool,
}

/// Finding it proves all that can be known before the checks and the review.
pub struct PushTarget {
    github: GitHub,
    remote: Remote,
    /// Of the repository that `remote` leads to.
    owner: String,
    /// The remote of the repository that takes the pull request.
    home: Remote,
    /// The base's name on GitHub.
    base: BranchName,
}

impl PushTarget {
    pub fn find(camp: &LockedCamp, range: CommitRange) -> Result<Self> {
        let (repo, task) = (camp.repo(), &camp.task);
        camp.progress.step("Asking GitHub");
        let remote = repo.push_remote(&task.camp_base)?.with_context(|| {
            refusal!("the project has no remote to push to").hint(
                "add one with `git remote add origin URL`, or choose one as `remote.pushDefault`",
            )
        })?;
        let github = forks::destination(repo, task, &camp.progress)?;
        let (remote, owner) = forks::source(repo, &github, remote)?;
        let (home, base) =
            (forks::remote_of(repo, &github, task)?, repo.upstream_name(&task.camp_base)?);
        let published = repo.remote_tip(&home, &base.reference())?.with_context(|| {
            refusal!("{} has no branch {base} for the pull request to go into", home.name)
                .hint(format!("push {} first", task.camp_base))
        })?;
        let merged = task.internal.landing.merged;
        if !merged.map_or(Ok(false), |merged| repo.reaches(merged, range.start))?
            && repo.has_commit(published)
            && !repo.reaches(published, range.start)?
        {
            let more = counted(repo.commits_beyond(range.start, &[published])?.len(), "commit");
            let base = &task.camp_base;
            camp.progress.warn(&format!(
                "the pull request will also hold {more} of {base} that {} lacks, unreviewed",
                home.name
            ));
        }
        let push_target = Self { github, remote, owner, home, base };
        push_target.lease(camp, range.tip)?;
        Ok(push_target)
    }

    /// After a squash or a rebase on GitHub, the base has the earlier work but not its commits. This moves
    /// the new commits onto the base, so that the next pull request holds only those.
    pub fn leave_merged_behind(
        &self,
        camp: &mut LockedCamp,
        range: CommitRange,
    ) -> Result<CommitRange> {
        let (repo, base) = (camp.repo(), &self.base);
        let Some(merged) = camp.task.internal.landing.merged else { return Ok(range) };
        let onto = repo
            .fetch(&self.home, &base.reference())?
            .with_context(|| format!("{base} is gone"))?;
        let is_apart = |shipped| -> Result<bool> {
            Ok(!repo.reaches(merged, shipped)? && !repo.reaches(shipped, merged)?)
        };
        let old_end = match camp.task.internal.landing.shipped {
            // Somebody has rebased it before the merge. git then finds the old commits empty.
            Some(shipped)
                if repo.has_commit(shipped)
                    && is_apart(shipped)?
                    && repo.reaches(range.tip, shipped)? =>
            {
                shipped
            }
            _ => range.start,
        };
        if repo.reaches(onto, old_end)? || !repo.reaches(merged, range.start)? {
            return Ok(range);
        }
        ensure!(
            !repo.has_edited_merge(&range.commits(repo)?)?,
            refusal!("its earlier work is merged, and a merge commit keeps the rest from being moved onto {base}")
                .hint(format!("have it rebased onto {} with `{} TEXT`", onto.short(), camp.task.command("prompt")))
        );
        camp.record_rebase(range, onto)?;
        let conflicts = camp.rebase(range, onto)?;
        if !conflicts.is_empty() {
            camp.worktree.abort_rebase(&camp.uninterruptible)?;
            bail!(
                refusal!(
                    "its earlier work is merged, and the rest conflicts with {base} in {}",
                    listed(&names(&conflicts))
                )
                .hint(format!(
                    "have its soldier run `git rebase --onto {} {}`, with `{} TEXT`",
                    onto.short(),
                    old_end.short(),
                    camp.task.command("prompt")
                ))
            );
        }
        camp.worktree.follow_submodules(&camp.task.checkout, &camp.progress)?;
        Ok(CommitRange { start: onto, tip: camp.head()? })
    }

    /// Where the branch is on the remote, if replacing that with `tip` loses nobody's commit.
    fn lease(&self, camp: &LockedCamp, tip: CommitId) -> Result<Option<CommitId>> {
        let (repo, task, remote) = (camp.repo(), &camp.task, &self.remote.name);
        let branch = &task.camp_branch;
        let Some(there) = repo.remote_tip(&self.remote, &branch.reference())? else {
            return Ok(None);
        };
        let LandingNotes { pushing, merged, .. } = task.internal.landing;
        let is_ours = [task.last_pushed_sha, pushing, merged].contains(&Some(there));
        if is_ours || (repo.has_commit(there) && repo.reaches(tip, there)?) {
            return Ok(Some(there));
        }
        bail!(
            refusal!("somebody else has pushed {} to {branch} on {remote}", there.short()).hint(format!(
                "take that in with `git pull --rebase {remote} {branch}` in its camp, and ship again"
            ))
        )
    }

    pub fn push(&self, camp: &mut LockedCamp, tip: CommitId) -> Result<()> {
        camp.progress.step(&format!("Pushing {} to {}", camp.task.name, self.remote.name));
        let lease = self.lease(camp, tip)?;
        camp.update(|task| {
            // An earlier push that was cut off may have arrived.
            if lease.is_some() && lease == task.internal.landing.pushing {
                task.last_pushed_sha = lease;
            }
            task.internal.landing.pushing = Some(tip);
            Ok(())
        })?;
        camp.repo().push(&self.remote, (&camp.task.camp_branch, tip), lease)?;
        camp.update(|task| {
            task.last_pushed_sha = task.internal.landing.pushing.take();
            Ok(())
        })
    }

    /// Opens the pull request or updates the open one, and tells whether it is new.
    pub fn open_or_update(
        &self,
        camp: &LockedCamp,
        range: CommitRange,
        pull_request: &PullRequestOptions,
        verdict: &str,
    ) -> Result<(PullRequest, bool)> {
        camp.progress.step("Opening the pull request");
        let (project, task) = (camp.project, &camp.task);
        let user_home = camp.context.environment.user_home().unwrap_or_default();
        let scrubber = Scrubber::new([
            (&*camp.lease.path, "."),
            (&task.checkout, "."),
            (&project.root, "."),
            (project.home.path(), "$VX_HOME"),
            (&user_home, "~"),
        ]);
        let commits = Diff::new(camp.repo(), range, None)?.commits(camp.repo())?;
        let head = format!("{}:{}", self.owner, task.camp_branch);
        let open = self.github.open_pull(&head)?;

        // A title or a body that somebody has written stays, unless a flag replaces it.
        let is_ours =
            |pull: &PullRequest| pull.body.as_deref().is_some_and(pull_request_text::is_ours);
        let title = pull_request
            .title
            .clone()
            .or_else(|| open.is_none().then(|| pull_request_text::title(task, &commits)));
        let body = pull_request.body.as_ref().map(|body| scrubber.scrub(body)).or_else(|| {
            let ours = || {
                pull_request_text::signed(
                    &scrubber.scrub(&pull_request_text::body(&commits, verdict)),
                )
            };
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
                    ("draft", json!(pull_request.draft)),
                ];
                fields.extend(more.map(|(name, value)| (name.into(), value)));
                Ok((self.github.create(&fields.into())?, true))
            }
        }
    }
}
