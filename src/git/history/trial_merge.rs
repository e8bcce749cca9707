//! Merges that are only tried. They write objects, but no ref, index or file.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use git2::Signature;

use crate::git::program::{Run, path_of, tool_message};
use crate::git::{CommitId, Repo, TreeId};
use crate::os::streams;

/// One side of a merge: these files, as a change made after that commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    pub start: CommitId,
    pub files: TreeId,
}

#[derive(Debug)]
pub struct TrialMerge {
    /// With conflict markers, unless it is clean.
    pub files: TreeId,
    pub is_clean: bool,
    pub conflicts: Vec<PathBuf>,
}

impl Repo {
    /// Tries each merge, all in one process.
    pub fn try_merges(&self, pairs: &[[Side; 2]]) -> Result<Vec<TrialMerge>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let sides: HashSet<_> = pairs.as_flattened().iter().collect();
        let stand_ins = sides.into_iter().map(|side| Ok((side, self.stand_in(*side)?)));
        let stand_ins = stand_ins.collect::<Result<HashMap<_, _>>>()?;
        let mut input = Vec::new();
        for [ours, theirs] in pairs {
            writeln!(input, "{} {}", stand_ins[ours], stand_ins[theirs])?;
        }

        let merge = ["merge-tree", "--stdin", "--name-only", "--no-messages"];
        let output = self.git().command(merge).stdin(streams::input(&input)?).bytes()?;

        // For each merge: 1 if it is clean, its tree, its conflicts, and an empty field.
        let mut fields = output.split(|&byte| byte == 0);
        let mut read = || {
            let is_clean = fields.next()? == b"1";
            let files = TreeId(str::from_utf8(fields.next()?).ok()?.parse().ok()?);
            let conflicts = fields.by_ref().take_while(|field| !field.is_empty());
            Some(TrialMerge {
                files,
                is_clean,
                conflicts: conflicts.map(|name| path_of(name).into()).collect(),
            })
        };
        pairs.iter().map(|_| read().context("`git merge-tree` gave too few answers")).collect()
    }

    pub fn try_merge(&self, commits: [CommitId; 2]) -> Result<TrialMerge> {
        let [ours, theirs] =
            commits.map(|start| self.tree_of(start).map(|files| Side { start, files }));
        Ok(self.try_merges(&[[ours?, theirs?]])?.remove(0))
    }

    /// Whether one of `commits` is a merge with other files than git would have made by itself.
    pub fn has_edited_merge(&self, commits: &[CommitId]) -> Result<bool> {
        for &merge in commits.iter().filter(|&&commit| self.is_merge(commit)) {
            let commit = self.raw.find_commit(merge.0)?;
            let parents = [commit.parent_id(0)?, commit.parent_id(1)?].map(CommitId);
            if self.try_merge(parents)?.files != self.tree_of(merge)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A commit for `side`. It is the same each time, so looking again leaves no more objects.
    fn stand_in(&self, side: Side) -> Result<git2::Oid> {
        let (parent, tree) =
            (self.raw.find_commit(side.start.0)?, self.raw.find_tree(side.files.0)?);
        let author = Signature::new("vx", "vx@localhost", &parent.time())?;
        let written = self.store_commit(&author, "Trial", &tree, &[&parent]);
        written.map_err(tool_message).context("cannot write a commit for a trial merge")
    }
}
