//! Whether a line of work has reached a branch, by whatever road.
//!
//! A merge keeps the commits, and a rebase or a cherry-pick keeps their patches. A squash keeps
//! neither, and later commits may change the same lines again. So it is looked for in the branch's
//! history: a moment at which the files became just what merging the work would have made them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use git2::{DiffFormat, Oid, Sort};
use sha2::{Digest, Sha256};

use crate::git::program::Run;
use crate::git::repo::found;
use crate::git::{CommitId, Repo};

/// The most trial merges for one question. Beyond that, the work counts as not in.
const TRIALS: usize = 64;

/// The blob and mode at each of some paths.
type Files = Vec<Option<(Oid, i32)>>;

impl Repo {
    /// The commits up to `tip` and after `start` whose work none of `branches` has, oldest first.
    pub fn commits_not_in(
        &self,
        tip: CommitId,
        start: Option<CommitId>,
        branches: &[CommitId],
    ) -> Result<Vec<CommitId>> {
        let start = start.filter(|&start| self.has_commit(start));
        let known: Vec<_> = branches.iter().copied().chain(start).collect();
        let mut lacking = self.commits_beyond(tip, &known)?;
        for &branch in branches {
            if lacking.is_empty() {
                break;
            }
            let unpicked = self.unpicked(tip, branch)?;
            // A tip that undoes a picked commit has files that the branch once had, and is not in.
            let files = self.tree_of(tip)?;
            let is_before = |&&commit: &&CommitId| self.tree_of(commit).ok() != Some(files);
            let mut undone = lacking.iter().skip_while(is_before).skip(1);
            if undone.all(|commit| unpicked.contains(commit))
                && self.was_squashed(tip, &known, branch)?
            {
                return Ok(Vec::new());
            }
            lacking.retain(|commit| unpicked.contains(commit));
        }
        Ok(lacking)
    }

    /// The commits of `tip` for which `branch` has none with the same patch.
    fn unpicked(&self, tip: CommitId, branch: CommitId) -> Result<Vec<CommitId>> {
        let range = format!("{branch}...{tip}");
        let side =
            |side: &str| self.git().command(["rev-list", "--cherry-mark", side, &range]).text();
        let ours = side("--right-only")?;
        // git's likeness is blind to whitespace, which is meaning in Python and in a Makefile.
        let theirs = if ours.contains('=') { side("--left-only")? } else { String::new() };
        let picks = theirs.lines().filter_map(|line| line.strip_prefix('='));
        let picks = picks.map(|id| self.changed_lines(id.parse()?)).collect::<Result<Vec<_>>>()?;
        let mut unpicked = Vec::new();
        for (mark, id) in ours.lines().filter_map(|line| line.split_at_checked(1)) {
            let commit = id.parse()?;
            if mark != "=" || !picks.contains(&self.changed_lines(commit)?) {
                unpicked.push(commit);
            }
        }
        Ok(unpicked)
    }

    /// A digest of the lines that `commit` adds and removes, byte for byte.
    fn changed_lines(&self, commit: CommitId) -> Result<Vec<u8>> {
        let commit = self.raw.find_commit(commit.0)?;
        let before = commit.parents().next().map(|parent| parent.tree()).transpose()?;
        let diff = self.raw.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), None)?;
        let mut digest = Sha256::new();
        diff.print(DiffFormat::Patch, |file, _, line| {
            if matches!(line.origin(), '+' | '-') {
                digest.update(file.new_file().path_bytes().unwrap_or_default());
                digest.update([u8::from(line.origin() == '+')]);
                digest.update(line.content());
            }
            true
        })?;
        Ok(digest.finalize().to_vec())
    }

    fn was_squashed(&self, tip: CommitId, known: &[CommitId], branch: CommitId) -> Result<bool> {
        let Some(CommitId(fork)) = self.fork_of(tip, branch)?.filter(|&fork| fork != branch) else {
            return Ok(false);
        };
        // Paths that one commit changes and a later one puts back count too: the undoing is work.
        let mut log =
            self.git().command(["log", "--format=", "--name-only", "-z", "-c", "--no-renames"]);
        log.args(["--no-show-signature", "--root", "--ignore-submodules=none", &tip.to_string()]);
        let touched = log.args(known.iter().map(|commit| format!("^{commit}"))).paths()?;
        let touched: BTreeSet<_> = touched.into_iter().collect();

        let moments = self.moments(fork, branch, &touched)?;
        let later = |after: usize, paths: &BTreeSet<PathBuf>, wanted: Oid| -> Result<bool> {
            let wanted = self.files(wanted, paths)?;
            for (step, &moment) in moments[after..].iter().enumerate() {
                if self.files(moment, paths)? == wanted {
                    return Ok(step > 0);
                }
            }
            Ok(false)
        };
        if later(0, &touched, tip.0)? {
            return Ok(true);
        }
        // At the fork, a merge gives the tip's own files. After the last moment nothing follows.
        for at in (1..moments.len() - 1).take(TRIALS) {
            let Some(merged) = self.merged_tree(moments[at], tip)? else { continue };
            // The merge may follow a rename to other paths.
            let mut diff =
                self.git().command(["diff-tree", "-r", "-z", "--name-only", "--no-renames"]);
            let moved = diff.args([moments[at], merged].map(|id| id.to_string())).paths()?;
            if later(at, &touched.iter().cloned().chain(moved).collect(), merged)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `fork`, and each commit of `branch` since then that changed any of `paths`.
    fn moments(&self, fork: Oid, branch: CommitId, paths: &BTreeSet<PathBuf>) -> Result<Vec<Oid>> {
        let mut walk = self.raw.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.simplify_first_parent()?;
        walk.push(branch.0)?;
        walk.hide(fork)?;
        let (mut moments, mut last) = (vec![fork], self.files(fork, paths)?);
        for commit in walk {
            let commit = commit?;
            let files = self.files(commit, paths)?;
            if files != last {
                moments.push(commit);
                last = files;
            }
        }
        Ok(moments)
    }

    fn files(&self, commit_or_tree: Oid, paths: &BTreeSet<PathBuf>) -> Result<Files> {
        let tree = self.raw.find_object(commit_or_tree, None)?.peel_to_tree()?;
        let entries = paths.iter().map(|path| found(tree.get_path(path)));
        entries.map(|entry| Ok(entry?.map(|entry| (entry.id(), entry.filemode())))).collect()
    }

    /// What merging `tip` into `commit` gives, unless they conflict.
    fn merged_tree(&self, commit: Oid, tip: CommitId) -> Result<Option<Oid>> {
        let mut merge = self.git().command(["merge-tree", "--write-tree", "--no-messages"]);
        let output = merge.args([commit, tip.0].map(|id| id.to_string())).attempt()?;
        let tree = String::from_utf8_lossy(&output.stdout).trim().parse().ok();
        Ok(tree.filter(|_| output.status.success()))
    }
}
