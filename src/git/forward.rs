//! Fast-forwarding a branch of the user's, together with the worktree that has it checked out.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::head::operation_in;
use super::program::{Run, path_of, records};
use super::{BranchName, CommitId, Repo, Shelter};
use crate::os::shell;
use crate::refusal::refusal;
use crate::store::{GitDir, atomic, disk};

/// An editor that runs `git status` holds the index's lock for a moment.
const LOCK_PATIENCE: [u64; 5] = [20, 50, 200, 500, 1000];

/// More small files than git writes for a merge: refs, their logs and their locks.
const BOOKKEEPING: usize = 12;

/// More paths than this might not fit on a command line.
const MOST_PATHS: usize = 500;

/// A branch that nothing keeps from moving.
pub struct Destination<'a> {
    repo: &'a Repo,
    branch: &'a BranchName,
    checkout: Option<Repo>,
}

impl Repo {
    /// Refuses while a worktree is in the middle of an operation whose abort would move `branch`
    /// back. `root` is the main working tree, which a separate git directory does not know.
    pub fn destination<'a>(
        &'a self,
        branch: &'a BranchName,
        root: &Path,
    ) -> Result<Destination<'a>> {
        let mut git_dirs = atomic::entries(&GitDir::at(self.common_dir()).registrations())?;
        git_dirs.push(self.common_dir().to_owned());
        let carries = |git_dir: &&PathBuf| {
            let listed = fs::read_to_string(git_dir.join("rebase-merge/update-refs"));
            listed.is_ok_and(|listed| listed.lines().any(|line| line == branch.reference()))
        };
        ensure!(
            !git_dirs.iter().any(|git_dir| carries(&git_dir)),
            refusal!("a half-done `git rebase --update-refs` is to move {branch}")
                .mend("finish or abort it first")
        );

        let mut checkout = None;
        for path in self.worktrees_using(branch)? {
            let path = if path == self.common_dir() { root } else { &path };
            let (repo, place) = (Repo::open(path), path.display());
            let repo = repo.with_context(|| {
                refusal!("{branch} is checked out in {place}, which cannot be opened")
                    .mend("if it is gone for good, run `git worktree prune`")
            })?;
            if let Some(operation) = operation_in(repo.raw.path()) {
                let undo = if operation == "bisect" { "reset" } else { "--abort" };
                bail!(refusal!("a `git {operation}` of {branch} is half done in {place}").mend(
                    format!("finish it, or run `git -C {} {operation} {undo}`", shell::quote(path))
                ));
            }
            if repo.working_tree().is_some() {
                ensure!(
                    checkout.replace(repo).is_none(),
                    refusal!(
                        "{branch} is checked out twice, and only one worktree could follow it"
                    )
                    .mend("`git worktree list` shows where")
                );
            }
        }
        Ok(Destination { repo: self, branch, checkout })
    }
}

impl Destination<'_> {
    /// Where the branch is checked out.
    pub fn folder(&self) -> Option<&Path> {
        self.checkout.as_ref()?.working_tree()
    }

    /// Those of `paths` that are edited, untracked or ignored where the branch is checked out. It
    /// is an early look, and the fast-forward has the last word.
    pub fn in_the_way(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let Some(checkout) = self.checkout.as_ref().filter(|_| !paths.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut status = checkout.git().command(["--literal-pathspecs", "status", "--porcelain"]);
        status.args(["-z", "--no-renames", "--untracked-files=all", "--ignored=traditional"]);
        status.args(["--ignore-submodules=all", "--"]).args(paths.iter().take(MOST_PATHS));
        let status = status.bytes()?;
        Ok(records(&status).filter_map(|record| Some(path_of(record.get(3..)?).into())).collect())
    }

    /// Moves the branch from `from` to `to`, and tells whether it did: not if it is elsewhere.
    pub fn advance(&self, from: CommitId, to: CommitId, shelter: &Shelter) -> Result<bool> {
        self.require_room(from, to)?;
        let mut pauses = LOCK_PATIENCE.into_iter().map(Duration::from_millis);
        while self.repo.tip(self.branch)? == Some(from) {
            let Err(error) = self.try_advance(from, to, shelter) else { return Ok(true) };
            match (self.repo.tip(self.branch)?, pauses.next()) {
                // Only a hook has failed.
                (Some(now), _) if now == to => return Ok(true),
                (now, _) if now != Some(from) => break,
                (_, Some(pause)) if self.is_about_a_lock(&error) => thread::sleep(pause),
                _ => return Err(error),
            }
        }
        Ok(false)
    }

    /// Whether git names one of its own lock files, and not one such as `Cargo.lock`.
    fn is_about_a_lock(&self, error: &anyhow::Error) -> bool {
        let said = error.to_string();
        let locked = ["index", "HEAD", "packed-refs", &self.branch.reference()];
        locked.iter().any(|file| said.contains(&format!("{file}.lock")))
    }

    /// git would leave the user's files half written.
    fn require_room(&self, from: CommitId, to: CommitId) -> Result<()> {
        let Some((checkout, folder)) = self.checkout.as_ref().zip(self.folder()) else {
            return Ok(());
        };
        let (repo, tree) = (self.repo, self.repo.tree_of(to)?);
        let changed = repo.changed_paths(repo.tree_of(from)?, tree)?;
        let (objects, tree) = (repo.raw.odb()?, repo.raw.find_tree(tree.0)?);
        let size = |path: &PathBuf| {
            Some(objects.read_header(tree.get_path(path).ok()?.id()).ok()?.0 as u64)
        };
        let files = changed.added.iter().chain(&changed.modified).filter_map(size);
        let above = changed.added.iter().flat_map(|path| path.ancestors().skip(1));
        let folders = above.collect::<HashSet<_>>().into_iter().map(|_| 1);
        let index = fs::metadata(checkout.raw.path().join("index")).map_or(0, |index| index.len());
        let sizes: Vec<_> =
            files.chain(folders).chain([index * 2]).chain([1; BOOKKEEPING]).collect();
        disk::require_room(folder, &sizes)
    }

    fn try_advance(&self, from: CommitId, to: CommitId, shelter: &Shelter) -> Result<()> {
        let (from, to) = (from.to_string(), to.to_string());
        let Some(checkout) = &self.checkout else {
            let update = ["update-ref", "-m", "vx land", &self.branch.reference(), &to, &from];
            return shelter.run(&mut self.repo.git().command(update));
        };
        ensure!(
            checkout.current_branch()?.as_ref() == Some(self.branch),
            refusal!("{} is no longer checked out where it was", self.branch).mend("try again")
        );
        let mut merge =
            checkout.git().command(["-c", "maintenance.auto=false", "merge", "--quiet"]);
        merge.args(["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", &to]);
        shelter.run(merge.env("GIT_REFLOG_ACTION", "vx land"))
    }
}
