//! Files that git calls modified straight after it has checked them out.
//!
//! A file that was committed with CRLF, before a rule asked for LF, is one. Staging it would give
//! another blob, but nobody has touched it.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use git2::{FileMode, ObjectType, Oid};

use super::NO_MONITOR;
use crate::git::program::Run;
use crate::git::repo::rules_in;
use crate::git::{CommitId, Git, Repo, Worktree};

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const BLOCK: usize = 512;
/// No file of mixed line ends is larger.
const LARGEST_TEXT: u64 = 16 << 20;

impl Repo {
    /// Whether the file at `path` is, byte for byte, what a checkout of `commit` writes.
    pub(in crate::git) fn is_as_checked_out(&self, commit: CommitId, path: &Path) -> bool {
        let compare = || -> Option<bool> {
            let file = self.working_tree()?.join(path);
            let found = file.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
            let entry = self.raw.find_commit(commit.0).ok()?.tree().ok()?.get_path(path).ok()?;
            let mode =
                if found.mode() & 0o100 == 0 { FileMode::Blob } else { FileMode::BlobExecutable };
            let size = self.raw.odb().ok()?.read_header(entry.id()).ok()?.0 as u64;
            if entry.filemode() != i32::from(mode) {
                return None;
            }
            if found.len() == size && Oid::hash_file(ObjectType::Blob, &file).ok()? == entry.id() {
                return Some(true);
            }
            // A checkout may add carriage returns, or fill in an `$Id$`. Only then is git worth asking.
            let bytes = (found.len().max(size) <= LARGEST_TEXT).then(|| fs::read(&file).ok())??;
            let blob = self.raw.find_blob(entry.id()).ok()?;
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\r', "");
            let (written, stored) = (text(&bytes), text(blob.content()));
            (written == stored || stored.contains("$Id")).then_some(())?;
            Some(self.git().checked_out(commit, path).ok()? == bytes)
        };
        compare().unwrap_or(false)
    }
}

impl Git {
    /// What a checkout of `commit` writes at `path`.
    fn checked_out(&self, commit: CommitId, path: &Path) -> Result<Vec<u8>> {
        let mut object = std::ffi::OsString::from(format!("{commit}:"));
        object.push(path);
        self.command(["cat-file", "--filters"]).arg(object).bytes()
    }

    /// Whether the file at `path` is what a killed checkout of `commit` leaves: some whole blocks of
    /// its start. A person's edit hardly ever is.
    pub(in crate::git) fn is_cut_short(&self, path: &Path, commit: CommitId) -> bool {
        let whole = || self.checked_out(commit, path);
        fs::read(self.folder().join(path)).is_ok_and(|start| {
            whole()
                .is_ok_and(|it| it == start || (start.len() % BLOCK == 0 && it.starts_with(&start)))
        })
    }
}

impl Worktree {
    /// [Accepts](Self::accept_unnormalized) those of a new checkout, if its attributes could make any.
    /// Looking costs a second reading of the files.
    pub fn accept_fresh_unnormalized(&self) -> Result<()> {
        let files = [self.path().join(".gitattributes"), self.common_dir().join("info/attributes")];
        let rules = files.map(|file| rules_in(&file)).join("\n");
        let converts = |rule: &str| {
            let mut attributes = rule.split_whitespace().skip(1);
            // Under `text=auto`, git leaves a file alone that was committed with CRLF.
            let is_forced =
                |it: &str| (it == "text" || it.starts_with("eol=")) && !rule.contains("text=auto");
            attributes.any(|it| {
                is_forced(it)
                    || it.starts_with("filter=")
                    || it.starts_with("working-tree-encoding=")
            })
        };
        if rules.lines().any(|rule| !rule.starts_with('#') && converts(rule)) {
            self.accept_unnormalized(&self.refresh()?.unnormalized)?;
        }
        Ok(())
    }

    /// Has git take such files for unchanged, as it does in a checkout that is older than the rule.
    /// Otherwise it would refuse to rebase, and commit them along with other work.
    pub fn accept_unnormalized(&self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        for path in paths {
            // git does not read a file again that is a second older than the index.
            let file = File::open(self.path().join(path))?;
            let earlier = SystemTime::now() - Duration::from_secs(1);
            file.set_modified(file.metadata()?.modified()?.min(earlier))?;
        }
        // With no rule in force, they match their blobs. git 2.39 does not know the variable.
        let mut refresh = self.git()?.command(NO_MONITOR);
        refresh.args(["-c", "core.autocrlf=false", "update-index", "-q", "--refresh"]);
        refresh.env("GIT_ATTR_SOURCE", EMPTY_TREE).attempt().map(drop)
    }
}
