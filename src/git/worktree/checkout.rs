//! Writing a worktree's files.
//!
//! git does the writing, so filters, sparse patterns and modes come out as they do for
//! `git worktree add`. A file that is right already is left alone, and keeps its time.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::{filters, git_dir_of};
use crate::excerpt::Tail;
use crate::git::program::{Run, cannot_run, failure, path_list, path_of, records, trace};
use crate::git::status::NO_MONITOR;
use crate::git::{CommitId, Git, Repo, TreeId, Worktree, WorktreeStatus, is_real_folder};
use crate::progress::Progress;
use crate::store::atomic::{self, remove_all};
use crate::store::short_hash;

/// The attributes that decide how a blob becomes a file.
const CONVERSIONS: [&str; 6] = ["text", "crlf", "eol", "ident", "filter", "working-tree-encoding"];

/// The prefixes of the config keys that decide how a blob becomes a file.
const RECIPE: [&str; 6] = [
    "core.autocrlf",
    "core.eol",
    "core.symlinks",
    "core.attributesfile",
    "core.sparsecheckout",
    "filter.",
];
/// Up to so many changed files, it pays to name them to git one by one.
const FEW: usize = 100;

/// Removing one ignore file can uncover more to remove, but not for ever.
const SWEEPS: usize = 8;

impl Repo {
    /// A digest of all but the commit that shapes a checkout made from this worktree.
    pub fn checkout_recipe(&self) -> Result<String> {
        let mut recipe = Vec::new();
        for (key, value) in self.config()?.entries() {
            if RECIPE.iter().any(|start| key.starts_with(start)) {
                recipe.extend(key.bytes().chain(value.unwrap_or_default().bytes()));
            }
        }
        let patterns = self.raw.path().join("info/sparse-checkout");
        for file in [patterns, self.common_dir().join("info/attributes")] {
            recipe.extend(fs::read(file).unwrap_or_default());
        }
        Ok(short_hash(recipe))
    }
}

impl Worktree {
    /// Writes all the files of a new worktree.
    pub fn populate(&self, source: &Repo, commit: CommitId, progress: &dyn Progress) -> Result<()> {
        let mut command = self.git()?.command(NO_MONITOR);
        if source.config()?.get("checkout.workers").is_none() {
            // One for each core.
            command.args(["-c", "checkout.workers=0"]);
        }
        command.args(["read-tree", "--reset", "-uv", "--no-recurse-submodules"]);
        run_counting(command.arg(commit.to_string()), progress).map_err(filters::explain)
    }

    /// Brings a clean worktree's files and index from one commit to another. HEAD stays.
    pub fn advance(&self, from: CommitId, to: CommitId) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let git = self.git()?;
        let commits = [from, to].map(|commit| commit.to_string());
        let diff = git.command(["diff-tree", "-r", "-z", "--no-renames"]).args(&commits).bytes()?;
        let diff: Vec<_> = records(&diff).collect();
        // `:<old mode> <new mode> …`, and then the path.
        let changes = diff.as_chunks().0.iter().map(|[modes, path]| (*modes, path_of(path)));
        let touches = |name: &str| changes.clone().any(|(_, path)| path.ends_with(name));

        for (modes, path) in changes.clone() {
            // git would leave a former submodule's folder, or a new one's, full.
            let [was, is] = [1, 8].map(|at| modes[at..].starts_with(b"160000"));
            if was != is && is_real_folder(self.path(), path) {
                remove_all(&self.path().join(path))?;
            }
        }
        let before = touches(".gitattributes").then(|| conversions(&git)).transpose()?;
        // `read-tree` reads every tree, however little has changed. `restore` is thrice as quick
        // for a few files, but is blind to sparse patterns and to a name that changes only in case.
        let is_plain = |modes: &[u8]| !modes.ends_with(b"D") && !modes[8..].starts_with(b"160000");
        if (1..=FEW).contains(&changes.len())
            && changes.clone().all(|(modes, _)| is_plain(modes))
            && !self.git_dir().join("info/sparse-checkout").exists()
        {
            restore(&git, to, changes.clone().map(|(_, path)| path))?;
        } else {
            read_tree(&git).arg("-u").args(&commits).run()?;
        }
        if let Some(before) = before {
            let mut stale = conversions(&git)?;
            stale.retain(|path, now| before.get(path).is_some_and(|then| then != now));
            self.rewrite(stale.into_keys().collect())?;
        }
        if touches(".gitignore") {
            sweep(&git)?;
        }
        Ok(())
    }

    /// Writes again those of `paths` that are files here.
    fn rewrite(&self, mut paths: Vec<PathBuf>) -> Result<()> {
        let git = self.git()?;
        paths.retain(|path| self.path().join(path).symlink_metadata().is_ok_and(|at| at.is_file()));
        paths.iter().try_for_each(|path| atomic::remove(&self.path().join(path)))?;
        git.command(["checkout-index", "-fuz", "--stdin"]).stdin(path_list(paths)?).run()
    }

    /// Throws away all that `status` found, and detaches HEAD at `to`. Ignored files stay.
    pub fn reset(&self, status: &WorktreeStatus, head: CommitId, to: CommitId) -> Result<()> {
        let git = self.git()?;
        for submodule in &status.submodules {
            // Its git directory is about to go.
            if git.inner(submodule).is_some_and(|inner| git_dir_of(inner.folder()).is_some()) {
                remove_all(&self.path().join(submodule))?;
                fs::create_dir(self.path().join(submodule))?;
            }
        }
        self.detach(head)?;
        self.forget_history()?;
        Git::unflag(status, || git.command(NO_MONITOR))?;
        // Even a clean worktree may hold empty folders, which `git status` does not show.
        sweep(&git)?;
        if !status.changes.is_empty() {
            read_tree(&git).args(["-u", "HEAD"]).run()?;
            sweep(&git)?;
        }
        self.advance(head, to)?;
        self.detach(to)
    }

    /// Makes a clean worktree at `head` hold the files of the commit `files`, staged.
    pub fn unpack(&self, head: CommitId, files: CommitId) -> Result<()> {
        let git = self.git()?;
        self.advance(head, files)?;
        // Work outside a sparse checkout's patterns has not been written yet.
        let changed = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d"];
        let changed = git.command(changed).args([head, files].map(|id| id.to_string())).paths()?;
        let absent =
            changed.iter().filter(|path| self.path().join(path).symlink_metadata().is_err());
        let write = ["checkout-index", "--ignore-skip-worktree-bits", "-uz", "--stdin"];
        git.command(write).stdin(path_list(absent)?).run()
    }

    /// Replaces the index, and leaves the files as they are.
    pub fn set_index(&self, index: TreeId) -> Result<()> {
        read_tree(&self.git()?).arg(index.to_string()).run()
    }
}

fn read_tree(git: &Git) -> Command {
    let mut command = git.command(NO_MONITOR);
    command.args(["read-tree", "--reset", "--no-recurse-submodules"]);
    command
}

fn restore<'a>(git: &Git, from: CommitId, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    let mut command = git.command(NO_MONITOR);
    command.args(["-c", "core.hooksPath=/dev/null", "--literal-pathspecs", "restore"]);
    command.args([
        "--staged",
        "--worktree",
        "--no-recurse-submodules",
        &format!("--source={from}"),
    ]);
    command.args(["--pathspec-from-file=-", "--pathspec-file-nul"]).stdin(path_list(paths)?).run()
}

/// Removes what is neither tracked nor ignored.
fn sweep(git: &Git) -> Result<()> {
    for _ in 0..SWEEPS {
        let removed = git.command(NO_MONITOR).args(["clean", "-ffd"]).text()?;
        if !removed.contains(".gitignore") {
            break;
        }
    }
    Ok(())
}

/// How each tracked file is converted on its way out of the repository.
fn conversions(git: &Git) -> Result<HashMap<PathBuf, Vec<u8>>> {
    let tracked = path_list(git.command(["ls-files", "-z"]).paths()?)?;
    let mut command = git.command(["check-attr", "--cached", "-z", "--stdin"]);
    let output = command.args(CONVERSIONS).stdin(tracked).bytes()?;
    // A path, an attribute and a value, for each attribute of each path.
    let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
    let each = fields.as_chunks::<{ 3 * CONVERSIONS.len() }>().0.iter().map(|fields| {
        let values: Vec<_> = fields.iter().copied().skip(2).step_by(3).collect();
        (path_of(fields[0]).to_owned(), values.join(&0))
    });
    Ok(each.collect())
}

/// Runs `command`, and passes on the counts in its progress meter.
fn run_counting(command: &mut Command, progress: &dyn Progress) -> Result<()> {
    command.env("GIT_PROGRESS_DELAY", "1").stdout(Stdio::null()).stderr(Stdio::piped());
    trace(command);
    let mut child = command.spawn().with_context(cannot_run)?;
    let mut said = Tail::default();
    for piece in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\r') {
        for line in String::from_utf8_lossy(&piece?).lines() {
            match count_in(line) {
                Some((done, total)) => progress.count(done, total),
                None => said.push([line, "\n"].concat().as_bytes()),
            }
        }
    }
    let status = child.wait()?;
    if status.success() { Ok(()) } else { Err(failure(command, status, said.text().as_bytes())) }
}

/// Reads `Updating files:  45% (9/20)`.
fn count_in(line: &str) -> Option<(u64, u64)> {
    let (done, total) = line.split_once("% (")?.1.split_once(')')?.0.split_once('/')?;
    done.parse().ok().zip(total.parse().ok())
}
