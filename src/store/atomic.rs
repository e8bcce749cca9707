//! Replacing and removing files, so that a kill leaves the old state or the new one.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use crate::refusal::ToolMessage;

/// Replaces the file at `path`, keeping its mode, and makes its folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mode = fs::metadata(path).ok().map(|existing| existing.permissions().mode());
    write_with_mode(path, bytes, mode)
}

/// As [`write`], unless it has these bytes already.
pub fn write_if_other(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|it| it == bytes) { Ok(()) } else { write(path, bytes) }
}

/// As [`write`], with the given mode. With none, the umask decides.
pub fn write_with_mode(path: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    replace(path, bytes, mode).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::Builder::new()
        .prefix("vx-")
        .suffix(".tmp")
        .permissions(Permissions::from_mode(mode.unwrap_or(0o666)))
        .tempfile_in(folder)?;
    let file = temporary.as_file_mut();
    if let Some(mode) = mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    temporary.persist(path)?;
    Ok(())
}

/// Makes an empty file whose existence is all that it says.
pub fn touch(path: &Path) -> Result<()> {
    make_parent(path)?;
    File::create(path).map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file. That it is gone already is no error.
pub fn remove(path: &Path) -> Result<()> {
    if_present(fs::remove_file(path))
        .map(drop)
        .with_context(|| format!("cannot remove {}", path.display()))
}

/// Removes a file, a link or a whole folder. It follows no link at or below `path`.
pub fn remove_all(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    let remove = || if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    let removed = remove().or_else(|error| {
        if error.kind() != ErrorKind::PermissionDenied {
            return Err(error);
        }
        grant_access(path);
        remove()
    });
    if_present(removed).map(drop).with_context(|| format!("cannot remove {}", path.display()))
}

/// Lets the owner change each folder at or below `path`, and read each file, as far as that can be
/// done. Go's module cache, for one, is read-only.
pub fn grant_access(path: &Path) {
    let Some(found) = path.symlink_metadata().ok().filter(|found| !found.is_symlink()) else {
        return;
    };
    let (mode, needed) = (found.permissions().mode(), if found.is_dir() { 0o700 } else { 0o400 });
    if mode & needed != needed {
        let _ = fs::set_permissions(path, Permissions::from_mode(mode | needed));
    }
    if found.is_dir() {
        entries(path).into_iter().flatten().for_each(|entry| grant_access(&entry));
    }
}

/// Moves a file or a folder to a path that is free, even on another disk.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    let (source, target) = (from.display(), to.display());
    make_parent(to)?;
    match rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
        moved => return moved.with_context(|| format!("cannot move {source} to {target}")),
    }
    let moved = Command::new("mv").arg("--").args([from, to]).stdin(Stdio::null()).output();
    let moved = moved.context("cannot run mv")?;
    let said = String::from_utf8_lossy(&moved.stderr);
    ensure!(
        moved.status.success(),
        ToolMessage(format!("cannot move {source} to {target}: {}", said.trim()))
    );
    Ok(())
}

/// Renames a file or a folder. A folder must be writable to get another parent.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).or_else(|error| {
        if error.kind() != ErrorKind::PermissionDenied {
            return Err(error);
        }
        grant_access(from);
        fs::rename(from, to)
    })
}

/// Makes a folder of ours and those above it, for the user alone.
pub fn make_folder(path: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.with_context(|| format!("cannot make the folder {}", path.display()))
}

/// Makes the folder that is to hold `path`.
pub fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), make_folder)
}

/// What `folder` holds, in order of name. A folder that does not exist is empty.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || -> io::Result<Vec<PathBuf>> {
        let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
        entries.map(|entry| Ok(entry?.path())).collect()
    };
    let mut paths = list().with_context(|| format!("cannot list {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}

/// The names in `folder` that are a `T` and then `suffix`, in order.
pub fn parsed_names<T: FromStr>(folder: &Path, suffix: &str) -> Result<Vec<T>> {
    let parse = |path: &PathBuf| path.file_name()?.to_str()?.strip_suffix(suffix)?.parse().ok();
    Ok(entries(folder)?.iter().filter_map(parse).collect())
}

/// Follows the links in as much of `path` as exists.
pub fn resolve(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Ok(resolved), _) => resolved,
        (Err(_), Some((parent, name))) => resolve(parent).join(name),
        (Err(_), None) => path.to_owned(),
    }
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_and_leaves_nothing_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hook");
        write_with_mode(&path, b"old", Some(0o775)).unwrap();

        write(&path, b"new").unwrap();

        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o775);
        assert_eq!(entries(folder.path()).unwrap(), [path]);
    }
}
