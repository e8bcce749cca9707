//! The commit on which a child's own commits belong.

use anyhow::{Context as _, Result};

use crate::context::Context;
use crate::git::{CommitId, Repo};
use crate::landing::pull_request::{self, Current};
use crate::project::Project;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::stack::{self, Below};
use crate::task::work::{merged, proof};
use crate::task::{HeldBack, Kind, State, Status, Task};

pub struct Destination {
    pub below: Below,
    /// With none, the child has left its stack already.
    pub onto: Option<CommitId>,
    /// The name of the parent, or of the base.
    pub name: String,
    /// Whether the local base has all that lay under the child, so that it is a mission like any other.
    ends_stack: bool,
}

impl Destination {
    /// None, unless the child has stopped and there is something to do for it.
    pub fn if_due(project: &Project, child: &Task, context: &Context) -> Result<Option<Self>> {
        let has_stopped = !child.status().is_active() && child.status() != Status::Blocked;
        let is_child = child.kind == Kind::Mission && child.internal.stack.is_some();
        if !has_stopped || !is_child || child.camp_path.is_none() {
            return Ok(None);
        }
        let Some(destination) = Self::of(project, child, context)? else { return Ok(None) };
        Ok(destination.is_due(project, child)?.then_some(destination))
    }

    /// None, while the parent is at work or has nothing to show.
    fn of(project: &Project, child: &Task, context: &Context) -> Result<Option<Self>> {
        let (repo, below) = (&project.repo, Below::of(project, child)?);
        let is_shipped = child.open_pull_request().is_some();
        let base_tip = |task: &Task| {
            repo.tip(&task.camp_base)?.with_context(|| format!("{} is gone", task.camp_base))
        };
        let ends_stack = match &below {
            // One that was sent from a struck mission returns to that, if it is restored.
            Below::Merged(parent) => {
                child.internal.stack.as_ref().is_some_and(|notes| notes.sent_from == parent.id)
                    && merged::is_pulled(project, parent)?
            }
            _ => false,
        };
        let (name, onto) = match &below {
            Below::Parent(parent) if !parent.status().is_success() => return Ok(None),
            Below::Parent(parent) => {
                // Its pull request must show no more than its own commits.
                let pushed = parent.last_pushed_sha.filter(|_| is_shipped);
                let onto = pushed.map_or_else(|| stack::tip_of(project, parent), Ok)?;
                (parent.name.to_string(), Some(onto))
            }
            _ if child.parent().is_none() => (child.camp_base.to_string(), None),
            Below::Merged(parent) if is_shipped || !merged::is_pulled(project, parent)? => {
                let there = tip_on_forge(project, parent, context)?;
                (parent.camp_base.to_string(), Some(there.map_or_else(|| base_tip(parent), Ok)?))
            }
            Below::Merged(parent) => (parent.camp_base.to_string(), Some(base_tip(parent)?)),
            Below::Base => (child.camp_base.to_string(), Some(base_tip(child)?)),
        };
        Ok(Some(Self { below, onto, name, ends_stack }))
    }

    /// Where `range` has to go, unless it is in its place. On a base, any commit of that will do.
    pub fn move_for(&self, repo: &Repo, range: CommitRange) -> Result<Option<CommitId>> {
        let Some(onto) = self.onto.filter(|&onto| onto != range.start) else { return Ok(None) };
        Ok((self.below.parent().is_some() || !repo.reaches(onto, range.start)?).then_some(onto))
    }

    /// Whether there is anything to do in the child's camp, its record or its pull request.
    fn is_due(&self, project: &Project, child: &Task) -> Result<bool> {
        let repo = &project.repo;
        let tip = proof::tip(repo, child)?.context("its branch is gone")?;
        let range = CommitRange::of(repo, child, tip)?;
        if let Some(onto) = self.move_for(repo, range)? {
            // What is merged on the forge is to be brought home as it is.
            let is_merged =
                child.internal.landing.merged.is_some() && child.last_pushed_sha == Some(tip);
            return Ok(!is_merged && !self.has_been_tried(repo, child, onto)?);
        }
        let mut noted = child.clone();
        self.note_in(&mut noted, range.start);
        Ok(noted != *child || self.has_push_for(child, tip))
    }

    /// Whether its conflict is known, and left to somebody else.
    fn has_been_tried(&self, repo: &Repo, child: &Task, onto: CommitId) -> Result<bool> {
        let tried = child.internal.stack.as_ref().and_then(|notes| notes.conflict_with);
        let tried = tried.filter(|&tried| repo.has_commit(tried));
        Ok(match child.state() {
            // Its soldier has come back without having moved it.
            State::Done { .. } => false,
            // A conflict with the base is for `vx land --fix`, however often that moves on.
            State::HeldBack(HeldBack { is_by_checks: false, .. })
                if self.below.parent().is_none() =>
            {
                tried.map_or(Ok(true), |tried| repo.reaches(onto, tried))?
            }
            _ => tried == Some(onto),
        })
    }

    /// Whether its pull request lacks only a move of its commits, and the forge has what they lie on.
    pub fn has_push_for(&self, child: &Task, tip: CommitId) -> bool {
        let is_on_forge = match &self.below {
            Below::Parent(parent) => parent.open_pull_request().is_some(),
            Below::Merged(parent) => parent.internal.landing.merged.is_some(),
            Below::Base => false,
        };
        let same_work = child.internal.landing.same_work_as(tip);
        is_on_forge
            && child.status() == Status::Shipped
            && child.open_pull_request().is_some()
            && child.last_pushed_sha.is_some_and(|pushed| {
                same_work.contains(&pushed)
                    && (pushed != tip || child.has_outdated_pull_request_base())
            })
    }

    /// Notes that the child is in its place, with its own commits after `start`.
    pub fn note_in(&self, child: &mut Task, start: CommitId) {
        self.below.note_in(child);
        child.attempt.base_commit = Some(start);
        if self.ends_stack && !child.has_outdated_pull_request_base() {
            child.internal.stack = None;
        }
    }
}

/// Where the base is on the forge that has merged `parent`, or else in its upstream.
fn tip_on_forge(project: &Project, parent: &Task, context: &Context) -> Result<Option<CommitId>> {
    let repo = &project.repo;
    if parent.internal.landing.merged.is_none() {
        let is_pulled = merged::is_pulled(project, parent)?;
        return if is_pulled { Ok(None) } else { repo.upstream_tip(&parent.camp_base) };
    }
    let Current { forge, pull } = Current::of(repo, parent, context)?;
    pull_request::fetch_base(repo, parent, &*forge, &pull).map(Some)
}
