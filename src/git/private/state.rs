//! Where a private git directory and its camp's worktree stand.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::worktree::head::{OPERATION_STATE, OTHER_HEADS, REFLOG_NOTE};
use crate::git::{BranchName, CommitId, Repo, Worktree};
use crate::store::{Document, SandboxDir, UntrustedFolder, atomic, short_hash};

/// What it has as links into the repository's own git directory.
pub const BORROWED: [&str; 2] = ["hooks", "git-crypt"];

pub struct PrivateGit<'a> {
    pub repo: &'a Repo,
    pub worktree: Worktree,
    pub sandbox: SandboxDir,
    /// An idle camp has none, and nothing in it is brought out.
    pub branch: Option<BranchName>,
}

/// Where both sides stood when they last agreed.
#[derive(Serialize, Deserialize)]
pub(super) struct Agreement {
    /// None while the worktree is being brought to the inside's state, so that a kill is made good.
    pub outside: Option<Outside>,
    pub inside: Inside,
}

impl Document for Agreement {}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Outside {
    pub head: Option<CommitId>,
    pub on: Option<BranchName>,
    pub tip: Option<CommitId>,
    /// A digest of HEAD's last move, which a reset to the same commit changes too.
    pub last_move: String,
}

/// Digests of when files were written there. Their contents are for the parcel to tell.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Inside {
    pub reflogs: String,
    pub refs: String,
    pub index: String,
}

impl PrivateGit<'_> {
    /// Whether a commit or a checkout on either side is worth a [`Self::reconcile`] now. This is cheap.
    pub fn has_moved(&self) -> bool {
        let (Some(agreed), inside) = (self.agreement(), self.inside()) else { return false };
        let is_busy_outside = self.worktree.git_dir().join("rebase-merge").exists();
        (agreed.inside.reflogs, agreed.inside.refs) != (inside.reflogs, inside.refs)
            || (!is_busy_outside && agreed.outside != self.outside().ok())
    }

    /// Whether it may hold work that has not come out.
    pub fn is_ahead(&self) -> bool {
        self.agreement().is_some_and(|it| it.outside.is_none() || it.inside != self.inside())
    }

    /// Throws it away, with whatever has not come out.
    pub fn discard(sandbox: &SandboxDir) -> Result<()> {
        atomic::remove(&sandbox.agreement())?;
        atomic::remove_all(&sandbox.git())
    }

    pub fn move_to(&self, path: &Path) -> Result<()> {
        if self.sandbox.git().exists() {
            atomic::relocate(&self.sandbox.git(), path)?;
        }
        Self::discard(&self.sandbox)
    }

    /// Removes the locks that killed gits have left in it. Nothing may be running in the sandbox.
    pub fn remove_locks(&self) -> Result<()> {
        let (folder, branch) = (self.folder()?, self.branch.iter().map(BranchName::reference));
        let names = ["index", "HEAD", "config", "packed-refs", "refs/stash", "AUTO_MERGE"];
        let names = names.into_iter().chain(OTHER_HEADS).map(str::to_owned);
        names.chain(branch).try_for_each(|name| folder.remove(name + ".lock"))
    }

    pub(super) fn agreement(&self) -> Option<Agreement> {
        let path = self.sandbox.agreement();
        // With a damaged one, the inside is taken to have moved.
        let (reflogs, refs, index) = Default::default();
        let unknown = Agreement { outside: None, inside: Inside { reflogs, refs, index } };
        Agreement::load(&path).unwrap_or(Some(unknown))
    }

    pub(super) fn agree(&self, outside: Outside, inside: Inside) -> Result<()> {
        Agreement { outside: Some(outside), inside }.save(&self.sandbox.agreement())
    }

    pub(super) fn outside(&self) -> Result<Outside> {
        let reflog = fs::read(self.worktree.git_dir().join("logs/HEAD")).unwrap_or_default();
        let mut moves = reflog.split_inclusive(|&byte| byte == b'\n');
        // A kill may have cut the last of our own lines short.
        let last_move =
            moves.rfind(|line| line.ends_with(b"\n") && !line.ends_with(REFLOG_NOTE.as_bytes()));
        Ok(Outside {
            head: self.worktree.head(self.repo)?,
            on: self.worktree.branch(),
            tip: self.branch.as_ref().map_or(Ok(None), |branch| self.repo.tip(branch))?,
            last_move: short_hash(last_move.unwrap_or_default()),
        })
    }

    pub(super) fn inside(&self) -> Inside {
        let stamp = |names: &[&str]| {
            let written = |name: &&str| {
                let file = self.sandbox.git().join(name).symlink_metadata().ok();
                format!("{:?}", file.map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec())))
            };
            short_hash(names.iter().map(written).collect::<String>())
        };
        let branch = self.branch.as_ref().map_or("HEAD".into(), BranchName::reference);
        Inside {
            reflogs: stamp(&["logs/HEAD", "logs/refs/stash"]),
            refs: stamp(&["HEAD", &branch]),
            index: stamp(&[&["index"], &OPERATION_STATE[..]].concat()),
        }
    }

    pub(super) fn folder(&self) -> Result<UntrustedFolder> {
        UntrustedFolder::open(&self.sandbox.git())
    }

    /// What it reads of the repository's own git directory.
    pub fn borrowed(repo: &Repo) -> Vec<PathBuf> {
        let shared = BORROWED.iter().chain(&["objects", "lfs", "modules"]);
        let objects = repo.common_dir().join("objects");
        let alternates = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        let alternates = alternates.lines().map(|line| objects.join(line));
        shared.map(|name| repo.common_dir().join(name)).chain(alternates).collect()
    }
}
