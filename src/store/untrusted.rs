//! A folder that a sandboxed process writes, and so may have filled with links and named pipes.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use nix::libc;

use super::atomic::{self, if_present};
use super::input::Limit;

/// No name given to it leads out of it, whatever is done to it meanwhile.
pub struct UntrustedFolder {
    path: PathBuf,
    dir: Dir,
}

impl UntrustedFolder {
    /// Makes it, if need be. The folder above it must be one that only `vx` writes.
    pub fn open(path: &Path) -> Result<Self> {
        atomic::make_folder(path)?;
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority());
        let dir = dir.with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { path: path.to_owned(), dir })
    }

    /// The plain file called `name`, if there is one.
    pub fn file(&self, name: impl AsRef<Path>) -> Option<File> {
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let file = self.dir.open_with(name, &options).ok()?.into_std();
        file.metadata().ok()?.is_file().then_some(file)
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Option<Vec<u8>> {
        Limit::FILE.read("it", self.file(name)?).ok()
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.replace(name.as_ref(), bytes.as_ref(), None)
    }

    /// Makes `name` a copy of the file at `source`, with its time. With none there, it is removed.
    pub fn copy_from(&self, source: &Path, name: impl AsRef<Path>) -> Result<()> {
        match if_present(File::open(source))? {
            Some(file) => self.replace(name.as_ref(), &file, Some(file.metadata()?.modified()?)),
            None => self.remove(name),
        }
    }

    fn replace(&self, name: &Path, mut from: impl Read, time: Option<SystemTime>) -> Result<()> {
        let temporary = temporary_name();
        let mut write = || {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(0o600);
            let mut file = self.dir.open_with(&temporary, &options)?.into_std();
            io::copy(&mut from, &mut file)?;
            time.map_or(Ok(()), |time| file.set_modified(time))?;
            self.make_way_to(name)?;
            if self.is_folder(name) {
                self.dir.remove_dir_all(name)?;
            }
            self.dir.rename(&temporary, &self.dir, name)
        };
        let written = write().inspect_err(|_| drop(self.dir.remove_file(&temporary)));
        written.with_context(|| self.cannot("write", name))
    }

    /// Makes `name` a link to `target`, unless it is a folder.
    pub fn link(&self, name: impl AsRef<Path>, target: &Path) -> Result<()> {
        let name = name.as_ref();
        if self.is_folder(name) || self.dir.read_link_contents(name).is_ok_and(|it| it == target) {
            return Ok(());
        }
        let temporary = temporary_name();
        let link = || {
            self.make_way_to(name)?;
            self.dir.symlink_contents(target, &temporary)?;
            self.dir.rename(&temporary, &self.dir, name)
        };
        link().with_context(|| self.cannot("write", name))
    }

    /// Removes a file, a link or a whole folder. One that lies behind a link out is not ours.
    pub fn remove(&self, name: impl AsRef<Path>) -> Result<()> {
        let name = name.as_ref();
        let Ok(found) = self.dir.symlink_metadata(name) else { return Ok(()) };
        let removed =
            if found.is_dir() { self.dir.remove_dir_all(name) } else { self.dir.remove_file(name) };
        if_present(removed).map(drop).with_context(|| self.cannot("remove", name))
    }

    /// Makes each name above `name` a folder, whatever it is now.
    fn make_way_to(&self, name: &Path) -> io::Result<()> {
        let mut folder = PathBuf::new();
        for step in name.parent().into_iter().flatten() {
            folder.push(step);
            if !self.is_folder(&folder) {
                let _ = self.dir.remove_file(&folder);
                self.dir.create_dir_all(&folder)?;
            }
        }
        Ok(())
    }

    fn is_folder(&self, name: &Path) -> bool {
        self.dir.symlink_metadata(name).is_ok_and(|found| found.is_dir())
    }

    fn cannot(&self, verb: &str, name: &Path) -> String {
        format!("cannot {verb} {}", self.path.join(name).display())
    }
}

fn temporary_name() -> String {
    format!("vx-{:08x}.tmp", fastrand::u32(..))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_link_leads_out_and_no_pipe_is_waited_on() {
        let scratch = tempfile::tempdir().unwrap();
        let [inside, outside] = ["inside", "outside"].map(|name| scratch.path().join(name));
        let folder = UntrustedFolder::open(&inside).unwrap();
        atomic::write(&outside.join("key"), b"secret").unwrap();
        symlink(outside.join("key"), inside.join("file")).unwrap();
        symlink("../outside", inside.join("folder")).unwrap();
        nix::unistd::mkfifo(&inside.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();

        for name in ["file", "folder/key", "pipe"] {
            assert_eq!(folder.read(name), None, "{name}");
        }
        folder.remove("folder/key").unwrap();
        for name in ["file", "folder/key", "pipe"] {
            folder.write(name, "new").unwrap();
            assert_eq!(folder.read(name).unwrap(), b"new");
        }
        assert_eq!(fs::read(outside.join("key")).unwrap(), b"secret");
    }
}
