//! Pushing a mission's branch, so that nobody's commit is lost.

use anyhow::{Result, ensure};

use super::{PushTarget, is_ours};
use crate::git::CommitId;
use crate::landing::locked_camp::LockedCamp;
use crate::landing::pushed_name;
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::task::Task;

impl PushTarget<'_> {
    pub fn push(&self, camp: &mut LockedCamp, tip: CommitId) -> Result<()> {
        camp.progress.step(&format!("Pushing {} to {}", camp.task.name, self.remote.name));
        let lease = self.lease(camp, tip)?;
        camp.update(|task| {
            // Somebody has taken these in by hand.
            let others = lease.filter(|&there| !is_ours(task, there));
            if let Some(notes) = task.pull_request_mut().filter(|_| self.open.is_some()) {
                notes.others_tip = others.or(notes.others_tip);
            }
            // An earlier push that was cut off may have arrived.
            if lease.is_some() && lease == task.internal.landing.pushing {
                task.last_pushed_sha = lease;
            }
            task.internal.landing.pushing = Some(tip);
            Ok(())
        })?;
        camp.repo().push(&self.remote, (&self.branch, tip), lease)?;
        camp.update(|task| {
            let landing = &mut task.internal.landing;
            task.last_pushed_sha = landing.pushing.take();
            landing.pushed_as = Some(self.branch.clone()).filter(|it| *it != task.camp_branch);
            landing.chosen_branch = None;
            Ok(())
        })
    }

    /// Where the branch is on the remote, if replacing that with `tip` loses nobody's commit.
    pub fn lease(&self, camp: &LockedCamp, tip: CommitId) -> Result<Option<CommitId>> {
        let (repo, task, remote, branch) =
            (camp.repo(), &camp.task, &self.remote.name, &self.branch);
        let there = repo.remote_tip(&self.remote, &branch.reference())?;
        self.refuse_taken(task, there)?;
        let Some(there) = there else { return Ok(None) };
        if repo.has_commit(there) && repo.reaches(tip, there)? {
            return Ok(Some(there));
        }
        // Any other name is somebody else's text, which a hint must not hold.
        let revision =
            if *branch == task.camp_branch { branch.to_string() } else { there.to_string() };
        let pull = format!("git pull --rebase {} {revision}", self.remote.as_argument());
        ensure!(
            is_ours(task, there),
            refusal!("somebody else has pushed {} to {branch} on {remote}", there.short())
                .hint(format!("take that in with `{pull}` in its camp, and ship again"))
        );
        if let Some(others) = self.others_tip(task) {
            ensure!(
                repo.reaches(tip, others)?,
                refusal!(
                    "its branch no longer has {}, which somebody else has pushed",
                    others.short()
                )
                .hint(format!(
                    "have its soldier run `git merge {}`, with `{} TEXT`",
                    others.short(),
                    task.command("prompt")
                ))
            );
        }
        Ok(Some(there))
    }

    /// The newest commit of somebody else's that the branch must keep.
    pub fn others_tip(&self, task: &Task) -> Option<CommitId> {
        task.pull_request().filter(|_| self.open.is_some())?.others_tip
    }

    /// Refuses a branch that the remote has already, and that was not pushed from here. It may well be one
    /// that a push would only move forward, such as a release branch.
    fn refuse_taken(&self, task: &Task, there: Option<CommitId>) -> Result<()> {
        let is_own = self.open.is_some()
            || self.branch == task.camp_branch
            || pushed_name::last(task).as_ref() == Some(&self.branch)
            || (there.is_some() && there == task.internal.landing.pushing);
        ensure!(
            is_own || there.is_none(),
            pushed_name::taken_on(&self.remote.name, &self.branch, task)
        );
        Ok(())
    }
}
