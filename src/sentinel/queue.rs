//! Taking wakes from a project's queue, at least once.
//!
//! A wake is claimed by a rename. Claimants share one lock until they have printed theirs, so when that
//! is free, each claim that is left has lost its owner and goes back.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, iter, process};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::notice::Notice;
use crate::context::Commander;
use crate::store::atomic::{self, if_present};
use crate::store::{Document, Home, Lock, ProjectStore, SharedLock, input};
use crate::task::Records;
use crate::task::storage::board_notes;
use crate::task::storage::wake::Wake;
use crate::task::tries::Group;

const CLAIMED: &str = ".claimed-";

/// A wake in the queue.
pub(super) struct Waiting {
    path: PathBuf,
    pub commander: Option<Commander>,
    created_at: Option<Timestamp>,
    is_for_group: bool,
    /// The wakes that are claimed with it, and that its notice stands for.
    of_rivals: Vec<PathBuf>,
}

/// What every kind of wake has.
#[derive(Default, Deserialize)]
struct Envelope {
    commander: Option<Commander>,
    created_at: Option<Timestamp>,
    #[serde(default)]
    is_for_group: bool,
}

/// Claimed wakes. Unless they are confirmed, they return to the queue.
#[derive(Default)]
pub struct Batch {
    pub notices: Vec<Notice>,
    claims: Vec<PathBuf>,
    lock: Option<SharedLock>,
}

pub(super) fn folders(store: &ProjectStore) -> [PathBuf; 2] {
    [store.wakes(), store.forum_wakes()]
}

fn entries(store: &ProjectStore) -> Result<Vec<PathBuf>> {
    let lists: Result<Vec<_>> =
        folders(store).iter().map(|folder| atomic::entries(folder)).collect();
    Ok(lists?.concat())
}

/// The wakes that are due, oldest first. Those of tries are not while a rival goes on.
pub(super) fn waiting(home: &Home, store: &ProjectStore) -> Result<Vec<Waiting>> {
    let (mut due, mut seen) = (Vec::new(), Vec::new());
    for mut wake in all(store)? {
        if seen.contains(&wake.path) {
            continue;
        }
        if let Some(group) = wake.is_for_group.then(|| group_of(home, &wake.path)).flatten() {
            // By their names, since the last try may have posted its own just now.
            let told = group.tries.iter().filter(|task| task.is_told_with_group());
            wake.of_rivals =
                told.map(|task| store.wake(task.id)).filter(|it| *it != wake.path).collect();
            seen.extend_from_slice(&wake.of_rivals);
            if group.goes_on() {
                continue;
            }
        }
        due.push(wake);
    }
    Ok(due)
}

fn group_of(home: &Home, wake: &Path) -> Option<Group> {
    let wake = Wake::load(wake).ok()??;
    let records = Records::new(home, &wake.project);
    Group::of(&records, &records.load(wake.task).ok()??).ok()?
}

/// A damaged one is anybody's to report.
fn all(store: &ProjectStore) -> Result<Vec<Waiting>> {
    let read = |path: PathBuf| {
        let bytes = input::bytes(&path).ok().flatten().unwrap_or_default();
        let Envelope { commander, created_at, is_for_group } =
            serde_json::from_slice(&bytes).unwrap_or_default();
        Waiting { path, commander, created_at, is_for_group, of_rivals: Vec::new() }
    };
    let wakes =
        entries(store)?.into_iter().filter(|path| path.extension() == Some("json".as_ref()));
    let mut wakes: Vec<_> = wakes.map(read).collect();
    wakes.sort_by_key(|wake| wake.created_at);
    Ok(wakes)
}

/// Puts back each claim whose owner has died, and says whether a live one remains.
pub(super) fn return_lost_claims(store: &ProjectStore) -> Result<bool> {
    let is_claim = |path: &PathBuf| path.to_string_lossy().contains(CLAIMED);
    let claims: Vec<_> = entries(store)?.into_iter().filter(is_claim).collect();
    if claims.is_empty() {
        return Ok(false);
    }
    let Some(_no_claimant) = Lock::try_acquire_unshared(&store.claims_lock())? else {
        return Ok(true);
    };
    let mut any_live = false;
    for claim in claims {
        let name = claim.file_name().and_then(|name| name.to_str());
        let Some((wake, _)) = name.and_then(|name| name.split_once(CLAIMED)) else { continue };
        // An awaiter of version 0.1.0 locks the claim itself.
        let Some(_lock) = Lock::try_existing(&claim)? else {
            any_live |= claim.exists();
            continue;
        };
        // A link, since a rename would overwrite a newer wake of the same task.
        match fs::hard_link(&claim, claim.with_file_name(wake)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked.with_context(|| format!("cannot put back {}", claim.display()))?,
        }
        atomic::remove(&claim)?;
    }
    Ok(any_live)
}

impl Batch {
    /// Claims wakes until their notices come to `budget` bytes. One that is out of date is dropped.
    pub(super) fn claim(
        home: &Home,
        store: &ProjectStore,
        wakes: &[Waiting],
        budget: usize,
    ) -> Result<Self> {
        let lock =
            (!wakes.is_empty()).then(|| SharedLock::acquire(&store.claims_lock())).transpose()?;
        let (mut batch, mut size) = (Self { lock, ..Self::default() }, 0);
        for (number, Waiting { path, of_rivals, .. }) in wakes.iter().enumerate() {
            if size >= budget {
                break;
            }
            let Some(first) = claim(path, number)? else { continue };
            let others = of_rivals.iter().filter_map(|wake| claim(wake, number).transpose());
            let claims = iter::once(Ok(first)).chain(others).collect::<Result<Vec<_>>>()?;
            let is_from_forum = path.starts_with(store.forum_wakes());
            match claims.iter().find_map(|claim| Notice::of(home, claim, is_from_forum)) {
                Some(notice) => {
                    size += notice.text.len();
                    batch.notices.push(notice);
                    batch.claims.extend(claims);
                }
                None => claims.iter().try_for_each(|claim| atomic::remove(claim))?,
            }
        }
        if let Some(last) = batch.notices.last_mut() {
            let (files, notes): (Vec<_>, Vec<_>) = board_notes::untold(store).into_iter().unzip();
            last.add_board_notes(&notes);
            batch.claims.extend(files);
        }
        Ok(batch)
    }

    pub fn text(&self) -> String {
        self.notices.iter().map(|notice| notice.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }

    /// Call it once the notices have been printed.
    pub fn confirm(self) -> Result<()> {
        let removed = self.claims.iter().try_for_each(|claim| atomic::remove(claim));
        drop(self.lock);
        removed
    }
}

fn claim(wake: &Path, number: usize) -> Result<Option<PathBuf>> {
    let mut claim = wake.to_owned();
    claim.as_mut_os_string().push(format!(
        "{CLAIMED}{}-{}-{number}",
        Timestamp::now().as_second(),
        process::id()
    ));
    let renamed = if_present(fs::rename(wake, &claim));
    Ok(renamed.with_context(|| format!("cannot claim {}", wake.display()))?.map(|()| claim))
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_wake_is_claimed_even_while_lost_claims_are_being_returned() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let store = home.project(&"app-0123abcd".parse().unwrap());
        let wake = store.wakes().join("wake.json");
        let is_missed = |_: &usize| {
            atomic::touch(&wake).unwrap();
            let batch =
                Batch::claim(&home, &store, &waiting(&home, &store).unwrap(), usize::MAX).unwrap();
            let is_missed = batch.notices.len() != 1 || wake.exists();
            batch.confirm().unwrap();
            is_missed
        };

        let missed = thread::scope(|scope| {
            let claimant = scope.spawn(|| (0..5000).filter(is_missed).count());
            while !claimant.is_finished() {
                return_lost_claims(&store).unwrap();
            }
            claimant.join().unwrap()
        });

        assert_eq!(missed, 0);
    }
}
