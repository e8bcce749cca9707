//! A mission's work in a few lines: its commits, its files, and what they conflict with.

use std::cmp::Reverse;

use anyhow::Result;

use crate::excerpt;
use crate::git::{CommitId, FileStat};
use crate::project::Project;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::diff::Diff;
use crate::task::work::proof::Proof;
use crate::task::work::radar::{self, Radar};
use crate::task::{Kind, Records, Status, Task};

#[derive(Default)]
pub struct Work {
    /// The commit that all of this is about.
    pub tip: Option<CommitId>,
    /// Newest first.
    pub commits: Vec<String>,
    /// Those in a conflict first, and then the largest.
    pub files: Vec<String>,
    /// Its base, and the names of other missions.
    pub conflicts_with: Vec<String>,
}

impl Work {
    /// What git cannot tell is left out, since the wake must go all the same.
    pub fn of(records: &Records, task: &Task) -> Self {
        let mut work = Self::default();
        if task.kind == Kind::Mission && task.has_started() {
            let _ = Project::open(&records.home, &records.key).and_then(|it| work.read(&it, task));
        }
        work
    }

    fn read(&mut self, project: &Project, task: &Task) -> Result<()> {
        let repo = &project.repo;
        let Some(Proof::Commits { change, tip, .. }) = Proof::of(repo, task)? else {
            return Ok(());
        };
        self.tip = Some(tip);
        let subjects = change.subjects.iter().rev();
        self.commits = subjects.map(|it| format!("commit: {}", excerpt::start(it, 100))).collect();
        if task.status() != Status::Done {
            return Ok(());
        }
        let diff = Diff::new(repo, CommitRange::of(repo, task, tip)?, None)?;
        let radar = radar::compare_with(project, task, diff).unwrap_or_default();
        let conflicts =
            |file: &FileStat| radar.conflicts.iter().any(|it| it.files.contains(&file.path));
        let mut files = diff.quick_files(repo)?;
        files.sort_by_cached_key(|it| {
            Reverse((conflicts(it), it.added.zip(it.removed).map(|(a, b)| a + b)))
        });
        self.files = files.iter().map(|file| describe(file, conflicts(file))).collect();
        self.conflicts_with = other_sides(&radar, task);
        Ok(())
    }
}

fn describe(file: &FileStat, conflicts: bool) -> String {
    let counts =
        file.added.zip(file.removed).map(|(added, removed)| format!("+{added} -{removed}"));
    let (path, mark) = (excerpt::end(&file.path, 80), if conflicts { ", conflicts" } else { "" });
    let from = file.renamed_from.as_ref().map(|from| format!("{} => ", excerpt::end(from, 80)));
    format!(
        "file: {}{path} {}{mark}",
        from.unwrap_or_default(),
        counts.as_deref().unwrap_or("binary")
    )
}

fn other_sides(radar: &Radar, task: &Task) -> Vec<String> {
    let sides = radar.conflicts.iter().map(|conflict| {
        let mut missions = radar.missions.iter();
        let other = missions.find(|it| it.id != task.id && conflict.tasks.contains(&it.id));
        let below = if task.parent().is_some() { "parent" } else { "base" };
        other.map_or_else(
            || format!("its {below} {}", task.parent_or_base()),
            |it| it.name.to_string(),
        )
    });
    sides.collect()
}
