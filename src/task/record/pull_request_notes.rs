//! What a task remembers of its pull request.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pull_request_news::PullRequestNews;
use super::status::Status;
use crate::forge::{
    Ci, Mergeability, PullRequest, PullRequestState, RepositoryAddress, Review, Site,
};
use crate::git::{BranchName, CommitId};
use crate::store::Unknown;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequestNotes {
    pub repository: RepositoryAddress,
    pub number: u64,
    pub url: String,
    pub seen: Seen,
    /// Set if `dispatch --pr` has taken it over.
    pub adopted: Option<Adopted>,
    /// The newest commit of somebody else's on its branch. No push may drop that.
    pub others_tip: Option<CommitId>,
    /// Whether an agent has reviewed what was last shipped.
    #[serde(default)]
    pub is_reviewed: bool,
    /// The keys of the events that its soldier was last given, until a push answers them.
    #[serde(default)]
    pub asked: BTreeSet<String>,
    /// The keys of the comments that a push has answered. Other events pass with their commit.
    #[serde(default)]
    pub answered: BTreeSet<String>,
    /// The keys of those that the commander has been woken for.
    #[serde(default)]
    pub told: BTreeSet<String>,
    /// Those who have written on it, and may not write to the repository.
    #[serde(default)]
    pub strangers: BTreeSet<String>,
    /// What the commander is to know, for as long as it holds.
    #[serde(default)]
    pub news: Vec<PullRequestNews>,
    pub following: Option<Following>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// How it stood at the last look. What no look has shown is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub state: PullRequestState,
    pub head: Option<CommitId>,
    pub ci: Option<Ci>,
    pub review: Option<Review>,
    pub mergeability: Mergeability,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adopted {
    /// The slug of the repository that has its branch.
    pub source: String,
    pub branch: BranchName,
    /// Whether somebody who may not write to the project can push there.
    pub is_strangers: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Following {
    /// Tells its follower from an earlier one, which then leaves.
    pub since: Timestamp,
    /// How often each kind of failure may go to the soldier.
    pub max_rounds: u32,
    pub merge: bool,
    pub no_review: bool,
    pub rounds: Rounds,
    /// What the follower is to push, once the task is done.
    pub unpushed: Option<Unpushed>,
    /// The head with which it has entered a merge queue.
    pub queued: Option<CommitId>,
    /// Whether any of its commits has had a check.
    pub has_had_ci: bool,
    /// How often a follower has begun, since one last finished a look.
    pub starts: u32,
    /// Set once the follower and its standby are both known to be dead.
    pub is_lost: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rounds {
    pub checks: u32,
    pub review: u32,
    pub conflict: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unpushed {
    /// Its soldier has been asked for it.
    Fix,
    /// `vx` brings the branch up to its base.
    Update,
}

impl PullRequestNotes {
    /// What the key of a comment begins with.
    pub const SAID: &str = "said:";

    pub fn new(site: &Site, pull: &PullRequest) -> Self {
        let mut notes = Self::unseen(site.repository(&pull.repository), pull.number, &pull.url);
        notes.see(pull);
        notes
    }

    /// The first release knew only GitHub, and kept only the address.
    pub(super) fn of_url(url: &str, head: Option<CommitId>, is_merged: bool) -> Option<Self> {
        let number = url.rsplit('/').next()?.parse().ok()?;
        let mut notes = Self::unseen(RepositoryAddress::on_github(url).ok()?, number, url);
        notes.seen.head = head;
        if is_merged {
            notes.seen.state = PullRequestState::Merged;
        }
        Some(notes)
    }

    fn unseen(repository: RepositoryAddress, number: u64, url: &str) -> Self {
        Self {
            repository,
            number,
            url: url.to_owned(),
            seen: Seen::of(PullRequestState::Open, None),
            adopted: None,
            others_tip: None,
            is_reviewed: false,
            asked: BTreeSet::new(),
            answered: BTreeSet::new(),
            told: BTreeSet::new(),
            strangers: BTreeSet::new(),
            news: Vec::new(),
            following: None,
            unknown: Unknown::new(),
        }
    }

    /// Takes what the pull request alone shows. Its CI and its reviews need an inspection.
    pub fn see(&mut self, pull: &PullRequest) {
        self.repository.slug.clone_from(&pull.repository);
        self.see_head(pull.head);
        self.seen.state = pull.state;
    }

    fn see_head(&mut self, head: CommitId) {
        if self.seen.head != Some(head) {
            self.seen = Seen { review: self.seen.review, ..Seen::of(self.seen.state, Some(head)) };
        }
    }

    /// Notes a push of `tip`. If that `is_new`, it answers what its soldier was asked. One of the
    /// commander's own also answers what that was told.
    pub fn ship(&mut self, tip: CommitId, is_new: bool) {
        self.see_head(tip);
        if is_new {
            let is_commanders = self.following.as_ref().is_none_or(|it| it.unpushed.is_none());
            let told = self.told.iter().filter(|_| is_commanders).cloned();
            let keys = std::mem::take(&mut self.asked).into_iter().chain(told);
            self.answered.extend(keys.filter(|key| key.starts_with(Self::SAID)));
        }
    }

    /// Keeps up with a task that has gone from the status `from` to `to`.
    pub(super) fn follow_transition(&mut self, from: Status, to: Status) {
        self.news.clear();
        let Some(following) = &mut self.following else { return };
        match to {
            Status::Shipped => following.unpushed = None,
            // With `--merge` the follower has yet to strike it, and to say so.
            Status::Landed if following.merge => {}
            Status::Struck
                if following.merge && matches!(from, Status::Landed | Status::Struck) => {}
            Status::Landed | Status::Struck => self.following = None,
            _ => {}
        }
    }

    /// Whether the forge would merge it now, if that is known.
    pub fn is_mergeable(&self) -> Option<bool> {
        let Seen { state, mergeability, .. } = self.seen;
        let is_known = state == PullRequestState::Open && mergeability != Mergeability::Unknown;
        is_known.then(|| mergeability.allows_merge())
    }

    /// "#12, followed: CI passed, approved".
    pub fn summary(&self) -> String {
        let Seen { state, ci, review, mergeability, .. } = self.seen;
        let number = self.number;
        let ci = match ci {
            Some(Ci::Passed) => Some("CI passed"),
            Some(Ci::Pending) => Some("CI runs"),
            Some(Ci::Failed) => Some("CI failed"),
            Some(Ci::None) if self.following.as_ref().is_some_and(|it| it.has_had_ci) => {
                Some("no CI yet")
            }
            Some(Ci::None) => Some("no CI"),
            None => None,
        };
        let review = match review {
            Some(Review::Approved) => Some("approved"),
            Some(Review::ChangesRequested) => Some("changes requested"),
            Some(Review::None) | None => None,
        };
        let is_queued = self.following.as_ref().is_some_and(|it| it.queued.is_some());
        let obstacle = match mergeability {
            _ if is_queued => Some("in the merge queue"),
            Mergeability::Blocked => Some("waits for a rule of its base"),
            Mergeability::Behind => Some("behind its base"),
            Mergeability::Conflict => Some("conflicts"),
            Mergeability::Draft => Some("a draft"),
            _ => None,
        };
        let facts = [ci, review, obstacle].into_iter().flatten().collect::<Vec<_>>();
        let facts = if facts.is_empty() { "open".to_owned() } else { facts.join(", ") };
        match (state, &self.following) {
            (PullRequestState::Merged, _) => format!("#{number} is merged"),
            (PullRequestState::Closed, _) => format!("#{number} is closed"),
            (_, Some(it)) if !it.is_lost => format!("#{number}, followed: {facts}"),
            _ => format!("#{number}, when last seen: {facts}"),
        }
    }
}

impl Seen {
    fn of(state: PullRequestState, head: Option<CommitId>) -> Self {
        Self { state, head, ci: None, review: None, mergeability: Mergeability::Unknown }
    }
}

impl Following {
    /// The flags of `vx ship` that follow in the same way.
    pub fn flags(&self, fix: bool) -> String {
        let flags = [
            ("--follow", true),
            ("--fix", fix || self.max_rounds > 0),
            ("--merge", self.merge),
            ("--no-review", self.no_review),
        ];
        let given = flags.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag));
        given.collect::<Vec<_>>().join(" ")
    }
}
