//! A task's change: its own commits, and what is uncommitted in its camp.

use anyhow::{Context, Result};

use super::commit_range::CommitRange;
use super::proof;
use crate::camp::Pool;
use crate::git::{Commit, CommitId, FileStat, Repo, Side, TreeId};
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::{Status, Task};

/// Taking it changes no camp, index or ref.
#[derive(Clone, Copy, Debug)]
pub struct Diff {
    pub range: CommitRange,
    from: TreeId,
    to: TreeId,
    /// Whether some of it is not committed.
    pub is_dirty: bool,
}

impl Diff {
    /// For a landed task this is what landed, and for a struck one what its snapshot holds.
    pub fn of(project: &Project, task: &Task) -> Result<Self> {
        let repo = &project.repo;
        let (tip, files) = if task.status() == Status::Struck {
            shelved(project, task)?
        } else {
            live(repo, task)?
        };
        let tip =
            tip.with_context(|| refusal!("{} is {} and has no branch", task.name, task.status()))?;
        Self::new(repo, CommitRange::of(repo, task, tip)?, files)
    }

    /// The commits of `range` alone, or with `files` in place of the last one's.
    pub fn new(repo: &Repo, range: CommitRange, files: Option<TreeId>) -> Result<Self> {
        let (from, committed) = (repo.tree_of(range.start)?, repo.tree_of(range.tip)?);
        let to = files.unwrap_or(committed);
        Ok(Self { range, from, to, is_dirty: to != committed })
    }

    /// This change, as a difference from that of `other`. What has reached the base between their starts
    /// is no part of it.
    pub fn against(self, other: Self, repo: &Repo) -> Result<Self> {
        Ok(Self { from: files_on(repo, other.side(), self.range.start)?, ..self })
    }

    pub fn trees(&self) -> [TreeId; 2] {
        [self.from, self.to]
    }

    /// Oldest first.
    pub fn commits(&self, repo: &Repo) -> Result<Vec<Commit>> {
        self.range.commits(repo)?.into_iter().map(|commit| repo.describe(commit)).collect()
    }

    pub fn patch(&self, repo: &Repo) -> Result<Vec<u8>> {
        repo.patch(self.from, self.to)
    }

    pub fn files(&self, repo: &Repo) -> Result<Vec<FileStat>> {
        repo.stat(self.from, self.to)
    }

    /// As [`files`](Self::files), but sooner and in no order.
    pub fn quick_files(&self, repo: &Repo) -> Result<Vec<FileStat>> {
        repo.quick_stat(self.from, self.to)
    }

    pub fn side(&self) -> Side {
        Side { start: self.range.start, files: self.to }
    }
}

/// The files of `change` as they would be if that had begun at `start`. Conflicts are marked in them.
pub fn files_on(repo: &Repo, change: Side, start: CommitId) -> Result<TreeId> {
    if change.start == start {
        return Ok(change.files);
    }
    let there = Side { start: change.start, files: repo.tree_of(start)? };
    Ok(repo.try_merges(&[[there, change]])?[0].files)
}

/// The last commit, and the files where they may differ from it.
type Work = (Option<CommitId>, Option<TreeId>);

fn live(repo: &Repo, task: &Task) -> Result<Work> {
    let tip = proof::tip(repo, task)?;
    let camp = task.camp_path.as_deref().and_then(|path| Repo::open(path).ok());
    // In the middle of a rebase, the camp's files are no change to the branch.
    let camp = camp.filter(|camp| camp.head().is_ok_and(|head| head == tip));
    Ok((tip, camp.zip(tip).map(|(camp, tip)| camp.worktree_tree(tip)).transpose()?))
}

fn shelved(project: &Project, task: &Task) -> Result<Work> {
    let Some(number) = task.shelved.last().and_then(|shelved| shelved.snapshot) else {
        return Ok((None, None));
    };
    let snapshot = Pool::of(project).find_snapshot(task.id, number)?;
    Ok((snapshot.head().or(snapshot.tip()), Some(project.repo.tree_of(snapshot.commit)?)))
}
