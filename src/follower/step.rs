//! Deciding on the one thing that is due for a followed pull request.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};

use super::events::Events;
use super::look::{Look, Looker};
use super::pace::Pace;
use super::{fixing, merging, telling};
use crate::context::Context;
use crate::forge::{Ci, Mergeability, Trouble};
use crate::landing::pull_request::{self, InQueue};
use crate::landing::{self, FixableFailure, restack, update};
use crate::progress::Cancelled;
use crate::project::Project;
use crate::task::work::stack::Below;
use crate::task::{Following, NewsKind, PullRequestNews, Records, Status, Target, Task};

/// Only a change of the task brings the next step any sooner.
const WHILE_SOLDIER_WORKS: Duration = Duration::from_mins(1);

/// git or the forge may refuse something once, and take it the next time.
const TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_secs(3);

pub struct Stepper<'a> {
    project: &'a Rc<Project>,
    context: &'a Context<'a>,
    looker: Looker<'a>,
    pace: Pace,
    /// How many steps in a row have tried something, and failed.
    failures: u32,
}

/// Where the branch is on the forge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    AsPushed,
    /// It is as pushed, but the pull request still shows an older commit.
    Unseen,
    MovedByOthers,
    Deleted,
}

impl<'a> Stepper<'a> {
    pub fn new(project: &'a Rc<Project>, context: &'a Context<'a>) -> Self {
        let looker = Looker::new(project, context);
        Self { project, context, looker, pace: Pace::default(), failures: 0 }
    }

    /// Gives the pause before the next step.
    pub fn step(&mut self, task: Task) -> Result<Duration> {
        let mut target = Target { project: self.project.clone(), task };
        let Some(following) = target.task.following().cloned() else { return Ok(Duration::ZERO) };
        match target.task.status() {
            Status::Struck => {
                return telling::end(&target, NewsKind::Landed).map(|()| Duration::ZERO);
            }
            Status::Landed => return self.bring_home(&target),
            _ if target.task.soldier_goes_on() => return Ok(WHILE_SOLDIER_WORKS),
            _ => fixing::resume_if_cut_off(&target, &following, self.context)?,
        }

        let look = self.looker.look(&target.task, &mut self.pace)?;
        let branch = self.branch(&target.task, &look)?;
        if branch != Branch::Unseen {
            let epoch = target.task.internal.epoch;
            target.task = self.note(&target.task, &look)?;
            if target.task.internal.epoch != epoch {
                return Ok(Duration::ZERO);
            }
        }
        if target.task.is_in_stack() {
            restack::after_asking_forge(&target, self.context);
            let now = target.reread()?;
            if (now.task.last_pushed_sha, now.task.internal.epoch)
                != (target.task.last_pushed_sha, target.task.internal.epoch)
            {
                return Ok(Duration::ZERO);
            }
            target = now;
        }
        let (task, pull) = (&target.task, &look.pull);
        let is_shipped = task.status() == Status::Shipped;
        let ending = match branch {
            _ if pull.is_merged() && following.merge && is_shipped => {
                return self.bring_home(&target);
            }
            _ if pull.is_merged() => Some(NewsKind::Merged),
            Branch::Deleted => Some(NewsKind::BranchDeleted),
            _ => (!pull.is_open()).then_some(NewsKind::Closed),
        };
        if let Some(ending) = ending {
            return telling::end(&target, ending).map(|()| Duration::ZERO);
        }
        if task.unpushed().is_some() && (is_shipped || task.status() == Status::Done) {
            let pushed = fixing::push(&target, &following, self.context);
            return self.retry_or_report(pushed, &target, NewsKind::Stuck);
        }
        match branch {
            // Its own wake has told of whatever else has become of it.
            _ if !is_shipped => Ok(self.pace.pause(false)),
            Branch::AsPushed => self.act_on(&look, &target),
            Branch::MovedByOthers => self.take_in(&look, &target),
            Branch::Unseen | Branch::Deleted => Ok(self.pace.pause(true)),
        }
    }

    fn branch(&self, task: &Task, Look { forge, pull, .. }: &Look) -> Result<Branch> {
        let is_as_pushed = Some(pull.head) == task.last_pushed_sha;
        let may_be_gone = !pull.is_open() || pull.mergeability == Mergeability::NoCommits;
        if pull.is_merged() || (is_as_pushed && !may_be_gone) {
            return Ok(Branch::AsPushed);
        }
        let repo = &self.project.repo;
        let remote =
            pull.source.as_ref().map(|_| landing::remote_of_branch(repo, task, &**forge, pull));
        let there = remote.map(|remote| repo.remote_tip(&remote?, &pull.branch.reference()));
        Ok(match there.transpose()?.flatten() {
            None => Branch::Deleted,
            there if there != task.last_pushed_sha => Branch::MovedByOthers,
            _ if is_as_pushed || !pull.is_open() => Branch::AsPushed,
            _ => Branch::Unseen,
        })
    }

    fn note(&self, task: &Task, look: &Look) -> Result<Task> {
        pull_request::note(self.project, task, &*look.forge, &look.pull)?;
        Records::of(self.project).change(task.id, |task| {
            let Some(notes) = task.pull_request_mut().filter(|it| it.number == look.pull.number)
            else {
                return;
            };
            notes.seen = look.seen();
            notes.strangers = look.comments().1.iter().map(|it| it.author.login.clone()).collect();
            if let Some(following) = &mut notes.following {
                following.has_had_ci |= look.inspection.ci() != Ci::None;
                following.queued = following.queued.filter(|&head| head == look.pull.head);
            }
        })
    }

    fn take_in(&mut self, look: &Look, target: &Target) -> Result<Duration> {
        if target.task.is_on_strangers_fork() {
            let news = PullRequestNews::new(
                NewsKind::StrangerPushed,
                format!("pushed:{}", look.pull.head),
            );
            return telling::report(target, |_| false, vec![news]).map(|()| self.pace.pause(false));
        }
        if target.task.pull_request_need() == Some(NewsKind::Stuck) {
            return Ok(self.pace.pause(false));
        }
        self.retry_or_report(update::take_in(target, self.context), target, NewsKind::Stuck)
    }

    fn act_on(&mut self, look: &Look, target: &Target) -> Result<Duration> {
        let task = &target.task;
        let (Some(notes), Some(following)) = (task.pull_request(), task.following()) else {
            return Ok(Duration::ZERO);
        };
        // A merge would bring it only into its parent's branch.
        let is_child = task.parent().is_some() || task.has_outdated_pull_request_base();
        if is_child && Below::of(self.project, task)?.parent().is_none() {
            let stuck =
                anyhow!("its parent is merged or struck, and it has not been moved off that");
            return self.retry_or_report(Err(stuck), target, NewsKind::Stuck);
        }
        let events = Events::new(look, &notes);
        let mut news = events.news(following);
        if let Some(first) = fixing::first_for_soldier(task, following, &news) {
            let fixed = fixing::start_fix(first, &events, target, self.context);
            return self.retry_or_report(fixed, target, NewsKind::Stuck);
        }
        news.retain(|it| it.kind != NewsKind::Ready || !is_child);
        let is_ready = news.iter().any(|it| it.kind == NewsKind::Ready);
        news.retain(|it| it.kind != NewsKind::Ready || !following.merge);
        let is_unanswered =
            news.iter().flat_map(|it| &it.keys).any(|key| notes.asked.contains(key));
        let still_holds = |kind| match kind {
            NewsKind::Unchanged => is_unanswered,
            kind => kind.is_of_attempt() || kind == NewsKind::Unreachable,
        };
        telling::report(target, still_holds, news)?;
        if !events.is_green(following) {
            telling::forget(target, &Events::ready_key(look.pull.head))?;
        }

        if following.queued.is_some() {
            self.watch_queue(look, target)
        } else if is_ready && following.merge {
            self.merge(look, target, following)
        } else {
            self.failures = 0;
            Ok(self.pace.pause(look.is_busy()))
        }
    }

    fn merge(&mut self, look: &Look, target: &Target, following: &Following) -> Result<Duration> {
        // An inspection that is old may hide a check that has failed since.
        if self.looker.inspect_again_if_reused() {
            return Ok(Duration::ZERO);
        }
        let merged = match merging::land_and_strike(target, Some(look.pull.head), self.context) {
            Err(error) if error.is::<InQueue>() => merging::note_queued(target, look.pull.head),
            Err(error)
                if error.downcast_ref() == Some(&Mergeability::Behind)
                    && fixing::may_ask(&target.task, following) =>
            {
                fixing::bring_up(target, look.pull.head, self.context)
            }
            // The merge itself has gone through, and the next step tells of the rest.
            Err(_) if target.records().get(target.task.id)?.open_pull_request().is_none() => Ok(()),
            merged => merged,
        };
        self.retry_or_report(merged, target, NewsKind::NotMerged)
    }

    /// The forge's account of its queue may lag, so it must say more than once that it has left that.
    fn watch_queue(&mut self, look: &Look, target: &Target) -> Result<Duration> {
        let has_left = target.task.pull_request_need() == Some(NewsKind::LeftQueue);
        if has_left || look.forge.is_queued(&look.pull)? {
            self.failures = 0;
            return Ok(self.pace.pause(!has_left));
        }
        self.failures += 1;
        if self.failures >= TRIES {
            let news = PullRequestNews::new(NewsKind::LeftQueue, telling::own_key("queue", target));
            telling::report(target, |_| true, vec![news])?;
        }
        Ok(BETWEEN_TRIES)
    }

    fn bring_home(&mut self, target: &Target) -> Result<Duration> {
        let landed = merging::land_and_strike(target, None, self.context);
        self.retry_or_report(landed, target, NewsKind::NotBroughtHome)
    }

    /// Tries again after a failure, and in the end tells of it as `kind`.
    fn retry_or_report(
        &mut self,
        outcome: Result<()>,
        target: &Target,
        kind: NewsKind,
    ) -> Result<Duration> {
        let error: Error = match outcome {
            Ok(()) => {
                self.failures = 0;
                return Ok(self.pace.pause(true));
            }
            Err(error) if error.is::<Trouble>() || error.is::<Cancelled>() => return Err(error),
            Err(error) => error,
        };
        self.failures += 1;
        if self.failures < TRIES && !error.is::<FixableFailure>() {
            return Ok(BETWEEN_TRIES);
        }
        telling::report_failure(target, kind, &error).map(|()| self.pace.pause(false))
    }
}
