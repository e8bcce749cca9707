//! `--fix`: handing an event to the soldier, and pushing what comes of it.

use anyhow::Result;

use super::events::Events;
use crate::context::Context;
use crate::excerpt;
use crate::git::CommitId;
use crate::landing::{self, FixableFailure, ship, update};
use crate::task::lifecycle::steer;
use crate::task::{
    Following, NewsKind, Order, PullRequestNews, Rounds, Status, Target, Task, Unpushed,
};

type Counter = fn(&mut Rounds) -> &mut u32;

const CHECKS: Counter = |rounds| &mut rounds.checks;
const REVIEW: Counter = |rounds| &mut rounds.review;
const CONFLICT: Counter = |rounds| &mut rounds.conflict;

pub fn may_ask(task: &Task, following: &Following) -> bool {
    following.max_rounds > 0
        && landing::can_fix(task)
        && !task
            .pull_request_news()
            .iter()
            .any(|it| matches!(it.kind, NewsKind::Stuck | NewsKind::Unchanged))
}

fn has_round(following: &Following, counter: Counter) -> bool {
    *counter(&mut following.rounds.clone()) < following.max_rounds
}

/// Once one kind has used its rounds up, all are the commander's.
pub fn first_for_soldier<'n>(
    task: &Task,
    following: &Following,
    news: &'n [PullRequestNews],
) -> Option<&'n PullRequestNews> {
    let has_round = |news: &PullRequestNews| match news.kind {
        NewsKind::Conflict => has_round(following, CONFLICT),
        NewsKind::ChangesAsked => has_round(following, REVIEW),
        NewsKind::CiFailed => has_round(following, CHECKS),
        _ => true,
    };
    let first = news.iter().find(|news| news.kind.is_fixable());
    first.filter(|_| may_ask(task, following) && news.iter().all(has_round))
}

pub fn start_fix(
    news: &PullRequestNews,
    events: &Events,
    target: &Target,
    context: &Context,
) -> Result<()> {
    let (failure, keys, counter) = match news.kind {
        NewsKind::CiFailed => (events.ci_failure()?, news.keys.clone(), CHECKS),
        NewsKind::ChangesAsked => {
            let (failure, keys) = events.comments_failure();
            (failure, keys, REVIEW)
        }
        _ => return bring_up(target, events.head(), context),
    };
    update::hand_over(target, &failure, context, note_round(keys, counter))
}

pub fn bring_up(target: &Target, head: CommitId, context: &Context) -> Result<()> {
    update::bring_up(target, context, note_round(vec![Events::conflict_key(head)], CONFLICT))
}

fn note_round(keys: Vec<String>, counter: Counter) -> impl FnOnce(&mut Task) {
    move |task| {
        let Some(notes) = task.pull_request_mut() else { return };
        if let Some(following) = &mut notes.following {
            if following.unpushed != Some(Unpushed::Fix) {
                notes.asked.clear();
            }
            notes.asked.extend(keys);
            *counter(&mut following.rounds) += 1;
            following.unpushed = Some(Unpushed::Fix);
        }
    }
}

/// Ships the task as `vx ship` would. What that finds amiss goes back to the soldier, while it has rounds.
pub fn push(target: &Target, following: &Following, context: &Context) -> Result<()> {
    let tell = |task: &mut Task| {
        let said = task.attempt.output.iter().map(|said| excerpt::end(said, 1000)).collect();
        let mut news =
            PullRequestNews::new(NewsKind::Unchanged, format!("unchanged:{}", task.internal.epoch));
        // This wake tells of those too.
        news.keys.extend(task.pull_request().iter().flat_map(|notes| notes.asked.clone()));
        if following.unpushed == Some(Unpushed::Fix) {
            task.report(|_| true, vec![PullRequestNews { details: said, ..news }]);
        }
    };
    update::return_if_unchanged(target, context, tell)?;
    let target = target.reread()?;
    if target.task.unpushed().is_none() {
        return Ok(());
    }
    let options = ship::Options { no_review: following.no_review, ..ship::Options::default() };
    let (Err(error), _) = ship::ship(&target, &options, context, |_| {}) else { return Ok(()) };
    let Some(failure) = error.downcast_ref() else { return Err(error) };
    let counter = match failure {
        FixableFailure::Review { .. } => REVIEW,
        FixableFailure::Merge { .. } => CONFLICT,
        _ => CHECKS,
    };
    if !has_round(following, counter) {
        return Err(error);
    }
    update::hand_over(&target.reread()?, failure, context, note_round(Vec::new(), counter))
}

/// A follower that was killed as it set the soldier going has left that with a request, and no supervisor.
pub fn resume_if_cut_off(target: &Target, following: &Following, context: &Context) -> Result<()> {
    let is_cut_off = |task: &Task| {
        task.status() == Status::Interrupted
            && !task.was_stopped()
            && task.unpushed() == Some(Unpushed::Fix)
            && matches!(task.attempt.orders.next(), Some(Order::FollowUp { .. }))
    };
    if following.starts == 0 || !is_cut_off(&target.task) {
        return Ok(());
    }
    let records = target.records();
    let _lock = records.lock(&target.task, context.progress)?;
    let task = records.get(target.task.id)?;
    if is_cut_off(&task) {
        steer::start_turn(&records, &task, context, |_| Ok(()))?;
    }
    Ok(())
}
