//! Opening a repository, and reading its branches.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use git2::{ErrorCode, Repository, RepositoryOpenFlags};

use super::{BranchName, CommitId, Git};
use crate::refusal::{Refusal, refusal};

/// A repository, as seen from one of its worktrees.
pub struct Repo {
    pub(super) raw: Repository,
    working_tree: Option<PathBuf>,
    common_dir: PathBuf,
}

impl Repo {
    /// Opens the repository that `folder` lies in.
    pub fn discover(folder: &Path) -> Result<Self> {
        Self::try_discover(folder)?.with_context(|| {
            refusal!("{} is not in a git repository", folder.display())
                .mend("run vx in your project, or make one with `git init`")
        })
    }

    pub fn try_discover(folder: &Path) -> Result<Option<Self>> {
        Self::open_with(folder, RepositoryOpenFlags::empty())
    }

    /// Opens the worktree or git directory at `path` itself, and never one above it.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, RepositoryOpenFlags::NO_SEARCH)?
            .with_context(|| format!("there is no git repository at {}", path.display()))
    }

    fn open_with(path: &Path, flags: RepositoryOpenFlags) -> Result<Option<Self>> {
        // `Repository::discover` gets the working tree wrong under `--separate-git-dir`.
        let raw = match Repository::open_ext(path, flags, None::<&OsStr>) {
            Ok(raw) => raw,
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            Err(error) => bail!(cannot_open(path, error.message())),
        };
        let canonical = |path: &Path| {
            path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
        };
        let working_tree = raw.workdir().map(canonical).transpose()?;
        let common_dir = canonical(raw.commondir())?;
        Ok(Some(Self { raw, working_tree, common_dir }))
    }

    /// The top of this worktree. A bare repository has none.
    pub fn working_tree(&self) -> Option<&Path> {
        self.working_tree.as_deref()
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The git directory of this worktree alone.
    pub fn own_dir(&self) -> &Path {
        self.raw.path()
    }

    /// The main working tree, or the git directory of a bare repository.
    pub fn root(&self) -> Result<PathBuf> {
        if !self.is_linked() && self.working_tree().is_none_or(|tree| tree.join(".git").exists()) {
            return Ok(self.working_tree().unwrap_or(&self.common_dir).to_owned());
        }
        // A separate git directory does not know its working tree, and libgit2 then guesses.
        let guess = Self::open(&self.common_dir)?.working_tree;
        Ok(guess.filter(|tree| self.is_at(tree)).unwrap_or_else(|| self.common_dir.clone()))
    }

    /// Whether this is seen from a linked worktree, and not from the main one.
    pub fn is_linked(&self) -> bool {
        self.raw.is_worktree()
    }

    /// Whether `path` is one of this repository's worktrees, or its git directory.
    pub fn is_at(&self, path: &Path) -> bool {
        Self::open(path).is_ok_and(|other| other.common_dir == self.common_dir)
    }

    /// The git program, run in this worktree.
    pub fn git(&self) -> Git {
        Git::at(self.working_tree().unwrap_or(&self.common_dir))
    }

    /// The branch that is checked out here, which may have no commit yet.
    pub fn current_branch(&self) -> Result<Option<BranchName>> {
        let head = self.raw.find_reference("HEAD").context("cannot read HEAD")?;
        let name = head.symbolic_target()?.and_then(|name| name.strip_prefix("refs/heads/"));
        name.map(str::parse).transpose()
    }

    /// The commit that is checked out here.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.resolve("HEAD")
    }

    pub fn tip(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        self.resolve(&branch.reference())
    }

    pub(super) fn resolve(&self, reference: &str) -> Result<Option<CommitId>> {
        let id = found(self.raw.refname_to_id(reference));
        Ok(id.with_context(|| format!("cannot read {reference}"))?.map(CommitId))
    }
}

/// Names the feature of a repository that libgit2 lacks, where that is the trouble.
fn cannot_open(path: &Path, said: &str) -> Refusal {
    let path = path.display();
    if said.contains("extensions.refstorage") {
        refusal!("the repository at {path} keeps its refs in a reftable, which vx cannot read")
            .mend("`git refs migrate --ref-format=files` converts it")
    } else if said.contains("sha256") {
        refusal!("the repository at {path} uses SHA-256, which vx cannot read")
    } else {
        refusal!("cannot open the repository at {path}: {said}")
    }
}

/// Turns libgit2's "not found" into `None`.
pub(super) fn found<T>(result: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match result {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
