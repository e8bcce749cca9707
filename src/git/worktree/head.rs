//! Where a worktree's HEAD is and has been, and what is half done there. It is all read from the
//! worktree's git directory, so it is known even if the folder is gone.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::read_line;
use crate::git::{BranchName, CommitId, Repo, Worktree};
use crate::store::atomic::{self, remove_all};

/// What git keeps in a worktree's git directory during an operation, and the operation's name.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_START", "bisect"),
];

/// Names what is half done in the camp's sandbox, and on a second line its autostash. git's own state
/// for that stays inside, since it can name commands to run and branches to move.
pub(in crate::git) const OPERATION_IN_SANDBOX: &str = "vexillum-operation";

/// The end of each line that `vx` adds to the camp's reflog.
pub(in crate::git) const REFLOG_NOTE: &str = "\tin the sandbox\n";

/// All that git keeps of a half-done operation.
pub(in crate::git) const OPERATION_STATE: [&str; 11] = [
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "AUTO_MERGE",
    "BISECT_START",
    "CHERRY_PICK_HEAD",
    "MERGE_AUTOSTASH",
    "MERGE_HEAD",
    "MERGE_MSG",
    "REBASE_HEAD",
    "REVERT_HEAD",
];

/// In the state of a rebase, the order to sign. It stays behind, since no sandbox or machine has the key.
pub(in crate::git) const SIGNING_ORDER: &str = "gpg_sign_opt";

/// The files in a worktree's git directory that name a commit besides HEAD.
pub(in crate::git) const OTHER_HEADS: [&str; 4] =
    ["ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];

/// The git command that is half done in the worktree with this git directory.
pub(in crate::git) fn operation_in(git_dir: &Path) -> Option<&'static str> {
    let own = OPERATIONS.iter().find(|(file, _)| git_dir.join(file).exists());
    let noted = || {
        let noted = read_line(&git_dir.join(OPERATION_IN_SANDBOX))?;
        OPERATIONS.iter().find(|(_, name)| noted.lines().next() == Some(name))
    };
    own.or_else(noted).map(|(_, name)| *name)
}

/// The uncommitted work that a half-done rebase or merge has stashed there.
pub(in crate::git) fn autostash_in(git_dir: &Path) -> Option<CommitId> {
    ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH", OPERATION_IN_SANDBOX]
        .iter()
        .find_map(|file| commits_in(&git_dir.join(file)).pop())
}

/// The ids at the start of each line of a file, such as a reflog.
pub(in crate::git) fn commits_in(file: &Path) -> Vec<CommitId> {
    let bytes = fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let words = text.lines().flat_map(|line| line.split(' ').take(2));
    words.filter_map(|word| word.parse().ok()).filter(|id: &CommitId| !id.0.is_zero()).collect()
}

impl Worktree {
    /// The branch that is checked out.
    pub fn branch(&self) -> Option<BranchName> {
        read_line(&self.git_dir().join("HEAD"))?.strip_prefix("ref: refs/heads/")?.parse().ok()
    }

    pub fn head(&self, repo: &Repo) -> Result<Option<CommitId>> {
        self.branch().map_or_else(|| Ok(self.commits_in("HEAD").pop()), |branch| repo.tip(&branch))
    }

    /// Puts HEAD on `branch`, and leaves the files and the index as they are.
    pub fn attach(&self, branch: &BranchName) -> Result<()> {
        self.write_head(&format!("ref: {}", branch.reference()))
    }

    pub fn detach(&self, commit: CommitId) -> Result<()> {
        self.write_head(&commit.to_string())
    }

    fn write_head(&self, head: &str) -> Result<()> {
        self.locks().take(&self.git_dir().join("HEAD"))?.commit(format!("{head}\n").as_bytes())
    }

    /// The git command that is half done here, such as `rebase`.
    pub fn operation(&self) -> Option<&'static str> {
        operation_in(self.git_dir())
    }

    /// Removes git's state of whatever is half done here, and leaves the files and the index.
    pub(in crate::git) fn forget_operation(&self) -> Result<()> {
        OPERATION_STATE.iter().try_for_each(|name| remove_all(&self.git_dir().join(name)))
    }

    /// Notes what is half done in the camp's sandbox, or on its machine.
    pub(in crate::git) fn note_operation_elsewhere(
        &self,
        name: Option<&str>,
        autostash: Option<CommitId>,
    ) -> Result<()> {
        let path = self.git_dir().join(OPERATION_IN_SANDBOX);
        let Some(name) = name.and_then(|name| name.lines().next()) else {
            return atomic::remove(&path);
        };
        let autostash = autostash.map(|it| it.to_string()).unwrap_or_default();
        atomic::write(&path, format!("{name}\n{autostash}\n").as_bytes())
    }

    /// Has the reflog keep commits that were made elsewhere.
    pub(in crate::git) fn remember(&self, commits: impl Iterator<Item = CommitId>) -> Result<()> {
        let mut known: HashSet<_> = self.head_history().into_iter().collect();
        let now = Timestamp::now().as_second();
        let line = |commit| format!("{commit} {commit} vx <vx@localhost> {now} +0000{REFLOG_NOTE}");
        let lines: String = commits.filter(|&commit| known.insert(commit)).map(line).collect();
        let reflog = self.git_dir().join("logs/HEAD");
        atomic::make_parent(&reflog)?;
        let file = File::options().create(true).append(true).open(&reflog);
        let written = file.and_then(|mut file| file.write_all(lines.as_bytes()));
        written.with_context(|| format!("cannot write {}", reflog.display()))
    }

    /// The uncommitted work that a half-done rebase or merge has stashed.
    pub fn autostash(&self) -> Option<CommitId> {
        autostash_in(self.git_dir())
    }

    /// The commits that only this worktree may know of: where HEAD has been, and what a half-done
    /// operation has in hand.
    pub fn remembered_commits(&self) -> Vec<CommitId> {
        OTHER_HEADS
            .iter()
            .flat_map(|file| self.commits_in(file))
            .chain(self.head_history())
            .collect()
    }

    /// Where HEAD has been, oldest first.
    pub fn head_history(&self) -> Vec<CommitId> {
        self.commits_in("logs/HEAD")
    }

    fn commits_in(&self, file: &str) -> Vec<CommitId> {
        commits_in(&self.git_dir().join(file))
    }

    /// Forgets all but HEAD, the index and the links to filters' state: the reflog, a half-done
    /// operation, and the git directories of submodules.
    pub(in crate::git) fn forget_history(&self) -> Result<()> {
        // A `git gc` may be rewriting the reflog, which it does under this lock.
        let _lock = self.locks().take(&self.git_dir().join("HEAD"))?;
        let kept = ["HEAD", "commondir", "config.worktree", "gitdir", "index", "info", "locked"];
        for path in atomic::entries(self.git_dir())? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_kept = kept.contains(&&*name) || name.starts_with("sharedindex.");
            if name.ends_with(".lock") {
                if name != "HEAD.lock" {
                    self.locks().remove_if_dead(&path)?;
                }
            } else if !is_kept && !path.is_symlink() {
                remove_all(&path)?;
            }
        }
        Ok(())
    }
}
