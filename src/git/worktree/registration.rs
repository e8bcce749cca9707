//! Registering a worktree with git, and finding those that are registered.
//!
//! A registration is a few small files, which gitrepository-layout(5) describes. git and libgit2
//! both write them one by one in place, so that two at once can trip over each other and a kill
//! leaves half of one. Here it is drafted aside, and appears and goes by a rename.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{PREFIX, is_camp, line, named_git_dir, read_line};
use crate::git::program::path_of;
use crate::git::{BranchName, CommitId, Repo, Worktree};
use crate::store::GitDir;
use crate::store::atomic::{self, if_present};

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

    /// One of those that is not `own`.
    pub fn other_worktree_using(
        &self,
        branch: &BranchName,
        own: Option<&Path>,
    ) -> Result<Option<PathBuf>> {
        Ok(self.worktrees_using(branch)?.into_iter().find(|path| Some(path.as_path()) != own))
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

    fn name(&self) -> Option<&str> {
        self.git_dir.file_name()?.to_str()?.strip_prefix(PREFIX)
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
}
