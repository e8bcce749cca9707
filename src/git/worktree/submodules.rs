//! Repositories inside a worktree: its submodules, and those that a soldier made.
//!
//! A camp's submodule is a clone of the project's own copy, with its git directory inside it. So it
//! needs no network, writes to no config of the user's, and can be moved away whole.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::{git_dir_of, unset};
use crate::git::program::Run;
use crate::git::{CommitId, Git, Repo, Worktree, WorktreeStatus, is_real_folder};
use crate::progress::Progress;
use crate::store::atomic::{self, remove_all};

/// In a submodule's clone, the commit that it was handed. That one is nobody's own work.
const GIVEN: &str = "refs/vexillum/given";

const LOCAL: [&str; 2] = ["-c", "protocol.file.allow=always"];

/// What becomes of the commits and edits that a submodule has of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Keep,
    Discard,
}

impl Worktree {
    /// Checks out each submodule that `source` has initialised, at the commit that the index names.
    /// One that cannot be is left empty, with a warning. Work in them is thrown away.
    pub fn sync_submodules(&self, source: &Path, progress: &dyn Progress) -> Result<()> {
        sync_submodules(&self.git()?, source, Work::Discard, progress)
    }

    /// [`Self::sync_submodules`] for a camp that is in use. One that holds work is never removed,
    /// forced or cleaned.
    pub fn follow_submodules(&self, source: &Path, progress: &dyn Progress) -> Result<()> {
        sync_submodules(&self.git()?, source, Work::Keep, progress)
    }

    /// [`Self::follow_submodules`], but only if each is still at the commit that it was handed.
    pub fn catch_up_submodules(&self, source: &Path, progress: &dyn Progress) -> Result<()> {
        let git = self.git()?;
        for clone in git.gitlinks()?.iter().filter_map(|(path, _)| git.inner(path)) {
            let clone = Repo::open(clone.folder())?;
            if clone.head()? != clone.resolve(GIVEN)? {
                return Ok(());
            }
        }
        self.follow_submodules(source, progress)
    }

    /// The submodules that `to` sets, since `from`, to a commit that only this worktree has: it is
    /// neither in the copy under `source` nor known to be on a remote.
    pub fn unshared_submodules(
        &self,
        repo: &Repo,
        (from, to): (CommitId, CommitId),
        source: &Path,
    ) -> Result<Vec<PathBuf>> {
        let changed = repo.changed_between(from, to)?;
        let (tree, mut unshared) = (repo.raw.find_commit(to.0)?.tree()?, Vec::new());
        for path in changed.added.into_iter().chain(changed.modified) {
            let entry = tree.get_path(&path)?;
            let commit = CommitId(entry.id());
            if entry.kind() != Some(git2::ObjectType::Commit)
                || Repo::open(&source.join(&path)).is_ok_and(|copy| copy.has_commit(commit))
            {
                continue;
            }
            let is_unshared = match Git::at(self.path()).inner(&path) {
                Some(clone) => {
                    let unpushed = ["rev-list", "-n1", &commit.to_string(), "--not", "--remotes"];
                    !clone.command(unpushed).bytes()?.is_empty()
                }
                None => self.modules_with_work().contains(&Path::new("modules").join(&path)),
            };
            unshared.extend(is_unshared.then_some(path));
        }
        Ok(unshared)
    }

    /// The paths in the worktree that hold work which no tree can.
    pub fn nested_work(&self, status: &WorktreeStatus) -> Vec<PathBuf> {
        nested_work(&Git::at(self.path()), status)
    }

    /// The git directories that `git submodule` keeps for this worktree and that hold commits of
    /// their own, from the worktree's git directory. They outlive a `git rm` of their submodule.
    pub fn modules_with_work(&self) -> Vec<PathBuf> {
        let walk = WalkDir::new(self.git_dir().join("modules")).into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != "objects").flatten();
        let git_dirs = entries
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.join("objects").is_dir() && has_own_commits(path).unwrap_or(true));
        git_dirs.filter_map(|path| Some(path.strip_prefix(self.git_dir()).ok()?.into())).collect()
    }

    /// If the repository at `path` has its git directory in the worktree's, moves that into it.
    pub fn make_self_contained(&self, path: &Path) -> Result<()> {
        let folder = self.path().join(path);
        let modules = self.git_dir().join("modules");
        let Some(git_dir) = git_dir_of(&folder).filter(|at| at.starts_with(modules)) else {
            return Ok(());
        };
        atomic::remove(&folder.join(".git"))?;
        self.release_module(&git_dir, &folder.join(".git"))
    }

    /// Moves a submodule's git directory out of the worktree's, and unties it from its old folder.
    pub fn release_module(&self, module: &Path, to: &Path) -> Result<()> {
        let git_dir = self.git_dir().join(module);
        unset(&git_dir.join("config"), &["core.worktree"])?;
        atomic::relocate(&git_dir, to)
    }
}

fn nested_work(git: &Git, status: &WorktreeStatus) -> Vec<PathBuf> {
    // One that cannot be read may hold anything.
    let has_work =
        |path: &&PathBuf| git.inner(path).is_some_and(|at| has_work(&at).unwrap_or(true));
    let mut paths = status.strays.clone();
    paths.extend(status.submodules.iter().filter(has_work).cloned());
    paths.sort();
    paths.dedup();
    paths
}

fn has_work(submodule: &Git) -> Result<bool> {
    if has_own_commits(&submodule.folder().join(".git"))? {
        return Ok(true);
    }
    let status = submodule.status()?;
    Ok(!status.changes.is_empty() || !nested_work(submodule, &status).is_empty())
}

fn has_own_commits(git_dir: &Path) -> Result<bool> {
    // Its own working tree may be gone, and git would insist on it.
    let above = git_dir.parent().unwrap_or(git_dir);
    let mut command = Git::at(above).command(["--work-tree=.", "--git-dir"]);
    command.arg(git_dir).args(["rev-list", "-n1", "--ignore-missing", "HEAD", "--branches"]);
    Ok(!command.args(["--reflog", "--not", "--remotes", GIVEN]).bytes()?.is_empty())
}

fn sync_submodules(git: &Git, source: &Path, work: Work, progress: &dyn Progress) -> Result<()> {
    if ![git.folder(), source].iter().any(|top| top.join(".gitmodules").exists()) {
        return Ok(());
    }
    for (path, commit) in git.gitlinks()? {
        // A sparse checkout may lack it.
        if !is_real_folder(git.folder(), &path) {
            continue;
        }
        let folder = git.folder().join(&path);
        let original = source.join(&path);
        if work == Work::Keep && must_stay(&folder, commit)? {
            if let Some(clone) = git.inner(&path) {
                match follow(&clone, &original, commit) {
                    Ok(()) => sync_submodules(&clone, &original, work, progress)?,
                    Err(error) => progress.warn(&format!(
                        "the submodule {} is left as it is in the camp: {error:#}",
                        path.display()
                    )),
                }
            }
            continue;
        }
        if let Ok(copy) = Repo::open(&original) {
            match check_out(&Git::at(&folder), &copy, commit) {
                Ok(()) => {
                    sync_submodules(&Git::at(folder), &original, work, progress)?;
                    continue;
                }
                Err(error) => progress.warn(&format!(
                    "the submodule {} is left empty in the camp: {error:#}",
                    path.display()
                )),
            }
        }
        remove_all(&folder)?;
        fs::create_dir(&folder)?;
    }
    Ok(())
}

/// Whether a submodule's folder is right as it is, or holds anything that `vx` did not put there.
fn must_stay(folder: &Path, commit: CommitId) -> Result<bool> {
    if !folder.join(".git").is_dir() {
        return Ok(fs::read_dir(folder)?.next().is_some());
    }
    Ok(is_at(folder, commit) || has_work(&Git::at(folder)).unwrap_or(true))
}

fn is_at(folder: &Path, commit: CommitId) -> bool {
    Repo::open(folder).and_then(|clone| clone.head()).is_ok_and(|head| head == Some(commit))
}

/// Checks `commit` out unless that would overwrite something. The reflog keeps where it was.
fn follow(clone: &Git, original: &Path, commit: CommitId) -> Result<()> {
    if is_at(clone.folder(), commit) {
        return Ok(());
    }
    fetch(clone, original, commit)?;
    let mut checkout = clone.command(["-c", "core.logAllRefUpdates=true", "checkout", "--quiet"]);
    checkout.args(["--detach", "--no-overwrite-ignore", "--no-recurse-submodules"]);
    checkout.arg(commit.to_string()).run()
}

fn fetch(clone: &Git, from: &Path, commit: CommitId) -> Result<()> {
    if Repo::open(clone.folder())?.has_commit(commit) {
        return Ok(());
    }
    let options = ["fetch", "--quiet", "--no-recurse-submodules", "--update-shallow", "--"];
    clone.command(LOCAL).args(options).arg(from).arg(commit.to_string()).run()
}

fn check_out(clone: &Git, copy: &Repo, commit: CommitId) -> Result<()> {
    let lacking = || format!("your copy lacks {}; fetch that into it", commit.short());
    copy.raw.find_commit(commit.0).ok().with_context(lacking)?;
    let (git_dir, id) = (clone.folder().join(".git"), commit.to_string());
    if !git_dir.is_dir() {
        let options = ["clone", "--quiet", "--no-checkout", "--origin=origin", "--"];
        clone.command(LOCAL).args(options).arg(copy.common_dir()).arg(".").run()?;
        if let Some(url) = copy.config()?.get("remote.origin.url") {
            clone.command(["remote", "set-url", "--", "origin", url]).run()?;
        }
    }
    fetch(clone, copy.common_dir(), commit)?;
    let mut large_files = OsString::from("lfs.storage=");
    large_files.push(copy.common_dir().join("lfs"));
    let options = ["checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", &id];
    clone.command(["-c".into(), large_files]).args(options).run()?;
    clone.command(["clean", "-ffdq"]).run()?;
    clone.command(["update-ref", GIVEN, &id]).run()?;
    // The commits that it was handed before would look like its own.
    clone.command(["reflog", "expire", "--expire=all", "--all"]).run()
}
