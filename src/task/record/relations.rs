//! What a task starts from, and how it stands to its parent and its rivals.

use super::name::TaskName;
use super::relation_notes::{ChosenStart, NamedTask};
use super::status::Status;
use super::task::Task;
use crate::git::CommitId;
use crate::store::TaskId;

impl Task {
    pub fn named(&self) -> NamedTask {
        NamedTask { id: self.id, name: self.name.clone() }
    }

    /// The mission whose commits lie under its own.
    pub fn parent(&self) -> Option<&NamedTask> {
        self.internal.stack.as_ref()?.parent.as_ref()
    }

    pub fn is_in_stack(&self) -> bool {
        self.internal.is_parent || self.internal.stack.is_some()
    }

    /// Whether its pull request goes into the branch of a mission that it no longer lies on.
    pub fn has_outdated_pull_request_base(&self) -> bool {
        self.internal.stack.iter().any(|it| it.parent.is_none() && it.pull_request_base.is_some())
    }

    /// The name of its parent, or else of its base.
    pub fn parent_or_base(&self) -> String {
        self.parent().map_or_else(|| self.camp_base.to_string(), |it| it.name.to_string())
    }

    /// What it starts from: a pull request, a commit, its parent or its base.
    pub fn start_in_words(&self) -> String {
        match (self.internal.adopted_head, self.internal.chosen_start) {
            (Some(head), _) => self.pr_url.clone().unwrap_or_else(|| head.short()),
            (_, Some(ChosenStart { commit, changes: None })) => commit.short(),
            (_, Some(ChosenStart { commit, .. })) => {
                format!("{} with your changes", commit.short())
            }
            (None, None) => self.parent_or_base(),
        }
    }

    /// The name of the tries that it is one of.
    pub fn group(&self) -> Option<&TaskName> {
        self.internal.as_try.as_ref().map(|notes| &notes.group)
    }

    /// Whether, having stopped, it is told of together with its rivals.
    pub fn is_told_with_group(&self) -> bool {
        self.internal.as_try.iter().any(|notes| !notes.is_followed_up)
            && self.pr_url.is_none()
            && !self.needs_supervisor()
            && self.status() != Status::Blocked
    }

    /// Whether its wake waits for a rival among `tasks`.
    pub fn waits_for_rival<'a>(&self, mut tasks: impl Iterator<Item = &'a Self>) -> bool {
        self.is_told_with_group() && tasks.any(|it| self.is_rival_of(it.id) && it.soldier_goes_on())
    }

    pub fn is_rival_of(&self, other: TaskId) -> bool {
        other != self.id && self.internal.as_try.iter().any(|notes| notes.tries.contains(&other))
    }

    /// The commit with what was uncommitted in the user's checkout.
    pub fn users_changes(&self) -> Option<CommitId> {
        self.internal.chosen_start?.changes
    }
}
