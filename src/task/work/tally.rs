//! A try in the few figures by which it is compared with its rivals.

use std::time::Duration;

use serde::Serialize;

use super::diff::Diff;
use crate::project::Project;
use crate::task::{Kind, ShownTask, Task};
use crate::words::{self, counted};

#[derive(Serialize)]
pub struct Tally {
    #[serde(flatten)]
    pub task: ShownTask,
    /// A scout has none, and nor has a mission that never started.
    pub size: Option<Size>,
    /// How long it has been running, in all its turns.
    pub seconds: u64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Size {
    pub commits: usize,
    pub files: usize,
    pub added: u64,
    pub removed: u64,
    pub uncommitted: bool,
}

impl Tally {
    pub fn of(project: &Project, task: ShownTask) -> Self {
        let time = task.internal.as_try.as_ref().map(|notes| notes.time_run().as_secs());
        let seconds = time.unwrap_or_default().max(0).cast_unsigned();
        Self { size: Size::of(project, &task), seconds, task }
    }

    pub fn time(&self) -> String {
        words::duration(Duration::from_secs(self.seconds))
    }
}

impl Size {
    fn of(project: &Project, task: &Task) -> Option<Self> {
        let repo = &project.repo;
        let diff = (task.kind == Kind::Mission).then(|| Diff::of(project, task))?.ok()?;
        let files = diff.files(repo).ok()?;
        Some(Self {
            commits: diff.range.commits(repo).ok()?.len(),
            files: files.len(),
            added: files.iter().filter_map(|file| file.added).sum(),
            removed: files.iter().filter_map(|file| file.removed).sum(),
            uncommitted: diff.is_dirty,
        })
    }

    /// "2 commits, 3 files, +40 -2".
    pub fn describe(self) -> String {
        let Self { commits, files, added, removed, uncommitted } = self;
        let loose = if uncommitted { ", not all committed" } else { "" };
        let (commits, files) = (counted(commits, "commit"), counted(files, "file"));
        format!("{commits}, {files}, +{added} -{removed}{loose}")
    }
}
