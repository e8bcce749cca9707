//! A worktree that git cannot read, as after a power cut or a `git prune` beside a commit.
//!
//! A repair changes no file of the work. It makes git's own records agree with the objects that exist,
//! and keeps what can still be read of a commit that it gives up.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow};

use super::head::{OTHER_HEADS, commits_in};
use crate::git::concurrency::objects::damage_in;
use crate::git::program::{Run, is_transient, path_list, path_of, records};
use crate::git::status::NO_MONITOR;
use crate::git::status::scratch_index::{IndexCopy, ScratchIndex};
use crate::git::{BranchName, CommitId, Git, Link, Repo, Worktree};
use crate::os::streams;
use crate::store::atomic;

/// Records of `git ls-files --stage`.
type Entries = Vec<Vec<u8>>;

/// A task's branch, and its worktree if it has one.
pub struct TaskWorktree<'a> {
    pub repo: &'a Repo,
    pub worktree: Option<Worktree>,
    pub branch: &'a BranchName,
    /// A commit that is known to be whole.
    pub base: Option<CommitId>,
}

/// A branch or a HEAD has had to go back, since objects of its last commits are gone.
pub struct Loss {
    pub now: CommitId,
    /// A commit with what could still be read of the files that it had.
    pub kept: Option<CommitId>,
}

impl TaskWorktree<'_> {
    /// git's message, if it cannot read the branch, HEAD, a reflog, the index or a file.
    pub fn damage(&self) -> Result<Option<Error>> {
        let mut commits = match self.repo.tip(self.branch) {
            Ok(tip) => Vec::from_iter(tip),
            Err(error) => return Ok(Some(error)),
        };
        commits.extend(self.branch_log());
        let mut list = self.repo.git().command(["rev-list"]);
        if let Some(worktree) = &self.worktree {
            if worktree.branch().is_none() && worktree.head(self.repo)?.is_none() {
                return Ok(Some(anyhow!("its HEAD names no branch and no commit")));
            }
            commits.extend(
                worktree.head(self.repo).ok().flatten().into_iter().chain(worktree.head_history()),
            );
            commits.extend(
                worktree.remembered_commits().into_iter().filter(|&it| self.repo.has_commit(it)),
            );
            list = worktree.remains().command(NO_MONITOR);
            list.args(["rev-list", "--single-worktree", "--indexed-objects"]);
        }
        if let Some(error) = self.repo.missing_object(list, &commits, self.base)? {
            return Ok(Some(error));
        }
        let Some(git) = self.worktree.as_ref().and_then(|it| it.git().ok()) else {
            return Ok(None);
        };
        damage_in(git.status().and_then(|status| IndexCopy::of(&git, &status)?.try_reading()))
    }

    /// Repairs what can be, and tells of each commit that had to be given up.
    pub fn repair(&self) -> Result<Vec<Loss>> {
        if let Some(worktree) = &self.worktree {
            worktree.remove_dead_locks(self.branch)?;
            if worktree.link() == Link::Sound {
                atomic::grant_access(worktree.path());
            }
            atomic::write(&worktree.git_dir().join("commondir"), b"../..\n")?;
            if worktree.branch().is_none() && worktree.head(self.repo)?.is_none() {
                worktree.attach(self.branch)?;
            }
        }
        let mut losses = Vec::new();
        // git looks at no index under a branch that it cannot read.
        if self.repo.tip(self.branch).is_err() {
            losses.extend(self.repair_branch()?);
        }
        // This may bring back the very objects that the commits lack.
        self.worktree.iter().try_for_each(|worktree| self.store_lost_files(worktree))?;
        losses.extend(self.repair_branch()?);
        self.repair_reflog(self.repo.common_dir(), &self.branch.reference())?;
        if let Some(worktree) = &self.worktree {
            losses.extend(self.repair_head(worktree)?);
            self.repair_index(worktree)?;
            self.repair_reflog(worktree.git_dir(), "HEAD")?;
        }
        Ok(losses)
    }

    /// Drops each entry that names a commit which is not whole. `git reflog expire --stale-fix` would
    /// fail for as long as any other branch is damaged.
    fn repair_reflog(&self, git_dir: &Path, name: &str) -> Result<()> {
        let (log, locks) = (git_dir.join("logs").join(name), self.repo.locks());
        let mut broken = Vec::new();
        for commit in commits_in(&log).into_iter().collect::<HashSet<_>>() {
            broken.extend((!self.is_whole(commit)?).then(|| commit.to_string()));
        }
        if broken.is_empty() {
            return Ok(());
        }
        // git writes a reflog under the lock of its ref, which a packed one may lack the folder for.
        let reference = git_dir.join(name);
        if let Some(folder) = reference.parent() {
            fs::create_dir_all(folder)?;
        }
        let _lock = locks.take(&reference)?;
        let is_sound = |entry: &&[u8]| {
            let mut ids = entry.split(|&byte| byte == b' ').take(2);
            !ids.any(|id| broken.iter().any(|it| it.as_bytes() == id))
        };
        let entries = fs::read(&log)?;
        let sound: Vec<_> =
            entries.split_inclusive(|&byte| byte == b'\n').filter(is_sound).collect();
        locks.take(&log)?.commit(&sound.concat())
    }

    fn branch_log(&self) -> Vec<CommitId> {
        commits_in(&self.repo.common_dir().join("logs").join(self.branch.reference()))
    }

    fn is_whole(&self, commit: CommitId) -> Result<bool> {
        self.repo.is_whole(&[commit], self.base)
    }

    /// Whether a ref could be `read`, and names a whole commit or none.
    fn is_sound(&self, read: &Result<Option<CommitId>>) -> Result<bool> {
        match *read {
            Ok(Some(commit)) => self.is_whole(commit),
            Ok(None) => Ok(true),
            Err(_) => Ok(false),
        }
    }

    /// The last of `commits` that is whole, or else the base.
    fn newest_whole(&self, commits: &[CommitId]) -> Result<CommitId> {
        for &commit in commits.iter().rev() {
            if self.is_whole(commit)? {
                return Ok(commit);
            }
        }
        self.base.context("none of its commits is whole")
    }

    /// Keeps the files of `lost` that can still be read, in a commit on `now`.
    fn give_up(&self, lost: Option<CommitId>, now: CommitId) -> Result<Loss> {
        let files = lost.and_then(|lost| self.repo.tree_of(lost).ok());
        let (repo, whole) = (self.repo, self.repo.tree_of(now)?);
        let files =
            files.map(|files| repo.readable_part(files, Some(whole))).transpose()?.flatten();
        let keep = |files| {
            let kept =
                repo.record_commit(files, &[now], "What vx could still read of a damaged commit")?;
            repo.keep_put_back(kept, now).map(|()| kept)
        };
        Ok(Loss { now, kept: files.map(keep).transpose()? })
    }

    fn repair_branch(&self) -> Result<Option<Loss>> {
        let tip = self.repo.tip(self.branch);
        if self.is_sound(&tip)? {
            return Ok(None);
        }
        let (log, tip) = (self.branch_log(), tip.ok().flatten());
        let (last, commit) = (tip.or(log.last().copied()), self.newest_whole(&log)?);
        let loss = (last != Some(commit)).then(|| self.give_up(last, commit)).transpose()?;
        if let Some(tip) = tip {
            self.repo.move_branch(self.branch, tip, commit)?;
        } else {
            // git changes no ref that it cannot read.
            let lock =
                self.repo.locks().take(&self.repo.common_dir().join(self.branch.reference()))?;
            lock.commit(format!("{commit}\n").as_bytes())?;
        }
        Ok(loss)
    }

    fn repair_head(&self, worktree: &Worktree) -> Result<Option<Loss>> {
        for file in OTHER_HEADS.map(|name| worktree.git_dir().join(name)) {
            if !self.repo.is_whole(&commits_in(&file), self.base)? {
                atomic::remove(&file)?;
            }
        }
        let head = worktree.head(self.repo);
        if self.is_sound(&head)? {
            return Ok(None);
        }
        let commit = self.newest_whole(&worktree.head_history())?;
        let loss = self.give_up(head.ok().flatten(), commit)?;
        worktree.detach(commit).map(|()| Some(loss))
    }

    /// The entries of the index whose object exists, and the others. None, if the index is unreadable.
    fn index_entries(&self, git: &Git) -> Result<Option<(Entries, Entries)>> {
        let listed = match git.command(NO_MONITOR).args(["ls-files", "--stage", "-z"]).bytes() {
            Ok(listed) => listed,
            Err(error) => return if is_transient(&error) { Err(error) } else { Ok(None) },
        };
        let objects = self.repo.raw.odb()?;
        // `<mode> <id> <stage>\t<path>`
        Ok(Some(records(&listed).map(<[u8]>::to_vec).partition(|entry| {
            let id = str::from_utf8(&entry[7..47]).ok().and_then(|id| id.parse().ok());
            entry.starts_with(b"160000") || id.is_some_and(|id| objects.exists(id))
        })))
    }

    /// Writes the object of each file in the index again, where that is gone.
    fn store_lost_files(&self, worktree: &Worktree) -> Result<()> {
        let Ok(git) = worktree.git() else { return Ok(()) };
        let Some((_, lost)) = self.index_entries(&git)? else { return Ok(()) };
        let paths = lost.iter().map(|entry| path_of(&entry[50..]));
        let paths = paths.filter(|path| git.folder().join(path).symlink_metadata().is_ok());
        let scratch = ScratchIndex::empty(&git)?;
        let mut store = scratch.command(["update-index", "--add", "-z", "--stdin"]);
        damage_in(store.stdin(path_list(paths)?).run()).map(drop)
    }

    /// Keeps each entry whose object exists. An index that cannot be read at all gives way to HEAD's.
    fn repair_index(&self, worktree: &Worktree) -> Result<()> {
        let git = worktree.remains();
        let objects = git.command(["rev-list", "--single-worktree", "--indexed-objects"]);
        if self.repo.missing_object(objects, &[], None)?.is_none() {
            return Ok(());
        }
        let index = worktree.git_dir().join("index");
        let lock = worktree.locks().take(&index)?;
        let scratch = if let Some((whole, _)) = self.index_entries(&git)? {
            let entries: Vec<u8> =
                whole.iter().flat_map(|it| it.iter().chain(&[0]).copied()).collect();
            let scratch = ScratchIndex::empty(&git)?;
            scratch
                .command(["update-index", "-z", "--index-info"])
                .stdin(streams::input(&entries)?)
                .run()?;
            scratch
        } else {
            ScratchIndex::of_commit(
                &git,
                worktree.head(self.repo)?.or(self.base).context("it has no commit")?,
            )?
        };
        match atomic::if_present(fs::read(scratch.path()))? {
            Some(bytes) => lock.commit(&bytes)?,
            None => atomic::remove(&index).map(|()| drop(lock))?,
        }
        if worktree.link() == Link::Sound && git.is_sparse()? {
            git.command(NO_MONITOR).args(["sparse-checkout", "reapply"]).run()?;
        }
        Ok(())
    }
}

impl Worktree {
    /// Cuts the folder off from its registration, so that git is no longer asked about its files.
    pub fn disown_folder(&self) -> Result<()> {
        let link = &self.path().join(".git");
        atomic::remove(link)?;
        fs::create_dir(link).with_context(|| format!("cannot write {}", link.display()))
    }
}
