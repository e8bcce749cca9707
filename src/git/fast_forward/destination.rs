//! Where a branch is checked out, and what would keep that worktree from following it.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use git2::ObjectType;
use walkdir::WalkDir;

use crate::git::concurrency::locks::{LOCK_TIMEOUT, PAUSE};
use crate::git::concurrency::running::{self, Place, RunningGit};
use crate::git::history::changes::ChangedPaths;
use crate::git::program::{Run, path_of, records};
use crate::git::repo::git_dirs;
use crate::git::worktree::head::operation_in;
use crate::git::worktree::is_camp;
use crate::git::{BranchName, CommitId, Repo};
use crate::os::{processes, shell};
use crate::refusal::refusal;
use crate::store::disk;

/// Commands that may bring a branch into a worktree, as it was when they began.
const SWITCHERS: &[&str] = &["checkout", "switch", "worktree"];
/// More commands that read HEAD before they lock the index, or move it after they have freed that.
/// So no lock shows that one is half done.
const HEAD_MOVERS: &[&str] = &["am", "cherry-pick", "commit", "merge", "rebase", "reset", "revert"];
/// More small files than git writes for a merge: refs, their logs and their locks.
const BOOKKEEPING: usize = 12;

/// More paths than this might not fit on a command line.
const MOST_PATHS: usize = 500;

impl Repo {
    /// The worktree that has `branch` checked out, and so has to follow it.
    ///
    /// Refuses while a worktree is in the middle of an operation whose abort would move `branch`
    /// back. `root` is the main working tree, which a separate git directory does not know.
    pub fn checkout_of(&self, branch: &BranchName, root: &Path) -> Result<Option<Self>> {
        let will_move_it = |git_dir: &PathBuf| {
            let listed = fs::read_to_string(git_dir.join("rebase-merge/update-refs"));
            listed.is_ok_and(|listed| listed.lines().any(|line| line == branch.reference()))
        };
        ensure!(
            !git_dirs(self.common_dir())?.iter().any(will_move_it),
            refusal!("a half-done `git rebase --update-refs` is to move {branch}")
                .hint("finish or abort it first")
        );

        let mut checkout = None;
        for path in self.worktrees_using(branch)? {
            let path = if path == self.common_dir() { root } else { &path };
            let (repo, place) = (Repo::open(path), path.display());
            let repo = repo.with_context(|| {
                refusal!("{branch} is checked out in {place}, which cannot be opened")
                    .hint("if it is gone for good, run `git worktree prune`")
            })?;
            if let Some(operation) = operation_in(repo.own_dir()) {
                let undo = if operation == "bisect" { "reset" } else { "--abort" };
                bail!(refusal!("a `git {operation}` of {branch} is half done in {place}").hint(
                    format!("finish it, or run `git -C {} {operation} {undo}`", shell::quote(path))
                ));
            }
            if repo.working_tree().is_some() {
                ensure!(
                    checkout.replace(repo).is_none(),
                    refusal!(
                        "{branch} is checked out twice, and only one worktree could follow it"
                    )
                    .hint("`git worktree list` shows where")
                );
            }
        }
        Ok(checkout)
    }

    /// As [`Self::checkout_of`], but gives a rebase or a merge that is still running time to finish.
    pub fn await_checkout_of(&self, branch: &BranchName, root: &Path) -> Result<Option<Self>> {
        let start = Instant::now();
        loop {
            let checkout = self.checkout_of(branch, root);
            if checkout.is_ok() || start.elapsed() > LOCK_TIMEOUT {
                return checkout;
            }
            if self.head_mover(None, |git_dir| !is_camp(git_dir))?.is_none() {
                // It may have finished just now.
                return self.checkout_of(branch, root);
            }
            thread::sleep(PAUSE);
        }
    }

    /// A running git that may bring a branch into one of the user's worktrees, or that may move HEAD
    /// in a worktree whose git directory `is_watched`. The process `own` does not count.
    pub(super) fn head_mover(
        &self,
        own: Option<u32>,
        is_watched: impl Fn(&Path) -> bool,
    ) -> Result<Option<RunningGit>> {
        Ok(running::all_but(own)?.into_iter().find(|git| {
            let is_switch = git.is_one_of(SWITCHERS);
            let is_here = || match git.place(self.common_dir()) {
                Place::Here(git_dir) => is_watched(&git_dir) || (is_switch && !is_camp(&git_dir)),
                _ => false,
            };
            // One whose hook or alias has started this process waits for it in turn.
            let waits_for_us = || processes::is_ancestor(git.process.pid);
            (is_switch || git.is_one_of(HEAD_MOVERS)) && is_here() && !waits_for_us()
        }))
    }

    /// Those of `paths` that are edited, untracked or ignored in this worktree.
    pub fn in_the_way(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for paths in paths.chunks(MOST_PATHS) {
            let mut status = self.git().command(["--literal-pathspecs", "status", "--porcelain"]);
            status.args(["-z", "--no-renames", "--untracked-files=all", "--ignored=traditional"]);
            let status = status.args(["--ignore-submodules=all", "--"]).args(paths).bytes()?;
            found.extend(records(&status).filter_map(|it| Some(path_of(it.get(3..)?).into())));
        }
        Ok(found)
    }

    /// Whether going from one commit to the other would overwrite nothing but the files of the first.
    pub fn is_untouched_between(&self, [from, to]: [CommitId; 2]) -> Result<bool> {
        let changed = self.changed_between(from, to)?;
        let (git, old) = (self.git(), self.raw.find_commit(from.0)?.tree()?);
        // `git status` keeps quiet about a file that is marked as unchanged.
        let is_as_committed = |path: &PathBuf| {
            let hash = git2::Oid::hash_file(ObjectType::Blob, git.folder().join(path));
            old.get_path(path).is_ok_and(|entry| hash == Ok(entry.id()))
        };
        Ok(changed.modified.iter().chain(&changed.deleted).all(is_as_committed)
            && self.untracked_in_the_way(&changed, to)?.is_empty()
            && self.in_the_way(&changed.all().cloned().collect::<Vec<_>>())?.is_empty())
    }

    /// The files of this worktree that are in the way of `changed`, which leads to `to`, and are not
    /// among those that it replaces. `git status` would miss one in a nested repository.
    pub(super) fn untracked_in_the_way(
        &self,
        changed: &ChangedPaths,
        to: CommitId,
    ) -> Result<Vec<PathBuf>> {
        let (git, tree) = (self.git(), self.raw.find_commit(to.0)?.tree()?);
        let top = git.folder();
        let file_at =
            |path: &Path| top.join(path).symlink_metadata().ok().filter(|it| !it.is_dir());
        // By inode, since a file may only change its name's case.
        let replaced = changed.deleted.iter().chain(&changed.modified);
        let replaced: HashSet<_> = replaced.filter_map(|path| Some(file_at(path)?.ino())).collect();

        let mut obstacles = Vec::new();
        for path in changed.added.iter().chain(&changed.modified) {
            if let Some(file) = path.ancestors().filter(|it| file_at(it).is_some()).last() {
                obstacles.push(file.to_owned());
            } else if top.join(path).is_dir()
                && tree.get_path(path)?.kind() != Some(ObjectType::Commit)
            {
                let inside = WalkDir::new(top.join(path)).into_iter().flatten();
                obstacles
                    .extend(inside.filter_map(|it| Some(it.path().strip_prefix(top).ok()?.into())));
            }
        }
        obstacles.retain(|path| file_at(path).is_some_and(|file| !replaced.contains(&file.ino())));
        obstacles.dedup();
        Ok(obstacles)
    }

    /// Refuses a change that there is no room for, since git would leave the files half written.
    pub(super) fn require_room(&self, changed: &ChangedPaths, to: CommitId) -> Result<()> {
        let (objects, tree) = (self.raw.odb()?, self.raw.find_commit(to.0)?.tree()?);
        let size = |path: &PathBuf| {
            Some(objects.read_header(tree.get_path(path).ok()?.id()).ok()?.0 as u64)
        };
        let files = changed.added.iter().chain(&changed.modified).filter_map(size);
        let above = changed.added.iter().flat_map(|path| path.ancestors().skip(1));
        let folders = above.collect::<HashSet<_>>().into_iter().map(|_| 1);
        let index = fs::metadata(self.own_dir().join("index")).map_or(0, |index| index.len());
        let sizes: Vec<_> =
            files.chain(folders).chain([index * 2, index]).chain([1; BOOKKEEPING]).collect();
        disk::require_room(self.git().folder(), &sizes)
    }
}
