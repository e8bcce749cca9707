//! Copying ignored files into a camp, so that no link, path or timestamp leads back.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::camp::Redirect;
use crate::git::Git;
use crate::progress::Progress;
use crate::store::atomic;

/// The time of each copy, the year 2001. It may be the output of other sources than the camp's, so it
/// must look older than all of them.
const COPY_TIME: Duration = Duration::from_hours(24 * 11_323);
/// The time of the camp's own ignored files once the copies have changed, the year 2000. They may
/// have been built from the last copies.
const CACHE_TIME: Duration = Duration::from_hours(24 * 10_957);
/// A larger file is no script or setting, and is not searched for paths.
const LARGEST_TEXT: u64 = 1 << 20;
/// A linked folder with more than this is not copied.
const MOST_LINKED_BYTES: u64 = 256 << 20;
const MOST_LINKED_FILES: usize = 50_000;

pub struct Copier<'a> {
    pub checkout: &'a Path,
    pub camp: &'a Path,
    pub redirect: &'a Redirect,
    pub progress: &'a dyn Progress,
}

impl Copier<'_> {
    pub fn copy_all(&self, paths: &[PathBuf]) -> Result<()> {
        // What the camp will have, which a link may so go on leading to.
        let coming: HashSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        for (done, path) in (1..).zip(paths) {
            let (from, to) = (self.checkout.join(path), self.camp.join(path));
            let copy = || {
                // A link that is there already must not be written through.
                atomic::remove_all(&to)?;
                if let Some(folder) = to.parent() {
                    fs::create_dir_all(folder)?;
                }
                if from.is_symlink() {
                    self.copy_link(&from, &to, &coming)
                } else {
                    self.copy_file(&from, &to)
                }
            };
            copy().with_context(|| format!("cannot copy {}", path.display()))?;
            self.progress.count(done, paths.len() as u64);
        }
        Ok(())
    }

    fn copy_file(&self, from: &Path, to: &Path) -> Result<()> {
        let found = from.metadata()?;
        let bytes = (found.len() <= LARGEST_TEXT).then(|| fs::read(from)).transpose()?;
        match bytes.filter(|bytes| !bytes.contains(&0)).and_then(|text| self.redirect.text(&text)) {
            Some(text) => fs::write(to, self.with_quoted_interpreter(text))
                .and_then(|()| fs::set_permissions(to, found.permissions()))?,
            None => drop(fs::copy(from, to)?),
        }
        Ok(File::open(to)?.set_modified(SystemTime::UNIX_EPOCH + COPY_TIME)?)
    }

    /// The kernel would end the path in a script's `#!` line at a space in the camp's.
    fn with_quoted_interpreter(&self, text: Vec<u8>) -> Vec<u8> {
        let camp = self.camp.as_os_str().as_bytes();
        match text.strip_prefix(b"#!").and_then(|rest| rest.strip_prefix(camp)) {
            Some(rest) if camp.contains(&b' ') => {
                [b"#!/usr/bin/env -S '", camp, b"'", rest].concat()
            }
            _ => text,
        }
    }

    /// A link stays one if the camp has its own of what it leads to, or if that is a program. Anything
    /// else is copied, so that a soldier's edit stays in the camp.
    fn copy_link(&self, from: &Path, to: &Path, coming: &HashSet<&Path>) -> Result<()> {
        let written = fs::read_link(from)?;
        let target = atomic::resolve(&from.with_file_name("").join(&written));
        let own = self.redirect.path(&target).filter(|own| {
            own.exists()
                || !target.exists()
                || own.strip_prefix(self.camp).is_ok_and(|it| coming.contains(it))
        });
        if let Some(own) = own {
            let is_same = atomic::resolve(&to.with_file_name("").join(&written)) == own;
            return Ok(symlink(if is_same { written } else { own }, to)?);
        }
        let Ok(found) = target.metadata() else { return Ok(symlink(target, to)?) };
        let is_program =
            found.mode() & 0o100 != 0 && self.redirect.path(&target).is_none() && is_code(&target);
        if found.is_file() && !is_program {
            self.copy_file(&target, to)
        } else if found.is_dir() {
            self.copy_folder(&target, to, coming)
        } else {
            Ok(symlink(target, to)?)
        }
    }

    fn copy_folder(&self, from: &Path, to: &Path, coming: &HashSet<&Path>) -> Result<()> {
        let entries = WalkDir::new(from).into_iter().take(MOST_LINKED_FILES + 1);
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        let bytes: u64 = entries
            .iter()
            .filter_map(|it| it.path().symlink_metadata().ok())
            .map(|it| it.len())
            .sum();
        if entries.len() > MOST_LINKED_FILES
            || bytes > MOST_LINKED_BYTES
            || self.camp.starts_with(from)
        {
            let (link, folder) = (to.display(), from.display());
            self.progress.warn(&format!("{folder} is too large to copy, so {link} is a link to it, which a soldier can write through"));
            return Ok(symlink(from, to)?);
        }
        for entry in entries {
            let (path, copy) = (
                entry.path(),
                to.iter().chain(entry.path().strip_prefix(from)?).collect::<PathBuf>(),
            );
            let inner =
                path.canonicalize().ok().and_then(|it| Some(to.join(it.strip_prefix(from).ok()?)));
            match (path.is_symlink(), inner) {
                (true, Some(inner)) => symlink(inner, copy)?,
                // Not followed further, since two folders may link to each other.
                (true, None) if path.is_dir() => {
                    let target = path.canonicalize()?;
                    symlink(self.redirect.path(&target).unwrap_or(target), copy)?
                }
                (true, None) => self.copy_link(path, &copy, coming)?,
                _ if path.is_dir() => fs::create_dir(copy)?,
                _ if path.is_file() => self.copy_file(path, &copy)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Whether a file is a script or a binary, and not text that happens to be executable.
fn is_code(file: &Path) -> bool {
    let mut start = Vec::new();
    let read = file.is_file()
        && File::open(file).and_then(|it| it.take(512).read_to_end(&mut start)).is_ok();
    read && (start.starts_with(b"#!") || start.contains(&0))
}

/// Makes what earlier tasks have built in the camp look older than the copies.
pub fn age_caches(camp: &Path) -> Result<()> {
    let caches = Git::at(camp).ignored_under(Path::new("."), true)?;
    for entry in caches
        .iter()
        .flat_map(|cache| {
            WalkDir::new(camp.join(cache.iter().collect::<PathBuf>())).follow_root_links(false)
        })
        .flatten()
    {
        // A file with several names may be a package manager's, and the user's too.
        if entry.path().symlink_metadata().is_ok_and(|found| found.is_file() && found.nlink() == 1)
        {
            let _ = File::open(entry.path())
                .and_then(|it| it.set_modified(SystemTime::UNIX_EPOCH + CACHE_TIME));
        }
    }
    Ok(())
}
