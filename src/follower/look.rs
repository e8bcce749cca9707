//! One look at a pull request, with as few requests as will do.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::pace::{self, Pace};
use crate::context::Context;
use crate::forge::{self, Ci, Comment, Forge, Inspection, Mergeability, PullRequest, Review, User};
use crate::landing::pull_request;
use crate::project::Project;
use crate::task::supervision::follower;
use crate::task::{Seen, Task};

/// A commit with no check for this long is taken to get none.
const CI_START: Duration = Duration::from_mins(2);

pub struct Looker<'a> {
    project: &'a Project,
    context: &'a Context<'a>,
    /// It remembers replies, and asks only whether they have changed.
    forge: Option<Rc<dyn Forge + 'a>>,
    last: Option<Look<'a>>,
    /// Whether the last look took over an earlier one's inspection.
    was_reused: bool,
    must_inspect: bool,
}

#[derive(Clone)]
pub struct Look<'a> {
    pub forge: Rc<dyn Forge + 'a>,
    pub pull: PullRequest,
    pub inspection: Inspection,
    /// Each user who has written on it, and whether they may write to the repository, if that is known.
    writers: BTreeMap<String, Option<bool>>,
    inspected_at: Timestamp,
    /// When this follower first saw its head.
    head_since: Timestamp,
}

impl<'a> Looker<'a> {
    pub fn new(project: &'a Project, context: &'a Context<'a>) -> Self {
        Self { project, context, forge: None, last: None, was_reused: false, must_inspect: false }
    }

    pub fn look(&mut self, task: &Task, pace: &mut Pace) -> Result<Look<'a>> {
        let notes = task.pull_request().context("its record names no pull request")?;
        let forge = match self.forge.take().filter(|it| *it.address() == notes.repository) {
            Some(forge) => forge,
            None => forge::open(&notes.repository, self.context)?.into(),
        };
        self.forge = Some(forge.clone());
        let mut pull = pull_request::read(&self.project.repo, task, &*forge, notes.number)?;
        let last = self.last.as_ref().filter(|last| last.pull.head == pull.head);
        if pull.mergeability == Mergeability::ConflictOrUnknown
            && last.is_some_and(|last| last.pull.mergeability == Mergeability::Conflict)
        {
            pull.mergeability = Mergeability::Conflict;
        }
        pull_request::confirm_conflict(&self.project.repo, task, &*forge, &mut pull)?;

        let followers = follower::all(&self.project.home)?.into_iter();
        pace.others = followers.filter(|&(id, lives)| lives && id != task.id).count().try_into()?;
        let still_holds = |last: &&Look| {
            last.pull == pull
                && !last.is_busy()
                && !last.may_yet_get_ci()
                && pace::since(last.inspected_at) < pace.life_of_inspection()
        };
        let reusable = last.filter(still_holds).filter(|_| !self.must_inspect);
        (self.was_reused, self.must_inspect) = (reusable.is_some(), false);
        if let Some(last) = reusable {
            return Ok(last.clone());
        }
        let head_since = last.map_or_else(Timestamp::now, |last| last.head_since);
        let look = Look::inspect(forge, pull, head_since)?;
        if last.is_none_or(|last| last.pull != look.pull || last.seen() != look.seen()) {
            pace.note_change();
        }
        Ok(self.last.insert(look).clone())
    }

    /// Has the next look ask for everything, unless the last one did. Tells whether it will.
    pub fn inspect_again_if_reused(&mut self) -> bool {
        self.must_inspect = self.was_reused;
        self.must_inspect
    }
}

impl<'a> Look<'a> {
    fn inspect(
        forge: Rc<dyn Forge + 'a>,
        pull: PullRequest,
        head_since: Timestamp,
    ) -> Result<Self> {
        let inspected_at = Timestamp::now();
        let inspection = forge.inspect(&pull)?;
        let reviewers = inspection.reviews.iter().map(|(user, _)| user);
        let commenters = inspection.comments.iter().map(|comment| &comment.author);
        let writers = forge::writers(&*forge, reviewers.chain(commenters))?;
        Ok(Self { forge, pull, inspection, writers, inspected_at, head_since })
    }

    /// Only those who may write to the repository count as reviewers. In doubt, an objection counts.
    pub fn seen(&self) -> Seen {
        let counts = |(user, review): &&(User, Review)| {
            self.writers[&user.login].unwrap_or(*review == Review::ChangesRequested)
        };
        let reviews = self.inspection.reviews.iter().filter(counts);
        Seen {
            state: self.pull.state,
            head: Some(self.pull.head),
            ci: Some(self.inspection.ci()),
            review: reviews.map(|&(_, review)| review).max().or(Some(Review::None)),
            mergeability: self.inspection.mergeability,
        }
    }

    /// Those by people who may write to the repository, and the others.
    pub fn comments(&self) -> (Vec<&Comment>, Vec<&Comment>) {
        self.inspection
            .comments
            .iter()
            .partition(|comment| self.writers[&comment.author.login] == Some(true))
    }

    pub fn age_of_head(&self) -> Duration {
        pace::since(self.head_since)
    }

    pub fn is_busy(&self) -> bool {
        self.inspection.ci() == Ci::Pending || self.inspection.mergeability == Mergeability::Unknown
    }

    /// Whether it had no check when it was inspected, and CI may just not have begun by then.
    pub fn may_yet_get_ci(&self) -> bool {
        let waited = self.inspected_at.duration_since(self.head_since).unsigned_abs();
        self.inspection.ci() == Ci::None && waited < CI_START
    }
}
