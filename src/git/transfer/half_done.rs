//! A rebase or a merge that has stopped here, for a soldier to finish over there.
//!
//! It goes only that way, since git's state for one can name commands to run and branches to move.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::git::Worktree;
use crate::git::program::{Run, records};
use crate::git::worktree::head::{OPERATION_STATE, SIGNING_ORDER};
use crate::os::streams;
use crate::store::atomic;

#[derive(Serialize, Deserialize)]
pub struct HalfDone {
    /// By their paths from the worktree's git directory.
    files: Vec<(PathBuf, Vec<u8>)>,
    /// What `git ls-files --unmerged -z` prints.
    conflicts: Vec<u8>,
}

impl HalfDone {
    /// The ids of the objects that it needs.
    pub fn named_objects(&self) -> impl Iterator<Item = String> {
        let texts = self.files.iter().map(|(_, bytes)| bytes).chain([&self.conflicts]);
        let words = texts.flat_map(|text| text.split(|byte| !byte.is_ascii_hexdigit()));
        words.filter(|word| word.len() == 40).map(|id| String::from_utf8_lossy(id).into_owned())
    }
}

impl Worktree {
    pub fn half_done(&self) -> Result<Option<HalfDone>> {
        let mut files = Vec::new();
        let entries =
            OPERATION_STATE.iter().flat_map(|name| WalkDir::new(self.git_dir().join(name)));
        for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
            if entry.file_name() != SIGNING_ORDER {
                files.push((
                    entry.path().strip_prefix(self.git_dir())?.to_owned(),
                    fs::read(entry.path())?,
                ));
            }
        }
        if files.is_empty() || self.operation().is_none() {
            return Ok(None);
        }
        let conflicts = self.git()?.command(["ls-files", "--unmerged", "-z"]).bytes()?;
        Ok(Some(HalfDone { files, conflicts }))
    }

    pub fn set_half_done(&self, HalfDone { files, conflicts }: &HalfDone) -> Result<()> {
        for (path, bytes) in files {
            atomic::write(&self.git_dir().join(path), bytes)?;
        }
        // A path's plain entry has to go before its stages can come.
        let paths =
            records(conflicts).filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        let removals = paths.flat_map(|path| [b"0 ", &[b'0'; 40][..], b"\t", path, b"\0"].concat());
        let entries: Vec<_> = removals.chain(conflicts.iter().copied()).collect();
        let mut update = self.git()?.command(["update-index", "-z", "--index-info"]);
        update.stdin(streams::input(&entries)?).run()?;
        // git goes on only if it knows the other files to be unchanged.
        self.git()?.command(["update-index", "-q", "--unmerged", "--refresh"]).attempt().map(drop)
    }
}
