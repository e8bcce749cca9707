//! What a pre-commit hook and its installer need to know. All of it comes from the git program, since libgit2
//! misreads nested ignore rules and takes several times as long to read a large index.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::Git;
use super::program::{Run, failure, path_of, records};

impl Git {
    /// Where git looks for this hook, which `core.hooksPath` may move.
    pub fn hook_path(&self, name: &str) -> Result<PathBuf> {
        let said = self.command(["rev-parse", "--git-path", "hooks"]).bytes()?;
        Ok(self.folder().join(path_in(&said)).join(name))
    }

    /// Whether ignore rules cover every one of `paths`, which need not exist.
    pub fn ignores_all(&self, paths: &[PathBuf]) -> Result<bool> {
        // Unlike `ignored_among`, this spares git the reading of the index.
        let mut command = self.command(["check-ignore", "--no-index", "--"]);
        let output = command.args(paths).attempt()?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), failure(&command, &output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).lines().count() == paths.len())
    }

    /// Those of `paths` that `git add` has something to do for.
    pub fn unstaged(&self, paths: &[&Path]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let list = ["ls-files", "-z", "--modified", "--others", "--exclude-standard", "--"];
        Ok(paths_in(&self.command(["--literal-pathspecs"]).args(list).args(paths).bytes()?))
    }
}

/// The commit that is being made in the current folder.
///
/// Unlike [`Git`], this keeps the variables that git sets for a hook: under `commit -a` and
/// `commit PATH` they name another index than the usual one.
pub struct NextCommit;

impl NextCommit {
    /// The top of its working tree, if the current folder lies in one.
    pub fn working_tree() -> Result<Option<PathBuf>> {
        let output = Command::new("git").args(["rev-parse", "--show-toplevel"]).attempt()?;
        Ok(output.status.success().then(|| path_in(&output.stdout).to_owned()))
    }

    /// The files that it adds or changes in `folder`. All paths are from the top.
    pub fn writes_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let names = Command::new("git")
            .args(["diff", "--cached", "--name-only", "-z", "--no-renames", "--no-relative"])
            .args(["--diff-filter=d", "--", &format!(":(top){}", folder.display())])
            .env_remove("GIT_LITERAL_PATHSPECS")
            .bytes()?;
        Ok(paths_in(&names))
    }
}

fn paths_in(output: &[u8]) -> Vec<PathBuf> {
    records(output).map(|record| path_of(record).to_owned()).collect()
}

fn path_in(line: &[u8]) -> &Path {
    path_of(line.strip_suffix(b"\n").unwrap_or(line))
}
