//! What the board must ask git, which is too slow to do for every task at every drawing.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use crate::forum::pages::scene::MAX_AGE;
use crate::git::{CommitId, FileStat};
use crate::os::watch::Watch;
use crate::project::Project;
use crate::store::{ProjectKey, TaskId};
use crate::task::work::diff::Diff;
use crate::task::work::radar::{self, SharedFiles};
use crate::task::{Kind, Records, ShownTask, Status};

/// How long one drawing goes on looking at camps. The rest is left to the next.
const TIME_PER_DRAWING: Duration = Duration::from_millis(5);
/// The first may take longer, so that a small board opens complete.
const TIME_AT_FIRST: Duration = Duration::from_millis(400);
/// The radar rests this many times as long as it has run.
const RADAR_REST: u32 = 10;

/// A mission's change.
pub struct Work {
    pub tip: CommitId,
    pub commits: usize,
    pub files: Vec<FileStat>,
    pub is_dirty: bool,
}

/// When a task's record last changed, and where its branch is.
type Stamp = (Timestamp, Option<CommitId>);

struct Looked {
    stamp: Stamp,
    at: Instant,
    work: Option<Work>,
}

#[derive(Default)]
struct RadarRun {
    conflicts: Vec<SharedFiles>,
    errors: Vec<String>,
    took: Duration,
}

#[derive(Default)]
pub struct WorkCache {
    projects: HashMap<ProjectKey, Project>,
    looked: HashMap<TaskId, Looked>,
    last_radar: RadarRun,
    running_radar: Option<Receiver<RadarRun>>,
    /// When the radar last began, and on what.
    radar_started: Option<(Instant, Vec<Stamp>)>,
}

impl WorkCache {
    pub fn work(&self, task: TaskId) -> Option<&Work> {
        self.looked.get(&task)?.work.as_ref()
    }

    pub fn conflicts(&self, task: TaskId) -> impl Iterator<Item = &SharedFiles> {
        self.last_radar.conflicts.iter().filter(move |conflict| conflict.tasks.contains(&task))
    }

    pub fn errors(&self) -> Vec<String> {
        self.last_radar.errors.clone()
    }

    pub fn update(&mut self, tasks: &[(Records, ShownTask)], watch: &mut Watch) {
        let is_first = self.radar_started.is_none();
        let time = if is_first { TIME_AT_FIRST } else { TIME_PER_DRAWING };
        let mut missions = Vec::new();
        for (records, task) in tasks {
            if !self.projects.contains_key(&records.key) {
                self.projects.extend(
                    Project::open(&records.home, &records.key).map(|it| (it.key.clone(), it)),
                );
            }
            let has_work = task.kind == Kind::Mission
                && task.camp_path.is_some()
                && task.status() != Status::Landed;
            if let Some(project) = self.projects.get(&records.key).filter(|_| has_work) {
                let stamp = (task.updated_at, project.repo.tip(&task.camp_branch).ok().flatten());
                missions.push((records, task, stamp));
            }
        }
        let stamps: HashMap<_, _> =
            missions.iter().map(|(_, task, stamp)| (task.id, *stamp)).collect();
        self.looked.retain(|id, looked| stamps.get(id) == Some(&looked.stamp));
        self.start_radar_if_due(tasks, missions.iter().map(|it| it.2).collect(), watch);

        // What is missing comes first, the latest change before the others.
        missions.sort_by_key(|(_, task, _)| {
            (self.looked.get(&task.id).map(|it| it.at), Reverse(task.updated_at))
        });
        let start = Instant::now();
        for (records, task, stamp) in missions {
            let known = self.looked.get(&task.id);
            if known.is_some_and(|it| it.at.elapsed() < MAX_AGE) || start.elapsed() > time {
                if known.is_none() {
                    watch.nudger().send();
                }
                break;
            }
            let work = Work::of(&self.projects[&records.key], task).ok();
            self.looked.insert(task.id, Looked { stamp, at: Instant::now(), work });
        }

        let patience = if is_first { time.saturating_sub(start.elapsed()) } else { Duration::ZERO };
        if let Some(run) = self.running_radar.as_ref().and_then(|it| it.recv_timeout(patience).ok())
        {
            (self.last_radar, self.running_radar) = (run, None);
        }
        self.last_radar
            .conflicts
            .retain(|conflict| conflict.tasks.iter().all(|id| stamps.contains_key(id)));
    }

    /// Starts the radar on a thread of its own.
    fn start_radar_if_due(
        &mut self,
        tasks: &[(Records, ShownTask)],
        stamps: Vec<Stamp>,
        watch: &Watch,
    ) {
        let is_due = self.radar_started.as_ref().is_none_or(|(at, before)| {
            at.elapsed() > self.last_radar.took * RADAR_REST
                && (*before != stamps || at.elapsed() > MAX_AGE)
        });
        if !is_due || self.running_radar.is_some() {
            return;
        }
        let mut keys = HashSet::new();
        let unstruck = tasks.iter().filter(|(_, task)| task.status() != Status::Struck);
        let projects: Vec<_> =
            unstruck.map(|(it, _)| it.clone()).filter(|it| keys.insert(it.key.clone())).collect();
        let (sender, receiver) = mpsc::channel();
        (self.running_radar, self.radar_started) = (Some(receiver), Some((Instant::now(), stamps)));
        watch.after(move || drop(sender.send(RadarRun::of(&projects))));
    }
}

impl Work {
    fn of(project: &Project, task: &ShownTask) -> Result<Self> {
        let (diff, repo) = (Diff::of(project, task)?, &project.repo);
        let mut files = diff.quick_files(repo)?;
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Self {
            tip: diff.range.tip,
            commits: diff.range.commits(repo)?.len(),
            files,
            is_dirty: diff.is_dirty,
        })
    }
}

impl RadarRun {
    fn of(projects: &[Records]) -> Self {
        let (start, mut run) = (Instant::now(), Self::default());
        for Records { home, key, .. } in projects {
            match Project::open(home, key).and_then(|project| radar::compare_missions(&project)) {
                Ok(found) => run.conflicts.extend(found.conflicts),
                Err(error) => run.errors.push(format!("cannot look for conflicts: {error:#}")),
            }
        }
        Self { took: start.elapsed(), ..run }
    }
}
