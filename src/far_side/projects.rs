//! All that another machine has here: listing its tasks, and clearing up after it.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::os::daemon;
use crate::project::Project;
use crate::sentinel;
use crate::store::{GuestDir, Home, ProjectKey, TaskId, atomic};
use crate::task::Records;
use crate::task::lifecycle::admission;

pub fn task_ids(guest: &GuestDir, key: &ProjectKey) -> Result<Vec<TaskId>> {
    find(guest, key)?.map_or(Ok(Vec::new()), |project| Records::of(&project).ids())
}

/// Removes a project, unless it has tasks. With the last one goes all else, this binary too.
pub fn remove(guest: &GuestDir, key: &ProjectKey) -> Result<()> {
    if let Some(project) = find(guest, key)?
        && Records::of(&project).ids()?.is_empty()
    {
        // They are moved away first: half a repository would look whole, and fail every later task.
        let removed = tempfile::tempdir_in(guest.path())?.keep();
        fs::rename(project.store.path(), removed.join("store"))?;
        project.root.parent().map_or(Ok(()), |it| fs::rename(it, removed.join("repository")))?;
        atomic::remove_all(&removed)?;
    }
    if atomic::entries(&guest.repositories())?.is_empty() {
        sentinel::stop(&home(guest))?;
        atomic::remove_all(guest.path())?;
        // The two folders above go too, as far as they are empty now.
        let _ = guest.path().ancestors().skip(1).take(2).try_for_each(fs::remove_dir);
    }
    Ok(())
}

/// Removes the copies of `vx` from before an upgrade, once no supervisor can be running one.
pub fn remove_older_binaries(guest: &GuestDir) -> Result<()> {
    if !admission::supervised(&home(guest), |_| true)?.is_empty() {
        return Ok(());
    }
    let own = daemon::own_binary()?;
    let written = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    for copy in atomic::entries(&guest.binaries())? {
        if !own.starts_with(atomic::resolve(&copy)) && written(&copy) < written(&own) {
            atomic::remove_all(&copy)?;
        }
    }
    Ok(())
}

fn find(guest: &GuestDir, key: &ProjectKey) -> Result<Option<Project>> {
    let path = guest.repository(key, key.repo());
    path.exists().then(|| Project::discover(home(guest), &path)).transpose()
}

fn home(guest: &GuestDir) -> Home {
    Home::at(atomic::resolve(&guest.home()))
}
