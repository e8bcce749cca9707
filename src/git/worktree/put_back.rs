//! Making a camp just one commit again, and keeping what that overwrites.

use anyhow::Result;
use jiff::Timestamp;

use super::head::OPERATION_IN_SANDBOX;
use super::read_line;
use crate::git::concurrency::objects;
use crate::git::status::NO_MONITOR;
use crate::git::{
    BranchName, CommitId, Git, Repo, TreeId, Uninterruptible, Worktree, WorktreeStatus,
};
use crate::store::atomic;

/// Each commit that holds what was put back in a camp has a ref here, named by its id.
const PUT_BACK: &str = "refs/vexillum/put-back";

/// In a camp's git directory, the commit that it is being put back to.
const UNDER_WAY: &str = "vexillum-put-back";

impl Worktree {
    /// Checks `commit` out, on `branch` or on none, with no uncommitted file and no half-done
    /// operation. What that overwrites is first [saved](Self::save_changes).
    pub fn put_back(
        &self,
        status: &WorktreeStatus,
        (branch, commit): (Option<&BranchName>, CommitId),
        uninterruptible: &Uninterruptible,
    ) -> Result<CommitId> {
        let (git, saved) = (self.git()?, self.save_changes(status, (branch, commit))?);
        atomic::write(&self.git_dir().join(UNDER_WAY), commit.to_string().as_bytes())?;
        for folder in ["rebase-merge", "rebase-apply", "sequencer", OPERATION_IN_SANDBOX] {
            atomic::remove_all(&self.git_dir().join(folder))?;
        }
        Git::unflag(status, || git.command(NO_MONITOR))?;
        branch.map_or_else(|| self.detach(commit), |branch| self.attach(branch))?;
        let reset = ["reset", "--quiet", "--hard", "--no-recurse-submodules", &commit.to_string()];
        uninterruptible.run(git.command(NO_MONITOR).args(reset))?;
        // With one `--force`, a nested repository stays: the saved commit cannot hold it.
        uninterruptible.run(git.command(NO_MONITOR).args(["clean", "--quiet", "--force", "-d"]))?;
        self.forget_put_back().map(|()| saved)
    }

    /// Saves the files, HEAD and `branch` in a commit, which a ref keeps. `commit` is known to be safe.
    pub fn save_changes(
        &self,
        status: &WorktreeStatus,
        (branch, commit): (Option<&BranchName>, CommitId),
    ) -> Result<CommitId> {
        let (git, repo) = (self.git()?, Repo::open(self.path())?);
        let tip = branch.map_or(Ok(None), |branch| repo.tip(branch))?;
        let parents: Vec<_> = repo.head()?.into_iter().chain(tip).collect();
        objects::retry(|| {
            let (_, files) = git.trees_of_index_and_files(status)?;
            repo.keep_found(files, parents.clone(), commit)
        })
    }

    /// Takes a clean worktree from the commit `from` to `branch`, which is at `tip`. No hook runs.
    pub fn return_to(
        &self,
        (branch, tip): (&BranchName, CommitId),
        from: CommitId,
        uninterruptible: &Uninterruptible,
    ) -> Result<()> {
        if from != tip {
            let mut read = self.git()?.command(NO_MONITOR);
            read.args(["read-tree", "-m", "-u", "--no-recurse-submodules"]);
            uninterruptible.run(read.args([from, tip].map(|commit| commit.to_string())))?;
        }
        self.attach(branch)
    }

    /// Takes `branch`, which is checked out, and the files that differ from one commit to another. Those
    /// must be clean. If this is cut off, it is left as an [unfinished put-back](Self::unfinished_put_back).
    pub fn shift(&self, repo: &Repo, branch: &BranchName, [from, to]: [CommitId; 2]) -> Result<()> {
        let under_way = self.git_dir().join(UNDER_WAY);
        atomic::write(&under_way, to.to_string().as_bytes())?;
        if let Err(error) = repo.move_branch(branch, from, to) {
            return atomic::remove(&under_way).and(Err(error));
        }
        self.advance(from, to)?;
        atomic::remove(&under_way)
    }

    /// The commit that a [`Self::put_back`] which was cut off was bringing the worktree to.
    pub fn unfinished_put_back(&self) -> Option<CommitId> {
        read_line(&self.git_dir().join(UNDER_WAY))?.parse().ok()
    }

    /// Forgets that, once others have worked here since.
    pub fn forget_put_back(&self) -> Result<()> {
        atomic::remove(&self.git_dir().join(UNDER_WAY))
    }
}

impl Repo {
    /// Commits the `files` that were found in a camp, and keeps that among what was put back.
    pub(in crate::git) fn keep_found(
        &self,
        files: TreeId,
        mut parents: Vec<CommitId>,
        base: CommitId,
    ) -> Result<CommitId> {
        parents.dedup();
        let saved = self.record_commit(files, &parents, "What vx found in the camp")?;
        self.keep_put_back(saved, base).map(|()| saved)
    }

    /// Gives `saved`, a commit on top of `base`, a ref among what was put back.
    pub fn keep_put_back(&self, saved: CommitId, base: CommitId) -> Result<()> {
        let name = format!("{PUT_BACK}/{saved}");
        if self.resolve(&name)?.is_some() { Ok(()) } else { self.keep(&name, saved, Some(base)) }
    }

    /// The ref and the commit of each thing that was put back before `time`.
    pub fn put_back_before(&self, time: Timestamp) -> Result<Vec<(String, CommitId)>> {
        let mut saved = self.refs_under(&format!("{PUT_BACK}/"))?;
        saved.retain(|(_, id)| {
            self.raw
                .find_commit(id.0)
                .is_ok_and(|commit| commit.time().seconds() < time.as_second())
        });
        Ok(saved)
    }
}
