//! A worktree that git cannot read, as after a power cut or a `git prune` beside a commit.
//!
//! A repair changes no file of the work. It makes git's own records agree with the objects that exist,
//! so that what a lost commit held shows as uncommitted.

use std::fs;

use anyhow::{Context, Error, Result, anyhow};

use super::head::{OTHER_HEADS, commits_in};
use super::objects::complaint_of;
use super::program::{Run, records};
use super::survey::NO_MONITOR;
use super::trees::{Scratch, ScratchIndex};
use super::{BranchName, CommitId, Link, Repo, Worktree};
use crate::os::streams;
use crate::store::atomic;

/// A task's branch, and its worktree if it has one.
pub struct Workplace<'a> {
    pub repo: &'a Repo,
    pub worktree: Option<Worktree>,
    pub branch: &'a BranchName,
    /// A commit that is known to be whole.
    pub base: Option<CommitId>,
}

impl Workplace<'_> {
    /// git's complaint, if it cannot read the branch, HEAD, a reflog, the index or a file.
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
                worktree.head(self.repo).ok().flatten().into_iter().chain(worktree.visited()),
            );
            commits.extend(
                worktree.remembered_commits().into_iter().filter(|&it| self.repo.has_commit(it)),
            );
            list = worktree.remains().command(NO_MONITOR);
            list.args(["rev-list", "--single-worktree", "--indexed-objects"]);
        }
        if let Some(error) = self.repo.lacking(list, &commits, self.base)? {
            return Ok(Some(error));
        }
        let Some(git) = self.worktree.as_ref().and_then(|it| it.git().ok()) else {
            return Ok(None);
        };
        complaint_of(git.survey().and_then(|survey| ScratchIndex::of(&git, &survey)?.try_reading()))
    }

    /// Repairs what can be, and gives the commit that the branch had to go back to, if it did.
    pub fn repair(&self) -> Result<Option<CommitId>> {
        let rewound = self.repair_branch()?;
        let mut logs = vec![self.branch.reference()];
        logs.retain(|_| !self.branch_log().is_empty());
        let mut git = self.repo.git();
        if let Some(worktree) = &self.worktree {
            worktree.remove_dead_locks(self.branch)?;
            if worktree.link() == Link::Sound {
                atomic::grant_access(worktree.path());
            }
            atomic::write(&worktree.git_dir().join("commondir"), b"../..\n")?;
            self.repair_head(worktree)?;
            self.repair_index(worktree)?;
            logs.extend((!worktree.visited().is_empty()).then(|| "HEAD".into()));
            git = worktree.remains();
        }
        let expire =
            ["reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never"];
        if !logs.is_empty() {
            git.command(expire).args(logs).run()?;
        }
        Ok(rewound)
    }

    fn branch_log(&self) -> Vec<CommitId> {
        commits_in(&self.repo.common_dir().join("logs").join(self.branch.reference()))
    }

    fn is_whole(&self, commit: CommitId) -> Result<bool> {
        self.repo.is_whole(&[commit], self.base)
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

    fn repair_branch(&self) -> Result<Option<CommitId>> {
        let tip = self.repo.tip(self.branch);
        if tip.as_ref().map_or(Ok(false), |tip| tip.map_or(Ok(true), |tip| self.is_whole(tip)))? {
            return Ok(None);
        }
        let commit = self.newest_whole(&self.branch_log())?;
        if let Ok(Some(tip)) = tip {
            self.repo.move_branch(self.branch, tip, commit)?;
        } else {
            // git changes no ref that it cannot read.
            let lock =
                self.repo.locks().take(&self.repo.common_dir().join(self.branch.reference()))?;
            lock.commit(format!("{commit}\n").as_bytes())?;
        }
        Ok(Some(commit))
    }

    fn repair_head(&self, worktree: &Worktree) -> Result<()> {
        for file in OTHER_HEADS.map(|name| worktree.git_dir().join(name)) {
            if !self.repo.is_whole(&commits_in(&file), self.base)? {
                atomic::remove(&file)?;
            }
        }
        match (worktree.branch(), worktree.head(self.repo)) {
            (Some(_), Ok(None)) => Ok(()),
            (_, Ok(Some(head))) if self.is_whole(head)? => Ok(()),
            (None, Ok(None)) => worktree.attach(self.branch),
            _ => worktree.detach(self.newest_whole(&worktree.visited())?),
        }
    }

    /// Keeps each entry whose object exists. An index that cannot be read at all gives way to HEAD's.
    fn repair_index(&self, worktree: &Worktree) -> Result<()> {
        let git = worktree.remains();
        let objects = git.command(["rev-list", "--single-worktree", "--indexed-objects"]);
        if self.repo.lacking(objects, &[], None)?.is_none() {
            return Ok(());
        }
        let index = worktree.git_dir().join("index");
        let lock = worktree.locks().take(&index)?;
        let scratch = if let Ok(listed) =
            git.command(NO_MONITOR).args(["ls-files", "--stage", "-z"]).bytes()
        {
            let objects = self.repo.raw.odb()?;
            // `<mode> <id> <stage>\t<path>`
            let exists = |entry: &&[u8]| {
                let id = str::from_utf8(&entry[7..47]).ok().and_then(|id| id.parse().ok());
                entry.starts_with(b"160000") || id.is_some_and(|id| objects.exists(id))
            };
            let entries: Vec<u8> = records(&listed)
                .filter(exists)
                .flat_map(|it| it.iter().chain(&[0]).copied())
                .collect();
            let scratch = Scratch::empty(&git)?;
            scratch
                .command(["update-index", "-z", "--index-info"])
                .stdin(streams::input(&entries)?)
                .run()?;
            scratch
        } else {
            Scratch::of_commit(
                &git,
                worktree.head(self.repo)?.or(self.base).context("it has no commit")?,
            )?
        };
        match atomic::if_present(fs::read(scratch.path()))? {
            Some(bytes) => lock.commit(&bytes),
            None => atomic::remove(&index),
        }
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
