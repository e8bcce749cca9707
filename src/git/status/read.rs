//! Asking git for a worktree's status.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::thread;

use anyhow::{Context, Result};

use super::scratch_index::IndexCopy;
use super::{Changed, NO_MONITOR, WorktreeStatus, is_real_folder};
use crate::git::program::{Run, path_of, records};
use crate::git::{CommitId, Git, Repo};

impl WorktreeStatus {
    /// Takes in what a `git status` has said in the worktree of `git`.
    fn read_status(&mut self, git: &Git, output: &Output) -> Result<()> {
        let complaints = output.stderr.split(|&byte| byte == b'\n');
        let unreadable = complaints.filter_map(|line| {
            line.strip_prefix(b"warning: could not open directory '")?
                .strip_suffix(b"/': Permission denied")
        });
        self.strays.extend(unreadable.map(|path| path_of(path).to_owned()));
        self.read_changes(&output.stdout);
        if self.changes.iter().any(Changed::is_only_edited) {
            let repo = Repo::open(git.folder())?;
            let Some(head) = repo.head()? else { return Ok(()) };
            let untouched = self.changes.extract_if(.., |change| {
                change.is_only_edited() && repo.is_as_checked_out(head, &change.path)
            });
            self.unnormalized = untouched.map(|change| change.path).collect();
        }
        Ok(())
    }

    fn read_changes(&mut self, output: &[u8]) {
        for record in records(output) {
            let [staged, unstaged, _, name @ ..] = record else { continue };
            let path = path_of(name.strip_suffix(b"/").unwrap_or(name)).to_owned();
            match staged {
                b'!' => self.ignored.push(path),
                // Only a repository is not listed file by file.
                b'?' if name.ends_with(b"/") => self.strays.push(path),
                _ => self.changes.push(Changed { staged: *staged, unstaged: *unstaged, path }),
            }
        }
    }
}

impl Git {
    /// The uncommitted and untracked paths, from the top of the worktree.
    pub fn uncommitted(&self, status: &WorktreeStatus) -> Result<Vec<PathBuf>> {
        let mut paths = status.files();
        for path in &status.submodules {
            if let Some(submodule) = self.inner(path)
                && !submodule.uncommitted(&submodule.status()?)?.is_empty()
            {
                paths.push(path.clone());
            }
        }
        paths.extend_from_slice(&status.strays);
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Looks at every file, and changes nothing.
    pub fn status(&self) -> Result<WorktreeStatus> {
        let (status, output) = thread::scope(|scope| {
            let output = scope.spawn(|| self.status_command().succeed());
            (self.read_index(), output.join().expect("running git does not panic"))
        });
        let (mut status, mut output) = (status?, output?);
        if !status.flagged.is_empty() {
            output =
                IndexCopy::of(self, &status)?.scratch.used_by(self.status_command()).succeed()?;
        }
        status.read_status(self, &output)?;
        let paths = status.changes.iter().map(|change| &change.path);
        let replaced = paths.filter(|path| !status.submodules.contains(path));
        status.strays.extend(replaced.filter(|path| self.inner(path).is_some()).cloned());
        Ok(status)
    }

    /// `git status` alone, which is allowed to write the index.
    pub(in crate::git) fn refresh(&self) -> Result<WorktreeStatus> {
        let mut status = WorktreeStatus::default();
        let output = self.status_command().env_remove("GIT_OPTIONAL_LOCKS").succeed()?;
        status.read_status(self, &output)?;
        Ok(status)
    }

    /// What is staged, asked of the git directory of a worktree whose folder is gone.
    pub(in crate::git) fn index_status(&self) -> Result<WorktreeStatus> {
        let staged =
            self.command(["diff-index", "--cached", "--name-only", "-z", "HEAD"]).paths()?;
        let changes = staged.into_iter().map(|path| Changed { staged: b'M', unstaged: b' ', path });
        Ok(WorktreeStatus { changes: changes.collect(), ..WorktreeStatus::default() })
    }

    fn status_command(&self) -> Command {
        let mut command = self.command(NO_MONITOR);
        command.args(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]);
        command.args(["--ignored=matching", "--ignore-submodules=dirty"]);
        // Its warnings are read too.
        command.env("LANGUAGE", "en");
        command
    }

    fn read_index(&self) -> Result<WorktreeStatus> {
        let listed = self.command(NO_MONITOR).args(["ls-files", "--stage", "-vz"]).bytes()?;
        let mut status = WorktreeStatus::default();
        let mut skipped = Vec::new();
        let mut folders = HashSet::new();
        for record in records(&listed) {
            // `<tag> <mode> <id> <stage>\t<path>`
            let tab = record.iter().position(|&byte| byte == b'\t').context("git gave no path")?;
            let name = &record[tab + 1..];
            match record[0] {
                b'S' => skipped.push(name),
                tag if tag.is_ascii_lowercase() => status.flagged.push(path_of(name).to_owned()),
                _ => {}
            }
            if record[2..].starts_with(b"160000") {
                status.submodules.push(path_of(name).to_owned());
            } else if record[2..].starts_with(b"120000") {
                status.links.push(path_of(name).to_owned());
            }
            let slashes = (0..name.len()).rev().filter(|&at| name[at] == b'/');
            for folder in slashes.map(|at| &name[..at]) {
                if !folders.insert(folder) {
                    break;
                }
            }
        }
        status.submodules.dedup();
        // In a sparse checkout the flag is git's, and git drops it from a file that is there.
        if !skipped.is_empty() && !self.is_sparse()? {
            status.flagged.extend(skipped.into_iter().map(|name| path_of(name).to_owned()));
        }
        let repositories =
            folders.into_iter().map(path_of).filter(|path| self.inner(path).is_some());
        status.strays.extend(repositories.map(|path| path.join(".git")));
        let loose = status.submodules.iter().filter(|path| self.holds_loose_files(path));
        status.strays.extend(loose.cloned());
        Ok(status)
    }

    /// Each submodule in the index, with its commit.
    pub(in crate::git) fn gitlinks(&self) -> Result<Vec<(PathBuf, CommitId)>> {
        let listed = self.command(NO_MONITOR).args(["ls-files", "--stage", "-z"]).bytes()?;
        let gitlinks = records(&listed).filter_map(|record| record.strip_prefix(b"160000 "));
        // `<id> <stage>\t<path>`
        let read =
            |rest: &[u8]| Ok((path_of(&rest[43..]).into(), str::from_utf8(&rest[..40])?.parse()?));
        gitlinks.map(read).collect()
    }

    pub(in crate::git) fn is_sparse(&self) -> Result<bool> {
        let asked = ["config", "--type=bool", "--default=false", "core.sparseCheckout"];
        Ok(self.command(asked).text()? == "true")
    }

    fn holds_loose_files(&self, submodule: &Path) -> bool {
        let mut entries = fs::read_dir(self.folder().join(submodule)).into_iter().flatten();
        self.inner(submodule).is_none()
            && is_real_folder(self.folder(), submodule)
            && entries.next().is_some()
    }

    /// The repository at `path` in this worktree, if one is there and no link leads to it.
    pub(in crate::git) fn inner(&self, path: &Path) -> Option<Self> {
        let folder = self.folder().join(path);
        let found = folder.join(".git").symlink_metadata().is_ok();
        (found && is_real_folder(self.folder(), path)).then(|| Self::at(folder))
    }
}
