//! Locks that die with their holder. They are also how one process knows that another lives.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;
use std::{mem, process, thread};

use anyhow::{Context, Result};
use fd_lock::RwLock;

use super::atomic::{self, if_present};
use crate::os::processes;
use crate::os::watch::Watch;
use crate::progress::{self, Progress};

/// An exclusive lock on a file, held until it is dropped or the process ends.
#[derive(Debug)]
pub struct Lock(RwLock<File>);

impl Lock {
    /// Waits for the lock.
    pub fn acquire(path: &Path) -> Result<Self> {
        let await_lock = |file: &mut RwLock<File>| {
            if !try_once(file)? {
                let start = Instant::now();
                tracing::debug!(?path, "waiting for a lock");
                mem::forget(file.write()?);
                tracing::debug!(?path, waited = ?start.elapsed(), "got the lock");
            }
            Ok(true)
        };
        Ok(Self::take(path, true, await_lock)?.expect("a blocking lock is always taken"))
    }

    /// Waits for the lock and writes its id there, so that others who wait for it can name this process.
    pub fn acquire_saying(path: &Path, holder: &str, progress: &dyn Progress) -> Result<Self> {
        let mut lock = Self::acquire_waiting(path, holder, progress)?;
        // The name only serves a message, so a full disk need not stop the work.
        let _ = lock.write_pid();
        Ok(lock)
    }

    /// Waits for the lock, and says whom it waits for if it has to. The wait can be cancelled.
    pub fn acquire_waiting(path: &Path, holder: &str, progress: &dyn Progress) -> Result<Self> {
        if let Some(lock) = Self::try_acquire(path)? {
            return Ok(lock);
        }
        let what = Self::describe_wait(path, holder);
        // A lock that comes after a cancellation is dropped with the channel.
        let ((sender, acquired), path) = (mpsc::channel(), path.to_owned());
        thread::spawn(move || drop(sender.send(Self::acquire(&path))));
        progress::waiting(progress, &what, || progress::receive(&acquired, progress))?
    }

    /// "Waiting for `holder` (process 12, `vx land`)".
    pub fn describe_wait(path: &Path, holder: &str) -> String {
        let process = Self::holder(path).or_else(|| processes::with_open_file(path));
        let process = process.and_then(processes::describe);
        let process = process.map(|process| format!(" ({process})")).unwrap_or_default();
        format!("Waiting for {holder}{process}")
    }

    /// Takes the lock, unless it is held.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        Self::take(path, true, try_lock)
    }

    /// As [`try_acquire`](Self::try_acquire), for a file on which others take a [`SharedLock`].
    pub fn try_acquire_unshared(path: &Path) -> Result<Option<Self>> {
        Self::take(path, true, try_once)
    }

    /// Takes the lock on a file that exists, unless it is held or the file has gone.
    pub fn try_existing(path: &Path) -> Result<Option<Self>> {
        Self::take(path, false, try_lock)
    }

    /// `lock` forgets fd-lock's guard, which borrows the file: `Drop` takes its place.
    fn take(
        path: &Path,
        create: bool,
        lock: impl Fn(&mut RwLock<File>) -> io::Result<bool>,
    ) -> Result<Option<Self>> {
        atomic::make_parent(path)?;
        let attempt = || -> io::Result<Option<Self>> {
            loop {
                let mut options = OpenOptions::new();
                let file = match options.read(true).write(true).create(create).open(path) {
                    Err(error) if error.kind() == ErrorKind::NotFound && !create => {
                        return Ok(None);
                    }
                    opened => opened?,
                };
                let inode = file.metadata()?.ino();
                let mut file = RwLock::new(file);
                if !lock(&mut file)? {
                    return Ok(None);
                }
                // The last holder may have removed the file. A lock on that one keeps nobody out.
                if if_present(fs::metadata(path))?.is_some_and(|now| now.ino() == inode) {
                    return Ok(Some(Self(file)));
                }
            }
        };
        attempt().with_context(|| format!("cannot lock {}", path.display()))
    }

    /// The lock that the parent [handed over](Self::hand_over) as this process's stdin.
    pub fn inherit() -> Result<Self> {
        let file = io::stdin().as_fd().try_clone_to_owned()?;
        nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
        Ok(Self(RwLock::new(file.into())))
    }

    /// Gives the lock to the child that `start` spawns with the file as its stdin. There is no
    /// moment at which neither process holds it.
    pub fn hand_over(mut self, start: impl FnOnce(File) -> Result<()>) -> Result<()> {
        let file = self.with_file(File::try_clone)?;
        start(file)?;
        // Closes our copy without the unlock of `Drop`, which would take it from the child too.
        self.0 = RwLock::new(File::open("/dev/null")?);
        Ok(())
    }

    /// A handle for a child, which keeps the lock held if this process is killed.
    pub fn share(&mut self) -> Result<File> {
        self.with_file(File::try_clone)
    }

    /// Writes this process's id into the file, for [`holder`](Self::holder).
    pub fn write_pid(&mut self) -> Result<()> {
        self.with_file(|file| Self::write_pid_of(file, process::id()))
    }

    /// Names `pid` as the holder in a [shared](Self::share) handle.
    pub fn write_pid_of(file: &File, pid: u32) -> io::Result<()> {
        // Of one width, so that the last name is overwritten in one step.
        file.write_all_at(format!("{pid:<10}\n").as_bytes(), 0)
    }

    fn with_file<T>(&mut self, work: impl FnOnce(&File) -> io::Result<T>) -> Result<T> {
        // Locking again what is ours already changes nothing.
        let guard = mem::ManuallyDrop::new(self.0.try_write()?);
        Ok(work(&guard)?)
    }

    /// A lock that cannot be looked at counts as held, since its holder is not known to be dead.
    pub fn is_held(path: &Path) -> bool {
        if_present(File::open(path))
            .map_or(true, |file| file.is_some_and(|file| RwLock::new(file).try_read().is_err()))
    }

    /// The process that holds the lock, if it has [written its id](Self::write_pid).
    pub fn holder(path: &Path) -> Option<u32> {
        let pid = fs::read_to_string(path).ok()?.trim().parse().ok()?;
        Self::is_held(path).then_some(pid)
    }

    /// Blocks until nobody holds the lock. This is how to learn of a death at once, and for free.
    pub fn await_release(path: &Path) {
        if let Ok(file) = File::open(path) {
            let _ = RwLock::new(file).read();
        }
    }

    /// Has `watch` woken once nobody holds the lock.
    pub fn watch_for_release(path: &Path, watch: &mut Watch) {
        let lock = path.to_owned();
        watch.after_once(path, move || Self::await_release(&lock));
    }
}

fn try_once(file: &mut RwLock<File>) -> io::Result<bool> {
    match file.try_write().map(mem::forget) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        taken => taken.map(|()| true),
    }
}

fn try_lock(file: &mut RwLock<File>) -> io::Result<bool> {
    while !try_once(file)? {
        // Only `is_held` takes a shared lock here, and only for a moment.
        if file.try_read().is_err() {
            return Ok(false);
        }
        thread::yield_now();
    }
    Ok(true)
}

/// A lock that any number of processes hold at once, and that keeps a [`Lock`] out.
#[derive(Debug)]
pub struct SharedLock(File);

impl SharedLock {
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = OpenOptions::new().read(true).append(true).create(true).open(path);
        let locked = file.and_then(|file| file.lock_shared().map(|()| Self(file)));
        locked.with_context(|| format!("cannot lock {}", path.display()))
    }
}

impl Drop for SharedLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing the file is not enough while a forked child still has a copy of it.
        let _ = self.0.try_write();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_keeps_others_out_and_names_its_holder_until_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let mut lock = Lock::acquire(&path).unwrap();
        lock.write_pid().unwrap();

        assert!(Lock::try_acquire(&path).unwrap().is_none());
        assert_eq!(Lock::holder(&path), Some(process::id()));

        drop(lock);
        assert_eq!(Lock::holder(&path), None);
        assert!(Lock::try_acquire(&path).unwrap().is_some());
    }

    #[test]
    fn a_lock_that_was_handed_over_lives_as_long_as_its_new_owner() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let mut heir = None;

        let lock = Lock::acquire(&path).unwrap();
        lock.hand_over(|file| {
            heir = Some(file);
            Ok(())
        })
        .unwrap();

        assert!(Lock::is_held(&path));
        drop(heir);
        Lock::await_release(&path);
        assert!(!Lock::is_held(&path));
    }
}
