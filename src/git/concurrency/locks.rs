//! git's lock files: taking one, waiting for one, and removing one whose owner has died.
//!
//! Such a file does not name its owner, and outlives a killed one. So the owner counts as dead only
//! if no process has the file open, and no git that is old enough to have made it is at work there.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::running::{self, Place, RunningGit};
use crate::git::Repo;
use crate::git::repo::git_dirs;
use crate::os::processes;
use crate::refusal::{Refusal, refusal};
use crate::store::Lock;
use crate::store::atomic::{self, if_present};

/// How long `vx` waits for another git to get out of its way.
pub(in crate::git) const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
pub(in crate::git) const PAUSE: Duration = Duration::from_millis(20);
/// A younger lock may belong to a program that cannot be seen, such as an editor's own git library.
const MIN_STALE_AGE: Duration = Duration::from_secs(2);
/// Commands that may run for hours, and take no lock.
const READERS: [&str; 9] = [
    "blame",
    "cat-file",
    "check-attr",
    "check-ignore",
    "credential-cache--daemon",
    "fsmonitor--daemon",
    "grep",
    "log",
    "show",
];

/// The lock files of one repository.
#[derive(Clone, Copy)]
pub struct Locks<'a> {
    common_dir: &'a Path,
}

pub enum Owner {
    /// This process may be it.
    Alive(u32),
    Dead,
}

/// The lock on one of git's files, which `vx` has taken as git would.
pub(in crate::git) struct HeldLock {
    path: PathBuf,
    /// Open, so that other commands see that the owner lives.
    file: File,
    is_held: bool,
}

impl Repo {
    pub fn locks(&self) -> Locks<'_> {
        Locks::of(self.common_dir())
    }
}

/// The lock file for `file`.
pub(in crate::git) fn lock_of(file: &Path) -> PathBuf {
    let mut lock = OsString::from(file);
    lock.push(".lock");
    lock.into()
}

impl<'a> Locks<'a> {
    pub(in crate::git) fn of(common_dir: &'a Path) -> Self {
        Self { common_dir }
    }

    /// Every lock on a ref, an index or the config.
    pub fn all(self) -> Result<Vec<PathBuf>> {
        let git_dirs = git_dirs(self.common_dir)?;
        let refs = locks_under(&self.common_dir.join("refs"), usize::MAX);
        Ok(git_dirs.iter().flat_map(|git_dir| Self::in_git_dir(git_dir)).chain(refs).collect())
    }

    /// The locks on one worktree's index, HEAD and reflogs.
    pub(in crate::git) fn in_git_dir(git_dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        locks_under(git_dir, 1).chain(locks_under(&git_dir.join("logs"), usize::MAX))
    }

    /// The locks that a change to the ref `name` may need.
    pub(in crate::git) fn of_ref(self, name: &str) -> [PathBuf; 3] {
        [name, &format!("logs/{name}"), "packed-refs"].map(|it| lock_of(&self.common_dir.join(it)))
    }

    /// Who holds `lock`, unless it goes away. A young one is watched until that can be told.
    pub fn owner(self, lock: &Path) -> Result<Option<Owner>> {
        Ok(self.watch(lock)?.map(|(owner, _)| owner))
    }

    /// Removes `lock` if its owner is dead, and tells whether it did.
    pub fn remove_if_dead(self, lock: &Path) -> Result<bool> {
        let Some((Owner::Dead, seen)) = self.watch(lock)? else { return Ok(false) };
        // Of two commands that have both found it dead, the second must not remove its successor.
        let Some(_turn) = Lock::try_existing(lock)? else { return Ok(false) };
        if !is_still(lock, &seen) {
            return Ok(false);
        }
        if lock.ends_with("packed-refs.lock") {
            // git writes this under that lock, and will not overwrite it.
            atomic::remove(&lock.with_extension("new"))?;
        }
        atomic::remove(lock).map(|()| true)
    }

    pub(in crate::git) fn remove_dead(
        self,
        locks: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<()> {
        locks.into_iter().try_for_each(|lock| self.remove_if_dead(lock.as_ref()).map(drop))
    }

    /// Repeats `attempt` for a while, as long as one of `locks` is what stops it.
    pub(in crate::git) fn retry<T>(
        self,
        locks: &[PathBuf],
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            let error = match attempt() {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            let said = error.to_string();
            let is_named = |lock: &&PathBuf| {
                lock.file_name().is_some_and(|name| said.contains(&*name.to_string_lossy()))
            };
            let Some(lock) = locks.iter().find(is_named) else { return Err(error) };
            if start.elapsed() > LOCK_TIMEOUT {
                return Err(if lock.exists() { self.held(lock).into() } else { error });
            }
            self.remove_dead(locks)?;
            thread::sleep(PAUSE);
        }
    }

    /// Takes the lock on `file`, waiting for a live owner and removing a dead one's.
    pub(in crate::git) fn take(self, file: &Path) -> Result<HeldLock> {
        let lock = [lock_of(file)];
        let start = Instant::now();
        loop {
            match HeldLock::try_take(file)? {
                Some(held) => return Ok(held),
                None if start.elapsed() > LOCK_TIMEOUT => bail!(self.held(&lock[0])),
                None => self.remove_dead(&lock)?,
            }
            thread::sleep(PAUSE);
        }
    }

    /// The refusal for a lock that has stayed in the way.
    pub(in crate::git) fn held(self, lock: &Path) -> Refusal {
        let name = lock.display();
        match self.owner(lock) {
            Ok(Some(Owner::Dead)) => refusal!("a git that has died left the lock {name}")
                .hint("`vx doctor --fix` removes it"),
            Ok(Some(Owner::Alive(pid))) if let Some(owner) = processes::describe(pid) => {
                refusal!("the lock {name} is held, probably by {owner}")
                    .hint("try again once that has ended")
            }
            _ => refusal!("another git keeps taking the lock {name}").hint("try again"),
        }
    }

    fn watch(self, lock: &Path) -> Result<Option<(Owner, Metadata)>> {
        let cannot = || format!("cannot look at {}", lock.display());
        let Some(seen) = if_present(lock.symlink_metadata()).with_context(cannot)? else {
            return Ok(None);
        };
        let (age, start) = (seen.modified()?.elapsed().unwrap_or_default(), Instant::now());
        while age + start.elapsed() < MIN_STALE_AGE && is_still(lock, &seen) {
            thread::sleep(PAUSE);
        }
        if !is_still(lock, &seen) {
            return Ok(None);
        }
        let maker = running::all()?.into_iter().find(|git| self.could_have_made(git, lock, &seen));
        let alive = maker.map(|git| git.process.pid).or_else(|| processes::with_open_file(lock));
        // An owner that ended just before the look has taken its lock along.
        Ok(is_still(lock, &seen).then(|| (alive.map_or(Owner::Dead, Owner::Alive), seen)))
    }

    fn could_have_made(self, git: &RunningGit, lock: &Path, seen: &Metadata) -> bool {
        git.process.started.cast_signed() <= seen.ctime()
            && !git.is_one_of(&READERS)
            && match git.place(self.common_dir) {
                // `git gc` locks every worktree's HEAD, but only a worktree's own git its index.
                Place::Here(git_dir) => {
                    !lock.ends_with("index.lock") || lock.parent() == Some(&git_dir)
                }
                Place::Elsewhere => false,
                Place::Unknown => git.process.user.is_none_or(|user| user == seen.uid()),
            }
    }
}

fn locks_under(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = WalkDir::new(folder).max_depth(depth).into_iter().flatten();
    paths.map(walkdir::DirEntry::into_path).filter(|path| path.extension() == Some("lock".as_ref()))
}

fn is_still(lock: &Path, seen: &Metadata) -> bool {
    let stamp = |file: &Metadata| (file.ino(), file.ctime(), file.ctime_nsec());
    lock.symlink_metadata().is_ok_and(|now| stamp(&now) == stamp(seen))
}

impl HeldLock {
    /// Takes the lock on `file`, unless it is held.
    pub fn try_take(file: &Path) -> Result<Option<Self>> {
        let path = lock_of(file);
        let file = match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            made => made.with_context(|| format!("cannot write {}", path.display()))?,
        };
        // Where open files cannot be seen, this is what keeps it from being removed.
        let _ = file.try_lock();
        Ok(Some(Self { path, file, is_held: true }))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Makes `bytes` the content of the locked file, and so frees the lock.
    pub fn commit(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        let file = self.path.with_extension("");
        fs::rename(&self.path, &file)
            .with_context(|| format!("cannot write {}", file.display()))?;
        self.is_held = false;
        Ok(())
    }
}

impl Drop for HeldLock {
    fn drop(&mut self) {
        if self.is_held {
            let _ = fs::remove_file(&self.path);
        }
    }
}
