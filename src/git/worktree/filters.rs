//! Clean and smudge filters that keep state in the git directory, as git-crypt does its keys.
//!
//! Such a filter looks in the git directory of the worktree that it runs in, and a new one has nothing.

use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Error, Result};

use crate::git::{Repo, Worktree};
use crate::refusal::refusal;
use crate::store::atomic;

/// What git and `vx` keep at the top of a git directory, up to any `.` or `-` in the name. git's other
/// files there are in capitals. LFS knows about worktrees.
const NOT_A_FILTERS: &[&str] = &[
    "branches",
    "common",
    "commondir",
    "config",
    "description",
    "fsmonitor",
    "gc",
    "gitdir",
    "hooks",
    "index",
    "info",
    "lfs",
    "locked",
    "logs",
    "lost",
    "modules",
    "next",
    "objects",
    "packed",
    "rebase",
    "refs",
    "remotes",
    "rr",
    "sequencer",
    "shallow",
    "sharedindex",
    "vexillum",
    "vx",
    "worktrees",
];

impl Worktree {
    /// Links to all that other programs keep in the git directory of `source`, if any of them is a
    /// filter. Links, so that no key stays behind in a camp once the repository is locked.
    pub(in crate::git) fn link_filter_state(&self, source: &Repo) -> Result<()> {
        if source.config()?.filters().all(|filter| filter == "lfs") {
            return Ok(());
        }
        for state in
            [atomic::entries(source.own_dir())?, atomic::entries(source.common_dir())?].concat()
        {
            let link = self.git_dir().join(state.file_name().unwrap_or_default());
            if is_another_programs(&state) && link.symlink_metadata().is_err() {
                symlink(&state, &link)
                    .with_context(|| format!("cannot write {}", link.display()))?;
            }
        }
        Ok(())
    }
}

fn is_another_programs(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split(['.', '-']).next().unwrap_or_default();
    !(NOT_A_FILTERS.contains(&stem)
        || stem.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_')
        || path.extension() == Some("lock".as_ref()))
}

/// Names the filter, if that is why a checkout has failed.
pub(in crate::git) fn explain(error: Error) -> Error {
    let said = error.to_string();
    let named =
        said.split_once("smudge filter ").and_then(|(_, rest)| rest.split_whitespace().next());
    let Some(filter) = named.map(|name| name.trim_matches('\'')) else { return error };
    error.context(
        refusal!("the filter `{filter}` does not work in a new worktree")
            .hint("if it needs a key, unlock the repository in your checkout")
            .hint("`git worktree add` shows the same fault without vx"),
    )
}
