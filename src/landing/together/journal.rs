//! The note that several bases are being moved, by which the next landing finishes what a kill has cut off.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{BranchName, CommitId};
use crate::landing::Options;
use crate::project::Project;
use crate::store::{Document, Home, Lock, ProjectKey, TaskId, atomic};
use crate::task::{Records, Status, Target};

pub const HALF_DONE: &str = "a `vx land --together` has moved only some of its bases";
pub const HOW_TO_FINISH: &str = "the next `vx land` finishes it";

const FILE: &str = "journal.json";
const LOCK: &str = "lock";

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

    /// Whether some base has moved, and some mission that is still as it was checked has not landed.
    fn is_half_done(&self, home: &Home) -> bool {
        self.missions.iter().any(|entry| entry.may_be_in(home)) && !self.unlanded(home).is_empty()
    }

    /// A mission that has been struck, or has gone on since, is no longer this landing's.
    pub fn unlanded(&self, home: &Home) -> Vec<Target> {
        self.missions.iter().filter_map(|entry| entry.unlanded(home)).collect()
    }

    fn concerns(&self, here: &Project) -> bool {
        let is_known = |it: &Entry| here.store.cross_project_task(it.task).exists();
        self.missions.iter().any(|entry| entry.project == here.key || is_known(entry))
    }
}

impl Entry {
    /// Of a repository that is gone, nobody can tell.
    fn may_be_in(&self, home: &Home) -> bool {
        let Ok(Project { repo, .. }) = Project::open(home, &self.project) else { return true };
        repo.has_commit(self.tips[1])
            && repo.branch_reaches(&self.base, self.tips[1]).unwrap_or(true)
    }

    fn unlanded(&self, home: &Home) -> Option<Target> {
        let project = Project::open(home, &self.project).ok()?;
        let task = Records::of(&project).load(self.task).ok()??;
        let same_work =
            task.internal.landing.same_work_as(project.repo.tip(&task.camp_branch).ok()??);
        let is_as_checked = self.tips.iter().any(|tip| same_work.contains(tip));
        let waits =
            !matches!(task.status(), Status::Landed | Status::Struck) && !task.needs_supervisor();
        (waits && is_as_checked).then(|| Target { project: project.into(), task })
    }
}

impl Held {
    pub fn end_unless_half_done(self, home: &Home) -> Result<Option<Self>> {
        if self.journal.is_half_done(home) { Ok(Some(self)) } else { self.end().map(|()| None) }
    }

    pub fn end(self) -> Result<()> {
        atomic::remove_all(&self.folder)
    }
}

/// The half-done landings with a mission of `here` that no command is at. Any other that was cut off is forgotten.
pub fn cut_off(here: &Project) -> Result<Vec<Held>> {
    let mut found = Vec::new();
    for (folder, journal) in concerning(here) {
        let Some(lock) = Lock::try_existing(&folder.join(LOCK))? else { continue };
        found.extend(Held { journal, folder, _lock: lock }.end_unless_half_done(&here.home)?);
    }
    Ok(found)
}

/// Whether there is one that is [`cut_off`], for a caller that only looks.
pub fn any_is_cut_off(here: &Project) -> bool {
    concerning(here)
        .any(|(folder, it)| !Lock::is_held(&folder.join(LOCK)) && it.is_half_done(&here.home))
}

/// One that cannot be read keeps no mission from landing.
fn concerning(here: &Project) -> impl Iterator<Item = (PathBuf, Journal)> {
    let folders = atomic::entries(&here.home.joint_landings()).unwrap_or_default();
    folders.into_iter().filter_map(|folder| {
        let journal = Journal::load(&folder.join(FILE)).ok()??;
        journal.concerns(here).then_some((folder, journal))
    })
}
