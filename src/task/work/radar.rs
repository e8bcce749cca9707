//! Which unlanded missions would conflict, with their base or with each other.
//!
//! Only changes whose paths meet are merged, and by git itself. No camp, index or ref changes.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Error, Result};
use serde::Serialize;

use super::commit_range::{CommitRange, parent_tip};
use super::diff::Diff;
use super::stack;
use crate::git::{BranchName, CommitId, Repo, Side, TrialMerge};
use crate::project::Project;
use crate::store::{Listing, TaskId};
use crate::task::{Kind, Records, Status, Task};
use crate::words::names;

#[derive(Debug, Default, Serialize)]
pub struct Radar {
    pub conflicts: Vec<SharedFiles>,
    /// Changes to the same files that still merge.
    pub overlaps: Vec<SharedFiles>,
    /// The missions that were compared, oldest first.
    #[serde(skip)]
    pub missions: Vec<Task>,
    /// Why others could not be.
    #[serde(skip)]
    pub unreadable: Vec<Error>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SharedFiles {
    /// Two missions, the older first, or one where the other side is its base or its parent.
    pub tasks: Vec<TaskId>,
    pub files: Vec<String>,
}

/// Compares the project's unlanded missions, uncommitted work included.
pub fn compare_missions(project: &Project) -> Result<Radar> {
    let repo = &project.repo;
    let listing = unlanded_missions(project, |_| true)?;
    let mut radar = Radar { unreadable: listing.damaged, ..Radar::default() };
    let mut changes = Vec::new();
    for (task, diff) in listing.found.iter().zip(diffs(project, &listing.found)?) {
        match diff.and_then(|diff| TaskChange::new(repo, task, diff)) {
            Ok(change) => changes.extend(change),
            Err(error) => {
                radar.unreadable.push(error.context(format!("cannot read {}", task.name)))
            }
        }
    }
    radar.against_bases(repo, &mut changes)?;
    radar.against_each_other(project, &changes, |_| true)?;
    radar.missions = changes.iter().map(|change| change.task.clone()).collect();
    Ok(radar)
}

/// What one mission's `diff` meets. Of the others only the commits count, since that takes no look at a camp.
pub fn compare_with(project: &Project, mission: &Task, diff: Diff) -> Result<Radar> {
    let (repo, mut radar) = (&project.repo, Radar::default());
    let Some(own) = TaskChange::new(repo, mission, diff)? else { return Ok(radar) };
    // Reading a ref is quicker than reading a record, and a soldier that has just begun has no commit.
    let has_commits =
        |id| repo.tip(&BranchName::of_task(id)).is_ok_and(|tip| tip != Some(own.base_tip));
    let missions = unlanded_missions(project, |id| id != mission.id && has_commits(id))?.found;
    let others = missions.iter().filter_map(|task| TaskChange::committed(repo, task).ok()?);
    let mut changes: Vec<_> = others.filter(|other| other.own.meets(&own.own)).collect();
    changes.push(own);
    radar.against_bases(repo, &mut changes)?;
    radar.against_each_other(project, &changes, |task| task.id == mission.id)?;
    radar.conflicts.retain(|conflict| conflict.tasks.contains(&mission.id));
    radar.missions = changes.iter().map(|change| change.task.clone()).collect();
    Ok(radar)
}

fn unlanded_missions(
    project: &Project,
    is_wanted: impl Fn(TaskId) -> bool,
) -> Result<Listing<Task>> {
    let mut listing = Records::of(project).unstruck_where(is_wanted)?;
    listing.found.retain(|task| {
        task.kind == Kind::Mission && task.status() != Status::Landed && task.camp_path.is_some()
    });
    Ok(listing)
}

/// Looking over the camps is nearly all of the radar's time, so each core takes a share.
fn diffs(project: &Project, tasks: &[Task]) -> Result<Vec<Result<Diff>>> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let (home, folder) = (&project.home, &project.checkout());
    let look = |share: &[Task]| -> Result<Vec<_>> {
        let project = Project::discover(home.clone(), folder.path())?;
        Ok(share.iter().map(|task| Diff::of(&project, task)).collect())
    };
    thread::scope(|scope| {
        let shares = tasks.chunks(tasks.len().div_ceil(cores).max(1));
        let looks: Vec<_> = shares.map(|share| scope.spawn(move || look(share))).collect();
        let shares = looks.into_iter().map(|look| look.join().expect("looking does not panic"));
        Ok(shares.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

/// A mission on the radar.
struct TaskChange<'a> {
    task: &'a Task,
    own: Footprint,
    /// What has become of its base since it started.
    base: Footprint,
    base_tip: CommitId,
    against_base: Vec<PathBuf>,
}

impl<'a> TaskChange<'a> {
    fn committed(repo: &Repo, task: &'a Task) -> Result<Option<Self>> {
        let tip = repo.tip(&task.camp_branch)?.filter(|tip| Some(*tip) != task.attempt.base_commit);
        let Some(tip) = tip else { return Ok(None) };
        Self::new(repo, task, Diff::new(repo, CommitRange::of(repo, task, tip)?, None)?)
    }

    fn new(repo: &Repo, task: &'a Task, diff: Diff) -> Result<Option<Self>> {
        let base_tip = parent_tip(repo, task)?.or(repo.tip(&task.camp_base)?);
        let base_tip = base_tip.with_context(|| format!("its base {} is gone", task.camp_base))?;
        let mut own = diff.side();
        if repo.reaches(base_tip, diff.range.tip)? {
            // Its commits were merged by hand, and only what is uncommitted is left.
            own.start = diff.range.tip;
        } else if let Some(changes) = task.users_changes()
            && repo.parents_of(changes)? == [own.start]
            && repo.reaches(diff.range.tip, changes)?
            && repo.commits_not_in(changes, Some(own.start), &[base_tip])?.is_empty()
        {
            // The user has committed them too, so a landing drops that commit.
            own.start = changes;
        }
        let base = Footprint::of(repo, Side { files: repo.tree_of(base_tip)?, ..own })?;
        let own = Footprint::of(repo, own)?;
        Ok((!own.files.is_empty()).then(|| Self {
            task,
            own,
            base,
            base_tip,
            against_base: Vec::new(),
        }))
    }
}

impl Radar {
    fn against_bases(&mut self, repo: &Repo, changes: &mut [TaskChange]) -> Result<()> {
        let near: Vec<_> =
            changes.iter_mut().filter(|change| change.own.meets(&change.base)).collect();
        let pairs: Vec<_> = near.iter().map(|change| [change.base.side, change.own.side]).collect();
        for (change, trial) in near.into_iter().zip(repo.try_merges(&pairs)?) {
            self.note(vec![change.task.id], &trial, [&change.base, &change.own]);
            if trial.is_clean {
                // Others meet it as it would land, which may be in files that the base has renamed.
                change.own =
                    Footprint::of(repo, Side { start: change.base_tip, files: trial.files })?;
            }
            change.against_base = trial.conflicts;
        }
        Ok(())
    }

    fn against_each_other(
        &mut self,
        project: &Project,
        changes: &[TaskChange],
        is_wanted: impl Fn(&Task) -> bool,
    ) -> Result<()> {
        let (repo, records) = (&project.repo, Records::of(project));
        let is_one_stack = |one: &Task, other: &Task| {
            [[one, other], [other, one]].into_iter().any(|[upper, lower]| {
                upper.parent().is_some()
                    && stack::lies_on(&records, upper.id, lower.id).unwrap_or(false)
            })
        };
        let all = changes
            .iter()
            .enumerate()
            .flat_map(|(at, one)| changes[at + 1..].iter().map(move |other| [one, other]));
        let near: Vec<_> = all
            .filter(|[one, other]| {
                (is_wanted(one.task) || is_wanted(other.task))
                    && one.task.camp_base == other.task.camp_base
                    && !one.task.is_rival_of(other.task.id)
                    && one.own.meets(&other.own)
                    && !is_one_stack(one.task, other.task)
            })
            .collect();
        let pairs: Vec<_> = near.iter().map(|pair| pair.map(|change| change.own.side)).collect();
        for ([one, other], mut trial) in near.into_iter().zip(repo.try_merges(&pairs)?) {
            // One that started later carries the base's changes, and so the base's conflicts.
            let is_the_bases = |path: &PathBuf| {
                [[one, other], [other, one]].iter().any(|[early, late]| {
                    early.own.side.start != late.own.side.start
                        && early.against_base.contains(path)
                        && !late.own.files.contains(path)
                })
            };
            if !trial.conflicts.is_empty() {
                trial.conflicts.retain(|path| !is_the_bases(path));
                trial.is_clean = trial.conflicts.is_empty();
            }
            self.note(vec![one.task.id, other.task.id], &trial, [&one.own, &other.own]);
        }
        Ok(())
    }

    fn note(&mut self, tasks: Vec<TaskId>, trial: &TrialMerge, [one, other]: [&Footprint; 2]) {
        let shared = names(one.files.intersection(&other.files));
        if !trial.is_clean {
            self.conflicts.push(SharedFiles { tasks, files: names(&trial.conflicts) });
        } else if !shared.is_empty() {
            self.overlaps.push(SharedFiles { tasks, files: shared });
        }
    }
}

/// Where a change could meet another.
struct Footprint {
    side: Side,
    files: BTreeSet<PathBuf>,
    /// The folders that it removes. git takes that for a move, which a new file there must follow.
    folders: BTreeSet<PathBuf>,
}

impl Footprint {
    fn of(repo: &Repo, side: Side) -> Result<Self> {
        let changed = repo.changed_paths(repo.tree_of(side.start)?, side.files)?;
        let emptied: BTreeSet<_> = changed.deleted.iter().flat_map(|path| parents(path)).collect();
        let folders = emptied.into_iter().filter(|folder| !repo.has_path(side.files, folder));
        let folders = folders.map(Path::to_owned).collect();
        Ok(Self { side, files: changed.all().cloned().collect(), folders })
    }

    fn meets(&self, other: &Self) -> bool {
        self.reaches_into(other) || other.reaches_into(self)
    }

    fn reaches_into(&self, other: &Self) -> bool {
        let mut places = self.files.iter().flat_map(|file| file.ancestors());
        places.any(|place| other.files.contains(place) || other.folders.contains(place))
    }
}

fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty())
}
