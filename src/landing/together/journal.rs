//! The note that several bases are being moved, by which the next landing finishes what a kill has cut off.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{BranchName, CommitId};
use crate::landing::Options;
use crate::project::Project;
use crate::store::{Document, Home, Lock, ProjectKey, TaskId, atomic};
use crate::task::Records;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub missions: Vec<Entry>,
    pub squash: bool,
    pub no_checks: bool,
    pub onto: Option<BranchName>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub project: ProjectKey,
    pub task: TaskId,
    pub base: BranchName,
    /// Its tip before it was rebased, and after.
    pub tips: [CommitId; 2],
}

impl Document for Journal {}

/// A journal on disk, which no other command takes for cut off while this lives.
pub struct Held {
    pub journal: Journal,
    folder: PathBuf,
    _lock: Lock,
}

impl Journal {
    pub fn begin(self, home: &Home) -> Result<Held> {
        let folder = home.joint_landing(TaskId::random());
        let lock = Lock::acquire(&folder.join(LOCK))?;
        self.save(&folder.join(FILE))?;
        Ok(Held { journal: self, folder, _lock: lock })
    }

    /// The way to land just the work that was checked, as it would have landed.
    pub fn options(&self) -> Result<Options> {
        let tips = self.missions.iter().flat_map(|entry| entry.tips);
        let expect = tips.map(|tip| tip.to_string().parse()).collect::<Result<_>>()?;
        let &Self { squash, no_checks, .. } = self;
        let onto = self.onto.clone();
        Ok(Options { squash, no_checks, expect, onto, batch: true, ..Options::default() })
    }

    fn has_moved_a_base(&self, home: &Home) -> Result<bool> {
        for Entry { project, base, tips: [_, tip], .. } in &self.missions {
            let repo = Project::open(home, project)?.repo;
            if repo.has_commit(*tip) && repo.branch_reaches(base, *tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn concerns(&self, here: &Records) -> bool {
        let is_known = |it: &Entry| here.store.cross_project_task(it.task).exists();
        self.missions.iter().any(|entry| entry.project == here.key || is_known(entry))
    }
}

const FILE: &str = "journal.json";
const LOCK: &str = "lock";

impl Held {
    pub fn end(self) -> Result<()> {
        atomic::remove_all(&self.folder)
    }
}

/// The landings with a mission of `here` that have moved some base, and did not end. Those that
/// have moved none are forgotten, since they have landed nothing.
pub fn cut_off(here: &Records) -> Result<Vec<Held>> {
    let mut found = Vec::new();
    for folder in atomic::entries(&here.home.joint_landings())? {
        let journal = Journal::load(&folder.join(FILE))?.filter(|it| it.concerns(here));
        let Some(journal) = journal else { continue };
        let Some(lock) = Lock::try_existing(&folder.join(LOCK))? else { continue };
        let held = Held { journal, folder, _lock: lock };
        if held.journal.has_moved_a_base(&here.home)? {
            found.push(held);
        } else {
            held.end()?;
        }
    }
    Ok(found)
}

/// As [`cut_off`], for a caller that only looks.
pub fn any_is_cut_off(here: &Records) -> bool {
    let folders = atomic::entries(&here.home.joint_landings()).unwrap_or_default();
    folders.iter().filter(|folder| !Lock::is_held(&folder.join(LOCK))).any(|folder| {
        let journal = Journal::load(&folder.join(FILE)).ok().flatten();
        journal
            .is_some_and(|it| it.concerns(here) && it.has_moved_a_base(&here.home).unwrap_or(true))
    })
}
