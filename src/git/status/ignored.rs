//! Which files git passes over. The git program says, since libgit2 misreads nested ignore rules.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::git::Git;
use crate::git::program::{Run, failure, path_list, path_of, records};

impl Git {
    /// The untracked files that the gitignore patterns in the file `patterns` match.
    pub fn untracked_matching(&self, patterns: &Path) -> Result<Vec<PathBuf>> {
        self.command(["ls-files", "-z", "--others", "--ignored", "-X"]).arg(patterns).paths()
    }

    /// The ignored files in `folder`. With `is_brief`, a folder stands for all that is in it.
    pub fn ignored_under(&self, folder: &Path, is_brief: bool) -> Result<Vec<PathBuf>> {
        let mut list =
            self.command(["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored"]);
        list.arg("--exclude-standard").args(is_brief.then_some("--directory"));
        list.arg("--").arg(folder).paths()
    }

    /// Those of `paths` that git ignores here, whether they exist or not.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        // Without the dot, a leading colon would be pathspec magic.
        let asked = path_list(paths.iter().map(|path| Path::new(".").join(path)))?;
        let output = check_ignore(self.command(["check-ignore", "-z", "--stdin"]).stdin(asked))?;
        let answers = records(&output).map(|path| path.strip_prefix(b"./").unwrap_or(path));
        Ok(answers.map(|path| path_of(path).to_owned()).collect())
    }

    /// Whether ignore rules cover every one of `paths`, which need not exist.
    pub fn ignores_all(&self, paths: &[PathBuf]) -> Result<bool> {
        // Unlike `ignored_among`, this spares git the reading of the index.
        let output = check_ignore(self.command(["check-ignore", "--no-index", "--"]).args(paths))?;
        Ok(String::from_utf8_lossy(&output).lines().count() == paths.len())
    }

    /// Those of `paths` that `git add` has something to do for.
    pub fn unstaged(&self, paths: &[&Path]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let list = ["ls-files", "-z", "--modified", "--others", "--exclude-standard", "--"];
        self.command(["--literal-pathspecs"]).args(list).args(paths).paths()
    }
}

/// The output of a `git check-ignore`, which exits with 1 if nothing is ignored.
fn check_ignore(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.attempt()?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        failure(command, output.status, &output.stderr)
    );
    Ok(output.stdout)
}
