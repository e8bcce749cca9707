//! The other git processes on this machine, and where each is at work.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::Repo;
use crate::os::processes::{self, Instance};
use crate::os::shell;

pub(in crate::git) struct RunningGit {
    /// Its subcommand. An alias shows as the command that it stands for, in a child.
    pub command: String,
    pub process: Instance,
}

/// Where a git is at work.
pub(in crate::git) enum Place {
    /// In the worktree of this repository that has this git directory.
    Here(PathBuf),
    Elsewhere,
    Unknown,
}

pub(in crate::git) fn all() -> Result<Vec<RunningGit>> {
    all_but(None)
}

pub(in crate::git) fn all_but(own: Option<u32>) -> Result<Vec<RunningGit>> {
    let instances = processes::instances(|name| name == b"git" || name.starts_with(b"git-"), own)?;
    let running = |process: Instance| {
        let program = process.args.first().and_then(|path| Path::new(path).file_name()?.to_str());
        let dashed = program.and_then(|name| name.strip_prefix("git-"));
        let command =
            dashed.or_else(|| shell::operands(process.args.iter().skip(1)).next()?.to_str());
        RunningGit { command: command.unwrap_or_default().to_owned(), process }
    };
    Ok(instances.into_iter().map(running).collect())
}

impl RunningGit {
    pub fn is_one_of(&self, commands: &[&str]) -> bool {
        commands.contains(&self.command.as_str())
    }

    /// Where it is, as seen from the repository that has `common_dir`.
    pub fn place(&self, common_dir: &Path) -> Place {
        let Some(folder) = &self.process.folder else { return Place::Unknown };
        let start = self.named_git_dir().map_or_else(|| folder.clone(), |it| folder.join(it));
        match Repo::try_discover(&start) {
            Ok(Some(repo)) if repo.common_dir() == common_dir => Place::Here(repo.own_dir().into()),
            // A repository that cannot be opened is another, unless none can be just now.
            Err(_) if Repo::open(common_dir).is_err() => Place::Unknown,
            _ => Place::Elsewhere,
        }
    }

    fn named_git_dir(&self) -> Option<&OsStr> {
        let args = &self.process.args;
        let joined = args.iter().find_map(|arg| arg.as_bytes().strip_prefix(b"--git-dir="));
        let apart = || args.iter().skip_while(|arg| *arg != "--git-dir").nth(1).map(AsRef::as_ref);
        joined.map(OsStr::from_bytes).or_else(apart).or_else(|| self.process.variable("GIT_DIR"))
    }
}
