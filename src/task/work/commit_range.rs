//! Which commits are a mission's own.
//!
//! Rebases move them, by `vx` or by the soldier; a landing puts them in the base; and the user may
//! rewrite the base at any time. So the record keeps commits that are known not to be the
//! mission's, and its own begin after the newest point that it shares with any of those.

use anyhow::{Context, Result};

use crate::git::{BranchName, CommitId, Repo};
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
        let LandingNotes { at_work, onto, batched_on, landed, merged, .. } = task.internal.landing;
        let fork_with = |other: Option<CommitId>| {
            other
                .filter(|&other| repo.has_commit(other))
                .map_or(Ok(None), |other| repo.fork_of(tip, other))
        };
        let mut forks =
            vec![fork_with(task.attempt.base_commit)?, fork_with(onto)?, fork_with(batched_on)?];
        // A base that has the whole of a task's work says nothing of where that began.
        let had_work = task.state_before_strike().status().is_success() || at_work.is_some();
        let parent = parent_tip(repo, task)?;
        let former = task.internal.stack.as_ref().and_then(|notes| notes.former_parent_tip);
        for other in [landed, merged, parent, former, repo.tip(&task.camp_base)?] {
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

    /// Less those at its start that `base` has, unless that is all of them.
    pub fn beyond(self, repo: &Repo, base: CommitId) -> Result<Self> {
        Ok(match repo.fork_of(self.tip, base)? {
            Some(fork) if fork != self.tip && repo.reaches(fork, self.start)? => {
                Self { start: fork, ..self }
            }
            _ => self,
        })
    }

    /// Oldest first.
    pub fn commits(self, repo: &Repo) -> Result<Vec<CommitId>> {
        repo.commits_beyond(self.tip, &[self.start])
    }

    pub fn is_empty(self) -> bool {
        self.start == self.tip
    }
}

/// Where the branch of the mission under `task` is, if there is one.
pub(super) fn parent_tip(repo: &Repo, task: &Task) -> Result<Option<CommitId>> {
    task.parent().map_or(Ok(None), |parent| repo.tip(&BranchName::of_task(parent.id)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::State;
    use crate::task::test_project::{TestProject, done};

    /// The subjects of the task's own commits, oldest first.
    fn own(test: &TestProject, task: &Task) -> Vec<String> {
        let repo = &test.project.repo;
        let range =
            CommitRange::of(repo, task, repo.tip(&task.camp_branch).unwrap().unwrap()).unwrap();
        repo.change(&range.commits(repo).unwrap(), range.start, range.tip).unwrap().subjects
    }

    #[test]
    fn the_bases_commits_are_left_out_however_they_came_onto_the_branch() {
        let test = TestProject::new();
        let task = test.mission("task", State::WORKING);
        test.commit(&task.camp_branch, "a");
        test.commit(&"main", "theirs");
        test.commit(&task.camp_branch, "b");
        assert_eq!(own(&test, &task), ["a", "b"]);

        test.git("rebase --quiet main");
        assert_eq!(own(&test, &task), ["a", "b"]);

        test.commit(&"main", "more");
        test.commit(&task.camp_branch, "c");
        test.git("merge --quiet --message=merge main");
        assert_eq!(own(&test, &task), ["a", "b", "c", "merge"]);
    }

    #[test]
    fn a_commit_that_the_base_has_dropped_does_not_become_the_missions() {
        let test = TestProject::new();
        test.commit(&"main", "before");
        let task = test.mission("task", State::WORKING);
        test.commit(&"main", "taken");
        test.commit(&task.camp_branch, "a");
        test.git("rebase --quiet main");
        test.git("branch --force main main~2");

        assert_eq!(own(&test, &task), ["a"]);
    }

    #[test]
    fn after_a_landing_they_are_those_that_landed_until_there_are_new_ones() {
        let test = TestProject::new();
        let mut task = test.mission("task", done());
        task.internal.landing.landed = Some(test.commit(&task.camp_branch, "a"));
        test.git(&format!("branch --force main {}", task.camp_branch));
        assert_eq!(own(&test, &task), ["a"]);

        test.commit(&task.camp_branch, "b");
        assert_eq!(own(&test, &task), ["b"]);
    }

    #[test]
    fn a_branch_that_has_only_followed_its_base_has_none() {
        let test = TestProject::new();
        let task = test.mission("task", State::WORKING);
        test.commit(&"main", "theirs");
        test.git(&format!("branch --force {} main", task.camp_branch));

        assert_eq!(own(&test, &task), [""; 0]);
    }

    #[test]
    fn a_history_of_its_own_is_an_error() {
        let test = TestProject::new();
        let task = test.mission("task", done());
        test.git("switch --quiet --orphan other");
        test.git("commit --quiet --allow-empty --message=other");

        let error = CommitRange::of(&test.project.repo, &task, test.head()).unwrap_err();
        assert_eq!(error.to_string(), "task shares no history with main");
    }
}
