//! The linked worktrees that `vx` makes.
//!
//! A registration is a few small files, which gitrepository-layout(5) describes. git and libgit2
//! both write them one by one in place, so that two at once can trip over each other and a kill
//! leaves half of one. Here it is drafted aside, and appears and goes by a rename.

pub(super) mod checkout;
pub(super) mod filters;
pub(super) mod head;
pub(super) mod put_back;
pub(super) mod rebase;
pub(super) mod repair;
pub(super) mod submodules;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::concurrency::locks::Locks;
use super::program::{Run, path_of};
use super::{BranchName, CommitId, Git, Repo, WorktreeStatus};
use crate::store::atomic::{self, if_present};
use crate::store::input;
use crate::store::{GitDir, SandboxedCamp};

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

/// A name is never used twice, so a git that outlived a killed `vx` cannot reach a new worktree.
fn new_name() -> String {
    format!("{:08x}", fastrand::u32(..))
}

impl Repo {
    /// Registers a worktree with no files yet, detached at `commit` and locked against pruning.
    pub fn register_worktree(&self, path: &Path, commit: CommitId) -> Result<Worktree> {
        let layout = GitDir::at(self.common_dir());
        let name = new_name();
        let worktree = Worktree { path: path.to_owned(), git_dir: layout.registration(&name) };
        let register = || -> Result<()> {
            let draft = layout.draft_registration(&name);
            fs::create_dir(&draft)?;
            fs::write(draft.join("gitdir"), line(b"", &path.join(".git")))?;
            fs::write(draft.join("commondir"), "../..\n")?;
            fs::write(draft.join("HEAD"), format!("{commit}\n"))?;
            fs::write(draft.join("locked"), "a camp of vx\n")?;
            fs::create_dir_all(layout.registrations())?;
            fs::rename(draft, &worktree.git_dir)?;
            atomic::make_parent(path)?;
            fs::create_dir_all(path)?;
            worktree.relink()
        };
        register().with_context(|| {
            let _ = fs::remove_dir_all(layout.draft_registration(&name));
            format!("cannot register a worktree at {}", path.display())
        })?;
        Ok(worktree)
    }

    /// What killed commands have left of registrations that they were making or removing.
    pub fn leftover_registrations(&self) -> Result<Vec<PathBuf>> {
        let layout = GitDir::at(self.common_dir());
        let is_draft = |path: &PathBuf| {
            let name = path.file_stem().and_then(|name| name.to_str()?.rsplit('-').next());
            name.is_some_and(|name| layout.draft_registration(name) == *path) && path.is_dir()
        };
        let mut drafts: Vec<_> =
            atomic::entries(self.common_dir())?.into_iter().filter(is_draft).collect();
        if !drafts.is_empty() {
            // A live command has one only for a moment.
            thread::sleep(Duration::from_millis(500));
            drafts.retain(|draft| draft.exists());
        }
        Ok(drafts)
    }

    /// Renames it first, so that a command which was only slow fails, and registers no half of it.
    pub fn remove_leftover_registration(&self, draft: &Path) -> Result<()> {
        let aside = GitDir::at(self.common_dir()).draft_registration(&new_name());
        if_present(fs::rename(draft, &aside))?;
        atomic::remove_all(&aside)
    }

    /// The worktrees that `vx` registered. In a copy of a repository, these include the original's.
    pub fn own_worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees = self.linked_worktrees()?;
        worktrees.retain(|worktree| worktree.name().is_some());
        Ok(worktrees)
    }

    /// The worktree that `vx` registered at `path`. One that has moved there, as with the whole
    /// home, is told of its new place.
    pub fn own_worktree_at(&self, path: &Path) -> Result<Option<Worktree>> {
        let all = self.own_worktrees()?;
        if let Some(worktree) = all.iter().find(|worktree| worktree.path == path) {
            return Ok(Some(worktree.clone()));
        }
        let claimed = named_git_dir(path).filter(|_| !path.is_symlink());
        let name = claimed.as_deref().and_then(Path::file_name);
        let has_moved = |old: &Worktree| old.git_dir.file_name() == name && !old.path.exists();
        let Some(Worktree { git_dir, .. }) = all.into_iter().find(has_moved) else {
            return Ok(None);
        };
        atomic::write(&git_dir.join("gitdir"), &line(b"", &path.join(".git")))?;
        Ok(Some(Worktree { path: path.to_owned(), git_dir }))
    }

    fn linked_worktrees(&self) -> Result<Vec<Worktree>> {
        let git_dirs = atomic::entries(&GitDir::at(self.common_dir()).registrations())?;
        Ok(git_dirs.into_iter().filter_map(Worktree::registered_at).collect())
    }

    /// The folder of every linked worktree, the user's and the camps.
    pub fn linked_folders(&self) -> Result<Vec<PathBuf>> {
        Ok(self.linked_worktrees()?.into_iter().map(|worktree| worktree.path).collect())
    }

    /// The worktrees that have `branch` checked out, or are rebasing or bisecting it.
    pub fn worktrees_using(&self, branch: &BranchName) -> Result<Vec<PathBuf>> {
        let (short, full) = (branch.to_string(), self.real_name(&branch.reference()));
        let uses = |git_dir: &Path| {
            let read = |file: &str| read_line(&git_dir.join(file));
            let head = read("HEAD").and_then(|head| Some(head.strip_prefix("ref: ")?.to_owned()));
            // There may be hundreds, and one on a branch is in no rebase of another.
            if is_camp(git_dir) && head.is_some() {
                return head.as_ref() == Some(&full);
            }
            let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"].map(read);
            rebased.into_iter().chain([head]).flatten().any(|name| self.real_name(&name) == full)
                || read("BISECT_START").as_ref() == Some(&short)
        };
        let git_dirs = atomic::entries(&GitDir::at(self.common_dir()).registrations())?;
        let linked = git_dirs
            .into_iter()
            .filter(|git_dir| uses(git_dir))
            .filter_map(Worktree::registered_at);
        let mut paths: Vec<_> = linked.map(|other| other.path).collect();
        if uses(self.common_dir()) {
            paths.push(self.root()?);
        }
        Ok(paths)
    }

    /// A branch may be another's alias, as a `master` that is kept for `main`.
    fn real_name(&self, reference: &str) -> String {
        let real = self.raw.find_reference(reference).and_then(|found| found.resolve());
        real.as_ref().ok().and_then(|real| real.name().ok()).unwrap_or(reference).to_owned()
    }
}

impl Worktree {
    fn registered_at(git_dir: PathBuf) -> Option<Self> {
        let link = fs::read(git_dir.join("gitdir")).ok()?;
        let path = git_dir.join(path_of(link.trim_ascii_end()).parent()?);
        Some(Self { path, git_dir })
    }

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

    fn name(&self) -> Option<&str> {
        self.git_dir.file_name()?.to_str()?.strip_prefix(PREFIX)
    }

    pub fn link(&self) -> Link {
        Link::of(&self.path, Some(self))
    }

    /// git in the worktree's folder, for a command that changes it. Without this check, git would
    /// go wherever the folder's `.git` leads, or to a repository above it.
    pub(super) fn git(&self) -> Result<Git> {
        let sound = self.link() == Link::Sound;
        anyhow::ensure!(sound, "{} is not a worktree that vx made", self.path.display());
        Ok(Git::at(&self.path))
    }

    /// Points the folder at its registration.
    pub fn relink(&self) -> Result<()> {
        let link = self.path.join(".git");
        // It may be a link, which must not be written through.
        atomic::remove(&link)?;
        let written = fs::write(&link, line(b"gitdir: ", &self.git_dir));
        written.with_context(|| format!("cannot write {}", link.display()))
    }

    /// Removes the registration, and with it the worktree's HEAD and index.
    pub fn unregister(self, repo: &Repo) -> Result<()> {
        let aside =
            GitDir::at(repo.common_dir()).draft_registration(self.name().unwrap_or_default());
        let moved = atomic::rename(&self.git_dir, &aside);
        moved.with_context(|| format!("cannot remove {}", self.git_dir.display()))?;
        atomic::remove_all(&aside)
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
