//! Which project a repository is.
//!
//! A key starts out as the repository's name and a hash of its path, and is then kept in the git
//! directory with that path. So it survives a move. A copy brings the same file along, and is told
//! from a move by the original, which is still in its place.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Project;
use crate::git::{Link, Repo, Worktree};
use crate::refusal::refusal;
use crate::store::{Document, GitDir, Home, ProjectKey, ProjectStore, Unknown, atomic, short_hash};

/// `project.json`: the way back from the home to the repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Location {
    root: PathBuf,
    /// Where it was before it moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    former: Vec<PathBuf>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Location {
    const HINT: &str = "delete it, and the next command in the repository writes it again";
}

impl Location {
    /// The project's location, if it is known.
    pub fn of(store: &ProjectStore) -> Option<Self> {
        Self::load(&store.location()).ok()?
    }

    /// Corrects the path of a worktree that has since moved with the repository, or gone.
    pub fn follow(&self, worktree: &mut PathBuf) {
        if worktree.starts_with(&self.root) && worktree.exists() {
            return;
        }
        if let Some(inner) = self.former.iter().find_map(|root| worktree.strip_prefix(root).ok()) {
            *worktree = self.root.iter().chain(inner).collect();
        }
        if !worktree.exists() {
            worktree.clone_from(&self.root);
        }
    }
}

/// `vexillum-project`, in the git directory.
#[derive(Serialize, Deserialize)]
struct Identity {
    key: ProjectKey,
    root: PathBuf,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Identity {}

impl Identity {
    /// A damaged one counts as none. It holds nothing that cannot be found again.
    fn of(repo: &Repo) -> Result<Option<Self>> {
        let path = GitDir::at(repo.common_dir()).identity();
        Self::load(&path)
            .or_else(|error| if Self::is_damaged(&path)? { Ok(None) } else { Err(error) })
    }
}

/// The key and the root of the project that `repo` belongs to. One that has moved is linked up.
pub fn identify(home: &Home, repo: &Repo) -> Result<(ProjectKey, PathBuf)> {
    let identity = Identity::of(repo)?;
    let root = match &identity {
        // Nothing else knows the main working tree of a separate git directory.
        Some(known) if repo.is_linked() && repo.is_at(&known.root) => known.root.clone(),
        _ => repo.root()?,
    };
    let Some(Identity { key, root: former, .. }) = identity else {
        if GitDir::at(repo.common_dir()).identity().exists()
            && let Some(key) = lost_key(home, repo, &root)?
        {
            relink_camps(home, &key, repo)?;
            // On a full disk, it is found again next time.
            let _ = remember(home, &key, &root, repo);
            return Ok((key, root));
        }
        return Ok((new_key(home, repo, &root)?, root));
    };
    let last_seen = Location::of(&home.project(&key));
    let places = [Some(former), last_seen.as_ref().map(|location| location.root.clone())];
    let elsewhere: Vec<_> = places.into_iter().flatten().filter(|place| *place != root).collect();
    if elsewhere.iter().any(|place| is_original(place, &key, repo)) {
        return Ok((new_key(home, repo, &root)?, root));
    }
    if home.project(&key).path().exists() && (last_seen.is_none() || !elsewhere.is_empty()) {
        relink_camps(home, &key, repo)?;
        remember(home, &key, &root, repo)?;
    }
    Ok((key, root))
}

/// The key that a damaged identity had: that of the project which was last seen at `root`, or else of
/// the one whose repository is gone and whose camps are registered here.
fn lost_key(home: &Home, repo: &Repo, root: &Path) -> Result<Option<ProjectKey>> {
    let camps = repo.own_worktrees()?;
    let rank = |key: &ProjectKey| {
        let store = home.project(key);
        let last_seen = Location::of(&store)?.root;
        let has_camp = camps.iter().any(|camp| camp.path().starts_with(store.path()));
        let is_here = last_seen == root;
        (is_here || (has_camp && !last_seen.exists())).then_some((has_camp, is_here))
    };
    let ranked = home.projects()?.into_iter().filter_map(|key| Some((rank(&key)?, key)));
    Ok(ranked.max().map(|(_, key)| key))
}

/// Whether `place` holds a repository other than `copy` that is the project `key` in its own right.
fn is_original(place: &Path, key: &ProjectKey, copy: &Repo) -> bool {
    let other = Repo::open(place).ok().filter(|other| other.common_dir() != copy.common_dir());
    let identity = other.and_then(|other| Identity::of(&other).ok()?);
    identity.is_some_and(|identity| identity.key == *key && identity.root == place)
}

/// The key for a repository that remembers none of its own.
fn new_key(home: &Home, repo: &Repo, root: &Path) -> Result<ProjectKey> {
    let name = root.file_name().map_or("root".into(), |name| name.to_string_lossy());
    let mut seed = root.as_os_str().as_bytes().to_owned();
    loop {
        let key = format!("{name}-{}", short_hash(&seed)).parse()?;
        if !is_taken(home, &key, repo, root)? {
            return Ok(key);
        }
        seed.push(0);
    }
}

/// Whether `key` has the state of another repository: one that was at `root` before this one.
fn is_taken(home: &Home, key: &ProjectKey, repo: &Repo, root: &Path) -> Result<bool> {
    let store = home.project(key);
    if Location::load(&store.location())?.is_some_and(|location| location.root != root) {
        return Ok(true);
    }
    let tasks = atomic::entries(&store.tasks())?;
    if tasks.is_empty() && !store.pool().exists() {
        return Ok(false);
    }
    // Another command may be this repository's first, and have got ahead of this one.
    if Identity::of(repo)?.is_some_and(|identity| identity.key == *key && identity.root == root) {
        return Ok(false);
    }
    let has_camp = repo.own_worktrees()?.iter().any(|camp| camp.path().starts_with(store.path()));
    let snapshots = repo.refs_under("refs/vexillum/")?;
    let mut ids = tasks.iter().filter_map(|path| path.file_stem()?.to_str());
    Ok(!has_camp && !ids.any(|id| snapshots.iter().any(|(name, _)| name.contains(id))))
}

/// Only this project's camps: a moved copy also has the registrations of its original's.
fn relink_camps(home: &Home, key: &ProjectKey, repo: &Repo) -> Result<()> {
    let store = home.project(key);
    let camps = repo.own_worktrees()?;
    let own = camps.iter().filter(|camp| camp.path().starts_with(store.path()));
    own.filter(|camp| camp.link() == Link::Broken).try_for_each(Worktree::relink)
}

/// Where the repository of the project `key` is.
pub fn locate(home: &Home, key: &ProjectKey) -> Result<Repo> {
    let store = home.project(key);
    let location = Location::load(&store.location())?.with_context(|| {
        refusal!("the repository of {key} is not known").hint("run `vx status` in it")
    })?;
    let gone = || {
        let hints = refusal!("the repository of {key} is gone")
            .hint("if it has moved, run `vx status` in it")
            .hint(
                "if it is gone for good, `vx strike --discard` its tasks, which keeps their files",
            );
        Error::new(Gone(location.root.clone())).context(hints)
    };
    let repo = match Repo::open(&location.root) {
        Err(_) if !location.root.join(".git").exists() && !location.root.join("HEAD").exists() => {
            return Err(gone());
        }
        opened => opened?,
    };
    ensure!(identify(home, &repo)?.0 == *key, gone());
    Ok(repo)
}

/// The cause of an error: a project's repository is not where it was last seen.
#[derive(Debug, derive_more::Display, derive_more::Error)]
#[display("it is no longer at {}", _0.display())]
pub struct Gone(#[error(not(source))] PathBuf);

pub fn record(project: &Project) -> Result<()> {
    remember(&project.home, &project.key, &project.root, &project.repo)
}

fn remember(home: &Home, key: &ProjectKey, root: &Path, repo: &Repo) -> Result<()> {
    let store = home.project(key);
    // The home may be a folder that others can read.
    atomic::make_folder(store.path())?;
    let path = store.location();
    let known = Location::load(&path).or_else(|_| {
        Location::shelve_if_damaged(&path, |hash| store.damaged_location(hash))?;
        Location::load(&path)
    })?;
    let former = known.as_ref().map(|location| location.root.clone());
    if former.as_deref() != Some(root) {
        let mut location = Location { root: root.to_owned(), ..known.unwrap_or_default() };
        location.former.extend(former);
        location.save(&path)?;
    }
    let identity = Identity::of(repo)?;
    if identity.as_ref().is_none_or(|identity| identity.key != *key || identity.root != root) {
        let unknown = identity.map(|identity| identity.unknown).unwrap_or_default();
        let identity = Identity { key: key.clone(), root: root.to_owned(), unknown };
        identity.save(&GitDir::at(repo.common_dir()).identity())?;
    }
    Ok(())
}
