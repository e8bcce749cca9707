//! The ignored files that belong to one task and not to its camp: the copies that
//! `.worktreeinclude` asks for, generated hooks, and what an agent keeps about its user.

mod copy;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::locked_slot::LockedSlot;
use super::{Pool, Redirect};
use crate::git::{Git, Repo, is_real_folder};
use crate::progress::Progress;
use crate::store::{atomic, input, short_hash};
use copy::Copier;

const LIST: &str = ".worktreeinclude";
const AGENT_CONFIG: [&str; 2] = ["CLAUDE.local.md", ".claude/settings.local.json"];

/// Copies the files of `source` that its list matches or that are among its hooks, and that git ignores
/// on both sides.
pub fn copy(
    locked: &mut LockedSlot,
    source: &Repo,
    redirect: &Redirect,
    progress: &dyn Progress,
) -> Result<()> {
    let Some(checkout) = source.working_tree() else { return Ok(()) };
    let (camp, listed) = (locked.path(), listed(checkout)?);
    let stamp = (!listed.is_empty()).then(|| stamp(checkout, &listed));
    if stamp != locked.slot.included {
        locked.slot.included = stamp;
        copy::age_caches(&camp)?;
    }
    let mut wanted = [listed, generated_hooks(source)?].concat();
    wanted.sort();
    wanted.dedup();
    if wanted.is_empty() {
        return Ok(());
    }

    let reachable: Vec<_> =
        wanted.iter().filter(|path| is_free_way(&camp, path)).cloned().collect();
    let copier = Copier { checkout, camp: &camp, redirect, progress };
    let paths = ignored_in_camp(&copier, &reachable)?;
    if paths.len() < wanted.len()
        && let Some(path) = wanted.iter().find(|path| !paths.contains(path))
    {
        let path = path.display();
        progress.warn(&format!("{path} is not copied: in the camp it is not an ignored file"));
    }
    write_list(&locked.included_list(), &paths)?;
    progress.step("Copying ignored files");
    copier.copy_all(&paths)
}

impl Pool<'_> {
    /// The files that were copied into the camp `slot` for its task.
    pub fn included_files(self, slot: u32) -> Result<Vec<PathBuf>> {
        let list =
            atomic::if_present(fs::read(self.project.store.included(slot)))?.unwrap_or_default();
        let names = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Moves the files below `folder` into the camp `slot`, as its task's included ones.
    pub fn include_from(self, slot: u32, folder: &Path) -> Result<()> {
        let (camp, entries) = (self.path(slot), WalkDir::new(folder).into_iter().flatten());
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        let paths =
            files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.to_owned()));
        let paths: Vec<_> = paths.filter(|path| is_free_way(&camp, path)).collect();
        if paths.is_empty() {
            return Ok(());
        }
        write_list(&self.project.store.included(slot), &paths)?;
        for path in &paths {
            atomic::remove_all(&camp.join(path))?;
            atomic::relocate(&folder.join(path), &camp.join(path))?;
        }
        Ok(())
    }
}

fn write_list(list: &Path, paths: &[PathBuf]) -> Result<()> {
    let names: Vec<_> = paths.iter().map(|path| path.as_os_str().as_bytes()).collect();
    atomic::write(list, &names.join(&0))
}

fn listed(checkout: &Path) -> Result<Vec<PathBuf>> {
    let list = checkout.join(LIST);
    let Some(bytes) = input::bytes(&list)? else { return Ok(Vec::new()) };
    let patterns = tempfile::NamedTempFile::new()?;
    fs::write(&patterns, input::decode(&list.display().to_string(), &bytes)?)?;
    let git = Git::at(checkout);
    git.ignored_among(&files_among(checkout, git.untracked_matching(patterns.path())?))
}

/// A tool such as husky writes the hooks into an ignored folder, which no checkout brings along.
fn generated_hooks(source: &Repo) -> Result<Vec<PathBuf>> {
    let is_inside = |folder: &&Path| {
        folder.file_name().is_some()
            && !folder.starts_with(".git")
            && folder.iter().all(|step| step != "..")
    };
    let Some((checkout, folder)) =
        source.working_tree().zip(source.hooks_in_worktree()?.filter(is_inside))
    else {
        return Ok(Vec::new());
    };
    Ok(files_among(checkout, source.git().ignored_under(folder, false)?))
}

/// A folder in git's answer is a nested repository.
fn files_among(checkout: &Path, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.retain(|path| checkout.join(path).symlink_metadata().is_ok_and(|at| !at.is_dir()));
    paths
}

/// A digest that changes when any of the files does.
fn stamp(checkout: &Path, paths: &[PathBuf]) -> String {
    let line = |path: &PathBuf| {
        let file = checkout.join(path).metadata().ok();
        format!("{:?}", (path, file.map(|file| (file.len(), file.mtime(), file.mtime_nsec()))))
    };
    short_hash(paths.iter().map(line).collect::<String>())
}

/// Those of `paths` that git will ignore in the camp. A folder may be ignored by a `.gitignore` in
/// it that ignores itself too, so those are tried out.
fn ignored_in_camp(copier: &Copier, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_new_rule = |path: &&PathBuf| {
        path.ends_with(".gitignore") && copier.camp.join(path).symlink_metadata().is_err()
    };
    let rules: Vec<_> = paths.iter().filter(is_new_rule).cloned().collect();
    copier.copy_all(&rules)?;
    let git = Git::at(copier.camp);
    let ignored = git.ignored_among(paths)?;
    let unwanted: Vec<_> = rules.iter().filter(|rule| !ignored.contains(rule)).collect();
    unwanted.iter().try_for_each(|rule| atomic::remove(&copier.camp.join(rule)))?;
    if unwanted.is_empty() { Ok(ignored) } else { git.ignored_among(paths) }
}

/// Whether each folder above `path` is a plain one of the camp, or is yet to be made.
fn is_free_way(camp: &Path, path: &Path) -> bool {
    let mut above = path.ancestors().skip(1);
    let nearest = above.find(|folder| camp.join(folder).symlink_metadata().is_ok());
    nearest.is_some_and(|folder| is_real_folder(camp, folder))
}

/// Removes the last task's own files from among the camp's `ignored` ones.
pub fn remove(locked: &LockedSlot, ignored: &[PathBuf]) -> Result<()> {
    let camp = locked.path();
    let copies = locked.pool.included_files(locked.slot.number)?;
    let ignored: HashSet<_> = ignored.iter().map(PathBuf::as_path).collect();
    let is_config = |path: &&Path| AGENT_CONFIG.iter().any(|name| path.ends_with(name));
    let config = ignored.iter().copied().filter(is_config).chain(AGENT_CONFIG.map(Path::new));

    for path in copies.iter().map(PathBuf::as_path).chain(config) {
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
    locked.forget_included()
}
