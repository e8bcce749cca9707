//! The linked worktrees that `vx` makes.

pub(super) mod checkout;
pub(super) mod filters;
pub(super) mod head;
pub(super) mod put_back;
pub(super) mod rebase;
mod registration;
pub(super) mod repair;
pub(super) mod submodules;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::concurrency::locks::Locks;
use super::program::{Run, path_of};
use super::{BranchName, Git, Repo, WorktreeStatus};
use crate::store::atomic::{self, if_present};
use crate::store::{SandboxedCamp, input};

/// The start of the name of each registration of ours.
const PREFIX: &str = "vexillum-";

/// A linked worktree that `vx` registered. There is no way to get one for any other folder.
#[derive(Clone, Debug)]
pub struct Worktree {
    path: PathBuf,
    /// Its own git directory, `worktrees/<name>`.
    git_dir: PathBuf,
}

/// How a registration and its folder stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Sound,
    /// The folder is gone, or empty.
    Missing,
    /// The folder's `.git` is gone, or leads nowhere.
    Broken,
    /// The folder is a link, or belongs to another repository.
    Foreign,
}

impl Link {
    /// How the folder at `path` stands to its registration, or to the lack of one.
    pub fn of(path: &Path, worktree: Option<&Worktree>) -> Self {
        let Ok(folder) = path.symlink_metadata() else { return Self::Missing };
        if folder.is_dir() && fs::read_dir(path).is_ok_and(|mut inside| inside.next().is_none()) {
            return Self::Missing;
        }
        let Some(worktree) = worktree.filter(|_| folder.is_dir()) else { return Self::Foreign };
        if path.join(".git").symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Self::Foreign;
        }
        match git_dir_of(path) {
            None => Self::Broken,
            Some(found) if found == worktree.git_dir => Self::Sound,
            Some(_) => Self::Foreign,
        }
    }
}

impl Worktree {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_sandboxed(&self) -> bool {
        SandboxedCamp::around(&self.path).is_some()
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub(super) fn common_dir(&self) -> &Path {
        self.git_dir.ancestors().nth(2).expect("a registration lies in `worktrees`")
    }

    pub(super) fn locks(&self) -> Locks<'_> {
        Locks::of(self.common_dir())
    }

    /// Removes the locks that killed gits have left on the worktree, and on `branch`.
    pub fn remove_dead_locks(&self, branch: &BranchName) -> Result<()> {
        let locks = self.locks();
        locks.remove_dead(Locks::in_git_dir(&self.git_dir).chain(locks.of_ref(&branch.reference())))
    }

    pub fn link(&self) -> Link {
        Link::of(&self.path, Some(self))
    }

    /// git in the worktree's folder, for a command that changes it. Without this check, git would
    /// go wherever the folder's `.git` leads, or to a repository above it.
    pub(super) fn git(&self) -> Result<Git> {
        let sound = self.link() == Link::Sound;
        ensure!(sound, "{} is not a worktree that vx made", self.path.display());
        Ok(Git::at(&self.path))
    }

    /// git where the worktree's work is: in its folder, or in its index if that is all there is.
    pub fn remains(&self) -> Git {
        self.git().unwrap_or_else(|_| Git::at(&self.git_dir))
    }

    pub fn status(&self) -> Result<WorktreeStatus> {
        self.git().map_or_else(|_| self.remains().index_status(), |git| git.status())
    }

    /// As [`status`](Self::status) for a worktree that has just been reset. It saves what it learns
    /// in the index, so that the next look need not read any file.
    pub fn refresh(&self) -> Result<WorktreeStatus> {
        self.git()?.refresh()
    }

    /// Gives the worktree the config and sparse patterns of `source`, as `git worktree add` does, and
    /// the state of its filters.
    pub fn configure_like(&self, source: &Repo) -> Result<()> {
        for file in ["config.worktree", "info/sparse-checkout"] {
            let copy = self.git_dir.join(file);
            atomic::remove(&copy)?;
            if let Some(bytes) = if_present(fs::read(source.raw.path().join(file)))? {
                atomic::make_parent(&copy)?;
                fs::write(&copy, bytes)
                    .with_context(|| format!("cannot write {}", copy.display()))?;
            }
        }
        let config = self.git_dir.join("config.worktree");
        if config.exists() {
            unset(&config, &["core.bare", "core.worktree"])?;
        }
        self.link_filter_state(source)
    }
}

/// Takes `keys` out of a config file, if they are in it.
pub(super) fn unset(config: &Path, keys: &[&str]) -> Result<()> {
    for key in keys {
        let mut command = Git::at("/").command(["config", "--file"]);
        command.arg(config).args(["--unset-all", key]).attempt()?;
    }
    Ok(())
}

/// Whether `git_dir` is that of a worktree which `vx` registered.
pub(super) fn is_camp(git_dir: &Path) -> bool {
    git_dir.file_name().is_some_and(|name| name.as_bytes().starts_with(PREFIX.as_bytes()))
        && git_dir.parent().is_some_and(|folder| folder.ends_with("worktrees"))
}

/// Where the `.git` in `folder` leads.
pub(super) fn git_dir_of(folder: &Path) -> Option<PathBuf> {
    named_git_dir(folder)?.canonicalize().ok()
}

fn named_git_dir(folder: &Path) -> Option<PathBuf> {
    // git-annex, for one, turns the file into a link.
    if let Ok(target) = fs::read_link(folder.join(".git")) {
        return Some(folder.join(target));
    }
    let link = input::bytes(&folder.join(".git")).ok()??;
    Some(folder.join(path_of(link.strip_prefix(b"gitdir: ")?.trim_ascii_end())))
}

pub(super) fn line(label: &[u8], path: &Path) -> Vec<u8> {
    [label, path.as_os_str().as_bytes(), b"\n"].concat()
}

pub(super) fn read_line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
}
