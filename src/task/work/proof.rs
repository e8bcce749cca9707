//! What a task has to show for itself: a mission's commits, a scout's report.

use std::fs;
use std::time::SystemTime;

use anyhow::Result;

use super::commit_range::CommitRange;
use crate::git::{Change, CommitId, Repo};
use crate::task::{Kind, Task};
use crate::words::counted;

/// Two that are equal show that nothing was added in between.
#[derive(Debug, PartialEq, Eq)]
pub enum Proof {
    Commits { tip: CommitId, change: Change, on_branch: bool },
    Report { length: u64, written: Option<SystemTime> },
}

impl Proof {
    pub fn of(repo: &Repo, task: &Task) -> Result<Option<Self>> {
        if task.kind == Kind::Scout {
            let file = task.attempt.report.as_ref().and_then(|path| fs::metadata(path).ok());
            let file = file.filter(|file| file.is_file() && file.len() > 0);
            return Ok(
                file.map(|file| Self::Report { length: file.len(), written: file.modified().ok() })
            );
        }
        let tip = tip(repo, task)?.filter(|&tip| Some(tip) != task.users_changes());
        let Some(tip) = tip else { return Ok(None) };
        let onto = task.internal.landing.onto.filter(|&onto| repo.has_commit(onto));
        let known = [repo.tip(&task.camp_base)?, task.attempt.base_commit, onto];
        let known: Vec<_> = known.into_iter().flatten().collect();
        let on_branch = repo.tip(&task.camp_branch)? == Some(tip);
        let commits = repo.commits_beyond(tip, &known)?;
        let Some(&first) = commits.first() else { return Ok(None) };
        // Where `vx diff` starts, unless the soldier has begun a history of its own.
        let start = CommitRange::of(repo, task, tip).map_or(first, |range| range.start);
        Ok(Some(Self::Commits { tip, change: repo.change(&commits, start, tip)?, on_branch }))
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Commits { change, on_branch, .. } => {
                let commits = counted(change.subjects.len(), "commit");
                let place = if *on_branch { "" } else { ", not on its own branch" };
                format!("{commits}, {} changed{place}", counted(change.files, "file"))
            }
            Self::Report { .. } => "its report is ready".to_owned(),
        }
    }
}

/// The end of a mission's work: its branch, or its camp's HEAD where the soldier has gone on from
/// the branch on another or on none.
pub fn tip(repo: &Repo, task: &Task) -> Result<Option<CommitId>> {
    let branch = repo.tip(&task.camp_branch)?;
    let camp = task.camp_path.as_deref().and_then(|path| Repo::open(path).ok());
    let head = camp.map(|camp| camp.head()).transpose()?.flatten();
    Ok(match (branch, head) {
        (Some(branch), Some(head))
            if head != branch && repo.commits_beyond(branch, &[head])?.is_empty() =>
        {
            Some(head)
        }
        _ => branch.or(head),
    })
}
