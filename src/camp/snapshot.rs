//! What a task has in its camp and on its branch, and the commit that keeps all of it.
//!
//! A snapshot is shaped like a stash. Its tree holds the files, its first parent is HEAD, and its
//! second holds the index. Further parents keep other commits from `git gc`. Its message's body is a
//! manifest that says which is which.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Pool, State};
use crate::git::objects;
use crate::git::{BranchName, CommitId, Link, Repo, Worktree, WorktreeStatus};
use crate::progress::Progress;
use crate::store::{Document, TaskId};

const REFS: &str = "refs/vexillum/struck";

/// All that a task has, at one moment.
pub struct Contents {
    pub task: TaskId,
    pub branch: BranchName,
    pub tip: Option<CommitId>,
    /// The camp's HEAD, where that is on no branch.
    pub detached: Option<CommitId>,
    /// The uncommitted work that a half-done rebase or merge has stashed.
    pub autostash: Option<CommitId>,
    /// What git cannot hold: nested repositories, and submodules with work of their own.
    pub nested: Vec<PathBuf>,
    /// The git directories of submodules with commits of their own.
    pub modules: Vec<PathBuf>,
    /// The camp's folder, where that is no longer the worktree that `vx` made.
    pub foreign: Option<PathBuf>,
    /// Whether its sandbox's git directory has changed since anything could be brought out of that.
    pub is_stuck_in_sandbox: bool,
    pub(super) head: Option<CommitId>,
    pub(super) worktree: Option<Worktree>,
    pub(super) status: WorktreeStatus,
}

impl Contents {
    /// The uncommitted and untracked files.
    pub fn files(&self) -> Vec<PathBuf> {
        self.status.files()
    }
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub task: TaskId,
    /// Counts the task's snapshots, from 1.
    pub number: u32,
    pub commit: CommitId,
    pub(super) manifest: Manifest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub branch: BranchName,
    tip: Option<CommitId>,
    head: Option<CommitId>,
    /// The branch that HEAD was on.
    on: Option<BranchName>,
    /// A commit whose tree is the index.
    index: CommitId,
    autostash: Option<CommitId>,
    /// What went to the salvage folder, from the camp and from its git directory.
    pub nested: Vec<OsString>,
    pub modules: Vec<OsString>,
}

impl Document for Manifest {
    const HINT: &str = "if it is no snapshot of vx's, rename that ref";
}

impl Pool<'_> {
    /// Looks at all that the task has, and changes none of it.
    pub fn contents(self, task: TaskId, branch: &BranchName) -> Result<Contents> {
        let repo = &self.project.repo;
        let mut contents = Contents {
            task,
            branch: branch.clone(),
            tip: repo.tip(branch)?,
            detached: None,
            autostash: None,
            nested: Vec::new(),
            modules: Vec::new(),
            foreign: None,
            is_stuck_in_sandbox: false,
            head: None,
            worktree: None,
            status: WorktreeStatus::default(),
        };
        let Some(slot) = self.slot_of(task)?.filter(|slot| slot.state == State::Ready) else {
            return Ok(contents);
        };
        let (worktree, link) = self.locate(slot.number)?;
        contents.foreign = (link == Link::Foreign).then(|| self.path(slot.number));
        contents.is_stuck_in_sandbox =
            self.private_git(slot.number)?.is_some_and(|it| it.is_ahead());
        if let Some(worktree) = worktree {
            contents.status = worktree.status()?;
            contents.head = worktree.head(repo)?;
            contents.detached = contents.head.filter(|_| worktree.branch().is_none());
            contents.autostash = worktree.autostash();
            contents.nested = worktree.nested_work(&contents.status);
            contents.modules = worktree.modules_with_work();
            contents.worktree = Some(worktree);
        }
        Ok(contents)
    }

    /// Saves `contents` under a new ref, unless there is nothing at all. Once this returns, all of it
    /// that `base` lacks is known to be there, and no `git gc` takes it.
    pub fn snapshot(self, contents: &Contents, base: Option<CommitId>) -> Result<Option<Snapshot>> {
        let saved = objects::retry(|| self.save(contents, base));
        saved.context("cannot save a snapshot, so nothing was changed")
    }

    fn save(self, contents: &Contents, base: Option<CommitId>) -> Result<Option<Snapshot>> {
        let repo = &self.project.repo;
        let Contents { task, tip, head, autostash, ref worktree, ref status, .. } = *contents;
        let (index, files) = match (worktree, head.or(tip)) {
            (Some(worktree), _) if head.is_none() || !status.is_clean() => {
                worktree.remains().trees_of_index_and_files(status)?
            }
            (_, Some(commit)) => repo.tree_of(commit).map(|tree| (tree, tree))?,
            (_, None) => return Ok(None),
        };
        let mut parents = Vec::from_iter(head.or(tip));
        let index = repo.record_commit(index, &parents, &format!("The index of task {task}\n"))?;
        let remembered = worktree.iter().flat_map(Worktree::remembered_commits);
        parents.extend([index].into_iter().chain(tip).chain(autostash).chain(remembered));
        let mut seen = HashSet::new();
        parents.retain(|&commit| seen.insert(commit) && repo.has_commit(commit));

        let names = |paths: &[PathBuf]| paths.iter().map(OsString::from).collect();
        let manifest = Manifest {
            branch: contents.branch.clone(),
            tip,
            head,
            on: worktree.as_ref().map_or(Some(contents.branch.clone()), Worktree::branch),
            index,
            autostash,
            nested: names(&contents.nested),
            modules: names(&contents.modules),
        };
        let message =
            format!("The camp of task {task}\n\n{}", String::from_utf8(manifest.to_bytes()?)?);
        let commit = repo.record_commit(files, &parents, &message)?;
        let number = self.snapshot_refs(task)?.last().map_or(0, |&(last, _)| last) + 1;
        let snapshot = Snapshot { task, number, commit, manifest };
        repo.keep(&snapshot.reference(), commit, base)?;
        Ok(Some(snapshot))
    }

    /// The number and the commit of each of the task's snapshots, oldest first.
    fn snapshot_refs(self, task: TaskId) -> Result<Vec<(u32, CommitId)>> {
        let prefix = format!("{REFS}/{task}/");
        let refs = self.project.repo.refs_under(&prefix)?.into_iter();
        let mut numbered: Vec<_> = refs
            .filter_map(|(name, commit)| Some((name[prefix.len()..].parse().ok()?, commit)))
            .collect();
        numbered.sort_by_key(|&(number, _)| number);
        Ok(numbered)
    }

    /// The task's snapshots, oldest first.
    pub fn snapshots(self, task: TaskId) -> Result<Vec<Snapshot>> {
        let refs = self.snapshot_refs(task)?.into_iter();
        refs.filter_map(|(number, _)| self.try_snapshot(task, number).transpose()).collect()
    }

    /// The snapshot that the task's camp was being filled from or cleared into, if that was cut off.
    pub fn pending_snapshot(self, task: TaskId) -> Result<Option<Snapshot>> {
        let number = self.slot_of(task)?.and_then(|slot| slot.snapshot);
        number.map_or(Ok(None), |number| self.try_snapshot(task, number))
    }

    pub fn find_snapshot(self, task: TaskId, number: u32) -> Result<Snapshot> {
        let found = self.try_snapshot(task, number)?;
        found.with_context(|| format!("the snapshot {REFS}/{task}/{number} is gone"))
    }

    pub(super) fn try_snapshot(self, task: TaskId, number: u32) -> Result<Option<Snapshot>> {
        let (repo, name) = (&self.project.repo, format!("{REFS}/{task}/{number}"));
        let Some(commit) = repo.resolve(&name)?.filter(|&commit| repo.has_commit(commit)) else {
            return Ok(None);
        };
        let message = repo.message_of(commit)?;
        let (_, body) = message.split_once("\n\n").unwrap_or_default();
        let manifest = Manifest::parse(&name, body.as_bytes())?;
        Ok(Some(Snapshot { task, number, commit, manifest }))
    }
}

impl Snapshot {
    pub fn reference(&self) -> String {
        format!("{REFS}/{}/{}", self.task, self.number)
    }

    /// Where the task's branch was.
    pub fn tip(&self) -> Option<CommitId> {
        self.manifest.tip
    }

    /// Where the camp's HEAD was.
    pub fn head(&self) -> Option<CommitId> {
        self.manifest.head.or(self.manifest.tip)
    }

    pub fn autostash(&self) -> Option<CommitId> {
        self.manifest.autostash
    }

    /// The end of each line of commits that it keeps: the branch, HEAD, and those that HEAD has left.
    pub fn line_ends(&self, repo: &Repo) -> Result<Vec<CommitId>> {
        let mut kept = repo.parents_of(self.commit)?;
        kept.retain(|&commit| commit != self.manifest.index);
        let mut ends = Vec::new();
        for &commit in &kept {
            let others: Vec<_> = kept.iter().copied().filter(|&other| other != commit).collect();
            if !repo.commits_beyond(commit, &others)?.is_empty() {
                ends.push(commit);
            }
        }
        Ok(ends)
    }

    /// Whether it holds any work that is in no commit of the task's.
    pub fn has_uncommitted_work(&self, repo: &Repo) -> Result<bool> {
        let Manifest { index, autostash, nested, modules, .. } = &self.manifest;
        let Some(head) = self.head() else { return Ok(true) };
        let committed = repo.tree_of(head)?;
        Ok(repo.tree_of(self.commit)? != committed
            || repo.tree_of(*index)? != committed
            || autostash.is_some()
            || !(nested.is_empty() && modules.is_empty()))
    }

    /// Puts HEAD on the branch that it was on, unless that has moved or is in use since.
    pub(super) fn place_head(&self, repo: &Repo, worktree: &Worktree) -> Result<()> {
        match &self.manifest.on {
            Some(on) if repo.tip(on)? == self.head() && repo.worktrees_using(on)?.is_empty() => {
                worktree.attach(on)
            }
            _ => Ok(()),
        }
    }

    /// Brings back the index and the files, in a clean camp.
    pub(super) fn unpack(
        &self,
        repo: &Repo,
        worktree: &Worktree,
        source: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let head = worktree.head(repo)?.context("the camp has no commit")?;
        worktree.unpack(head, self.commit)?;
        if let Some(source) = source {
            worktree.sync_submodules(source, progress)?;
        }
        worktree.set_index(repo.tree_of(self.manifest.index)?)
    }
}
