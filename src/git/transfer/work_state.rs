//! All that a worktree and its branch hold, as ids.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::git::{BranchName, CommitId, Repo, TreeId, Worktree};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkState {
    pub head: CommitId,
    pub is_on_branch: bool,
    pub tip: Option<CommitId>,
    pub index: TreeId,
    /// With all that is uncommitted or untracked.
    pub files: TreeId,
    /// The git command that is half done.
    pub operation: Option<String>,
    pub autostash: Option<CommitId>,
    /// Whether it has repositories inside, whose work no tree can hold.
    pub has_nested_work: bool,
}

impl WorkState {
    pub fn commits(&self) -> impl Iterator<Item = CommitId> + use<> {
        [Some(self.head), self.tip, self.autostash].into_iter().flatten()
    }

    /// The ids from which all of its objects can be reached.
    pub fn roots(&self) -> impl Iterator<Item = String> + use<> {
        let trees = [self.index, self.files].map(|tree| tree.to_string());
        self.commits().map(|commit| commit.to_string()).chain(trees)
    }

    /// Whether a worktree in this state needs no change to be in the `other`.
    pub fn has_work_of(&self, other: &Self) -> bool {
        *self == Self { has_nested_work: self.has_nested_work, ..other.clone() }
    }
}

impl Worktree {
    /// Looks, and changes nothing but to add objects.
    pub fn work_state(&self, repo: &Repo, branch: &BranchName) -> Result<WorkState> {
        // Read first, so that a commit which comes during the look leaves its files in `files`.
        let (on, tip) = (self.branch(), repo.tip(branch)?);
        let is_on_branch = on.as_ref() == Some(branch) && tip.is_some();
        let head = if is_on_branch { tip } else { self.head(repo)?.or(tip) };
        let (head, status) = (head.context("the camp has no commit")?, self.status()?);
        let (index, files) = if status.is_clean() {
            // It is clean against the HEAD of now, which may be such a commit.
            repo.tree_of(self.head(repo)?.unwrap_or(head)).map(|tree| (tree, tree))?
        } else {
            self.git()?.trees_of_index_and_files(&status)?
        };
        Ok(WorkState {
            head,
            is_on_branch,
            tip,
            index,
            files,
            operation: self.operation().map(str::to_owned),
            autostash: self.autostash(),
            has_nested_work: !self.nested_work(&status).is_empty(),
        })
    }

    /// Takes the worktree and `branch` from the state `now` to the state `to`. Ignored files stay.
    pub fn set_work_state(
        &self,
        repo: &Repo,
        branch: &BranchName,
        [now, to]: [&WorkState; 2],
    ) -> Result<()> {
        if now.has_work_of(to) {
            return Ok(());
        }
        ensure!(!to.is_on_branch || to.tip == Some(to.head), "its HEAD is not where its branch is");
        self.remove_dead_locks(branch)?;
        self.remember(now.commits().chain(to.commits()))?;
        self.forget_operation()?;
        // `unpack` needs an index that matches the files, and has no conflicts.
        if now.index != now.files || now.operation.is_some() {
            self.set_index(now.files)?;
        }
        if now.files != to.files {
            self.unpack(repo.commit_of_files(now)?, repo.commit_of_files(to)?)?;
        }
        if to.index != to.files {
            self.set_index(to.index)?;
        }
        repo.mirror_branch(branch, now.tip, to.tip)?;
        if to.is_on_branch { self.attach(branch) } else { self.detach(to.head) }?;
        self.note_operation_elsewhere(to.operation.as_deref(), to.autostash)
    }
}

impl Repo {
    /// Keeps `state` as one commit among what was put back, and gives that. Its commits may be under no ref
    /// yet, so only what the `base` has is safe from a prune.
    pub fn keep_work_state(&self, state: &WorkState, base: &BranchName) -> Result<CommitId> {
        let safe = self.tip(base)?.unwrap_or(state.head);
        self.keep_found(state.files, state.commits().collect(), safe)
    }

    fn commit_of_files(&self, state: &WorkState) -> Result<CommitId> {
        if self.tree_of(state.head)? == state.files {
            return Ok(state.head);
        }
        self.record_commit(state.files, &[state.head], "The files of a camp\n")
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::SystemTime;

    use super::*;
    use crate::git::Git;
    use crate::git::program::Run;
    use crate::store::atomic;

    #[test]
    fn a_state_that_is_kept_survives_a_prune_that_began_before() {
        let folder = tempfile::tempdir().unwrap();
        let app = folder.path().join("app");
        Git::at(folder.path()).make_scratch(None, &app).unwrap();
        Git::at(&app).commit_scratch("Begin").unwrap();
        let repo = Repo::open(&app).unwrap();
        let (base, start) =
            (repo.current_branch().unwrap().unwrap(), repo.head().unwrap().unwrap());
        let files = repo.tree_of(start).unwrap();
        let head = repo.record_commit(files, &[start], "From afar").unwrap();
        let state = WorkState {
            head,
            is_on_branch: false,
            tip: None,
            index: files,
            files,
            operation: None,
            autostash: None,
            has_nested_work: false,
        };

        let kept = repo.keep_work_state(&state, &base).unwrap();

        let loose = head.to_string();
        let (folder, file) = loose.split_at(2);
        fs::remove_file(repo.common_dir().join("objects").join(folder).join(file)).unwrap();
        assert!(repo.is_whole(&[kept], None).unwrap());
    }

    #[test]
    fn files_that_are_committed_during_the_look_are_not_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (app, camp) = (root.join("app"), root.join("camp"));
        Git::at(&root).make_scratch(None, &app).unwrap();
        Git::at(&app).commit_scratch("Begin").unwrap();
        let (repo, branch) = (Repo::open(&app).unwrap(), "work".parse::<BranchName>().unwrap());
        let start = repo.head().unwrap().unwrap();
        repo.create_ref(&branch.reference(), start).unwrap();
        let worktree = repo.register_worktree(&camp, start).unwrap();
        worktree.attach(&branch).unwrap();
        fs::write(camp.join("file"), "work").unwrap();
        Git::at(&camp).commit_scratch("Work").unwrap();
        let commit = repo.tip(&branch).unwrap().unwrap();

        // The file is staged, and the branch gets its commit just when `git status` reads it.
        repo.move_branch(&branch, commit, start).unwrap();
        let filter = format!("git update-ref {} {commit}; cat", branch.reference());
        repo.git().command(["config", "filter.commit.clean", &filter]).run().unwrap();
        atomic::write(&repo.common_dir().join("info/attributes"), b"file filter=commit").unwrap();
        File::open(camp.join("file")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

        let state = worktree.work_state(&repo, &branch).unwrap();
        assert_eq!((state.head, state.files), (start, repo.tree_of(commit).unwrap()));
    }
}
