//! A repository to throw away.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::git::program::Run;
use crate::git::{Git, Repo};
use crate::refusal::refusal;

impl Git {
    /// Makes a repository at `path`, on a branch called `main`: a clone of `source`, or an empty one.
    /// It has no remote to push to, and commits in it need no identity or key of the user's.
    pub fn make_scratch(&self, source: Option<&Repo>, path: &Path) -> Result<()> {
        let scratch = Self::at(path);
        if let Some(source) = source {
            let from = source.git();
            ensure!(
                source.head()?.is_some(),
                refusal!("{} has no commit yet", from.folder().display())
                    .hint("make one, or name another repository")
            );
            self.command(["clone", "--quiet", "--origin=source", "--"])
                .args([from.folder(), path])
                .run()?;
            scratch.command(["checkout", "--quiet", "-B", "main"]).run()?;
            scratch.command(["remote", "remove", "source"]).run()?;
        } else {
            self.command(["init", "--quiet", "--initial-branch=main", "--"]).arg(path).run()?;
        }
        let config = [
            ("user.name", "Drill"),
            ("user.email", "drill@example.invalid"),
            ("commit.gpgsign", "false"),
        ];
        config
            .into_iter()
            .try_for_each(|(key, value)| scratch.command(["config", key, value]).run())
    }

    pub fn commit_scratch(&self, message: &str) -> Result<()> {
        self.command(["add", "--all"]).run()?;
        self.command(["commit", "--quiet", "--allow-empty", "--message", message]).run()
    }
}
