//! Which commits are a mission's own.
//!
//! Rebases move them, by `vx` or by the soldier; a landing puts them in the base; and the user may
//! rewrite the base at any time. So the record keeps commits that are known not to be the
//! mission's, and its own begin after the newest point that it shares with any of those.

use anyhow::{Context, Result};

use crate::git::{CommitId, Repo};
use crate::task::{LandingNotes, Task};

/// The commits after `start`, up to `tip`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitRange {
    pub start: CommitId,
    pub tip: CommitId,
}

impl CommitRange {
    /// The task's own commits up to `tip`, since it last landed. If there are none since, they are
    /// those that landed.
    pub fn of(repo: &Repo, task: &Task, tip: CommitId) -> Result<Self> {
        let LandingNotes { at_work, onto, landed, merged, .. } = task.internal.landing;
        let fork_with = |other: Option<CommitId>| {
            other
                .filter(|&other| repo.has_commit(other))
                .map_or(Ok(None), |other| repo.fork_of(tip, other))
        };
        let mut forks = vec![fork_with(task.attempt.base_commit)?, fork_with(onto)?];
        // A base that has the whole of a task's work says nothing of where that began.
        let had_work = task.state_before_strike().status().is_success() || at_work.is_some();
        for other in [landed, merged, repo.tip(&task.camp_base)?] {
            forks.push(fork_with(other)?.filter(|&fork| fork != tip || !had_work));
        }
        let mut forks = forks.into_iter().flatten();
        let unrelated = || format!("{} shares no history with {}", task.name, task.camp_base);
        let mut start = forks.next().with_context(unrelated)?;
        for fork in forks {
            if fork != start && repo.reaches(fork, start)? {
                start = fork;
            }
        }
        // The soldier may have taken in commits that the base has dropped since.
        let mut commits = Self { start, tip }.commits(repo)?;
        commits.pop();
        let taken = repo.newest_taken(&commits, (&task.camp_branch, &task.camp_base))?;
        Ok(Self { start: taken.unwrap_or(start), tip })
    }

    /// Oldest first.
    pub fn commits(self, repo: &Repo) -> Result<Vec<CommitId>> {
        repo.commits_beyond(self.tip, &[self.start])
    }

    pub fn is_empty(self) -> bool {
        self.start == self.tip
    }
}
