//! Opening a repository, and reading its branches.

pub(super) mod address;
pub(super) mod config;
pub(super) mod health;
pub(super) mod refs;
pub(super) mod remote;
pub(super) mod scratch;

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use git2::{ConfigLevel, ErrorCode, Repository, RepositoryOpenFlags, opts};

use self::config::Config;
use super::program::Run;
use super::{BranchName, CommitId, Git};
use crate::refusal::{Refusal, refusal};
use crate::store::{GitDir, atomic, input};

/// Each takes a descriptor, and macOS allows a process 256.
const MOST_OPEN_PACKS: usize = 16;

/// A repository, as seen from one of its worktrees.
pub struct Repo {
    pub(super) raw: Repository,
    working_tree: Option<PathBuf>,
    own_dir: PathBuf,
    common_dir: PathBuf,
    config: OnceCell<Config>,
    skips_hooks: bool,
}

impl Repo {
    /// Opens the repository that `folder` lies in.
    pub fn discover(folder: &Path) -> Result<Self> {
        Self::try_discover(folder)?.with_context(|| {
            refusal!("{} is not in a git repository", folder.display())
                .hint("run vx in your project, or make one with `git init`")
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

    /// It is read once, when first needed.
    pub(super) fn config(&self) -> Result<&Config> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let config = Config::read(&self.git())?;
        Ok(self.config.get_or_init(|| config))
    }

    fn open_with(path: &Path, flags: RepositoryOpenFlags) -> Result<Option<Self>> {
        let raw = match open_raw(path, flags)? {
            Ok(raw) => raw,
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            Err(error) => bail!(cannot_open(path, error.message())),
        };
        let canonical = |path: &Path| {
            path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
        };
        let working_tree = raw.workdir().map(canonical).transpose()?;
        let (own_dir, common_dir) = (canonical(raw.path())?, canonical(raw.commondir())?);
        Ok(Some(Self {
            raw,
            working_tree,
            own_dir,
            common_dir,
            config: OnceCell::new(),
            skips_hooks: false,
        }))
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
        &self.own_dir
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
        let git = Git::at(self.working_tree().unwrap_or(&self.common_dir));
        if self.skips_hooks { git.skipping_hooks() } else { git }
    }

    pub(super) fn skipping_hooks_if(self, skips_hooks: bool) -> Self {
        Self { skips_hooks, ..self }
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

    /// The commit of a ref, by its full name.
    pub fn resolve(&self, reference: &str) -> Result<Option<CommitId>> {
        let id = found(self.raw.refname_to_id(reference));
        Ok(id.with_context(|| format!("cannot read {reference}"))?.map(CommitId))
    }
}

/// libgit2 reads none of the user's config, which it would find by other rules than git's. So where
/// a repository is another user's, git says whether `safe.directory` allows it.
#[expect(unsafe_code)]
fn open_raw(path: &Path, flags: RepositoryOpenFlags) -> Result<Result<Repository, git2::Error>> {
    static IS_SET_UP: Mutex<bool> = Mutex::new(false);
    let mut is_set_up = IS_SET_UP.lock().unwrap_or_else(PoisonError::into_inner);
    if !std::mem::replace(&mut *is_set_up, true) {
        for level in [ConfigLevel::System, ConfigLevel::XDG, ConfigLevel::Global] {
            // SAFETY: no repository is open yet, and the lock keeps other threads from opening one.
            unsafe { opts::set_search_path(level, "") }?;
        }
        // SAFETY: as above.
        unsafe { opts::set_mwindow_file_limit(MOST_OPEN_PACKS) }?;
    }
    // `Repository::discover` gets the working tree wrong under `--separate-git-dir`.
    let open = || Repository::open_ext(path, flags, None::<&OsStr>);
    match open() {
        Err(error) if error.code() == ErrorCode::Owner => {
            Git::at(path).command(["rev-parse", "--git-dir"]).run()?;
            // SAFETY: only opening reads this option, and that is under the lock.
            unsafe { opts::set_verify_owner_validation(false) }?;
            let opened = open();
            // SAFETY: as above.
            unsafe { opts::set_verify_owner_validation(true) }?;
            Ok(opened)
        }
        opened => Ok(opened),
    }
}

/// Names the feature of a repository that libgit2 lacks, where that is the trouble.
fn cannot_open(path: &Path, said: &str) -> Refusal {
    let path = path.display();
    if said.contains("extensions.refstorage") {
        refusal!("the repository at {path} keeps its refs in a reftable, which vx cannot read")
            .hint("`git refs migrate --ref-format=files` converts it")
    } else if said.contains("sha256") {
        refusal!("the repository at {path} uses SHA-256, which vx cannot read")
    } else {
        refusal!("cannot open the repository at {path}: {said}")
    }
}

/// The git directory of each linked worktree, and last the main one.
pub(super) fn git_dirs(common_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut all = atomic::entries(&GitDir::at(common_dir).registrations())?;
    all.push(common_dir.to_owned());
    Ok(all)
}

/// The text of a file such as `.gitattributes`, which may come with a clone. One that cannot be read,
/// or is over the limit, counts as empty.
pub(super) fn rules_in(file: &Path) -> String {
    String::from_utf8_lossy(&input::bytes(file).ok().flatten().unwrap_or_default()).into_owned()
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
