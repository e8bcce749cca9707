//! The ignored files that belong to one task and not to its camp: the copies that
//! `.worktreeinclude` asks for, and what an agent keeps about its user.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::site::Site;
use crate::git::{Git, is_real_folder};
use crate::progress::Progress;
use crate::store::{atomic, input};

const LIST: &str = ".worktreeinclude";
const AGENT_CONFIG: [&str; 2] = ["CLAUDE.local.md", ".claude/settings.local.json"];

/// Copies the files of `checkout` that its list matches and that git ignores on both sides.
pub fn copy(site: &Site, checkout: &Path, progress: &dyn Progress) -> Result<()> {
    let list = checkout.join(LIST);
    let Some(bytes) = input::bytes(&list)? else { return Ok(()) };
    let patterns = tempfile::NamedTempFile::new()?;
    fs::write(&patterns, input::decode(&list.display().to_string(), &bytes)?)?;

    let (git, camp) = (Git::at(checkout), site.path());
    let mut wanted = git.untracked_matching(patterns.path())?;
    // A folder in that answer is a nested repository.
    wanted.retain(|path| checkout.join(path).symlink_metadata().is_ok_and(|at| !at.is_dir()));
    let wanted = git.ignored_among(&wanted)?;
    let reachable: Vec<_> =
        wanted.iter().filter(|path| is_free_way(&camp, path)).cloned().collect();
    let copies = Git::at(&camp).ignored_among(&reachable)?;
    if copies.len() < wanted.len()
        && let Some(path) = wanted.iter().find(|path| !copies.contains(path))
    {
        let path = path.display();
        progress.warn(&format!("{path} is not copied: in the camp it is not an ignored file"));
    }

    let names: Vec<_> = copies.iter().map(|path| path.as_os_str().as_bytes()).collect();
    atomic::write(&record(site), &names.join(&0))?;
    progress.step(&format!("Copying the files of {LIST}"));
    for (done, path) in (1..).zip(&copies) {
        copy_file(&checkout.join(path), &camp.join(path))
            .with_context(|| format!("cannot copy {}", path.display()))?;
        progress.count(done, copies.len() as u64);
    }
    Ok(())
}

/// Whether each folder above `path` is a plain one of the camp, or is yet to be made.
fn is_free_way(camp: &Path, path: &Path) -> bool {
    let mut above = path.ancestors().skip(1);
    let nearest = above.find(|folder| camp.join(folder).symlink_metadata().is_ok());
    nearest.is_some_and(|folder| is_real_folder(camp, folder))
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    // A link that is there already must not be written through.
    atomic::remove_all(to)?;
    to.parent().map(fs::create_dir_all).transpose()?;
    match fs::read_link(from) {
        Ok(target) => symlink(target, to)?,
        Err(_) => drop(fs::copy(from, to)?),
    }
    Ok(())
}

/// Removes the last task's own files from among the camp's `ignored` ones.
pub fn remove(site: &Site, ignored: &[PathBuf]) -> Result<()> {
    let camp = site.path();
    let record = atomic::if_present(fs::read(record(site)))?.unwrap_or_default();
    let copies = record.split(|&byte| byte == 0).map(|name| Path::new(OsStr::from_bytes(name)));
    let ignored: HashSet<_> = ignored.iter().map(PathBuf::as_path).collect();
    let is_config = |path: &&Path| AGENT_CONFIG.iter().any(|name| path.ends_with(name));
    let config = ignored.iter().copied().filter(is_config).chain(AGENT_CONFIG.map(Path::new));

    for path in copies.chain(config) {
        let is_ours = path.ancestors().any(|step| ignored.contains(step))
            && path.components().all(|step| matches!(step, std::path::Component::Normal(_)))
            && path.parent().is_some_and(|folder| is_real_folder(&camp, folder));
        if is_ours {
            atomic::remove_all(&camp.join(path))?;
            let folders = path.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
            // Each goes only if it is empty now.
            let _ = folders.map(|folder| camp.join(folder)).try_for_each(fs::remove_dir);
        }
    }
    forget(site)
}

pub fn forget(site: &Site) -> Result<()> {
    atomic::remove(&record(site))
}

fn record(site: &Site) -> PathBuf {
    site.pool.project.store.included(site.slot.number)
}
