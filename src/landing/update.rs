//! What a follower does in the camp of a shipped mission.
//!
//! Each step takes the task's lock, and does nothing if the task has changed since `target` was read.

use anyhow::{Result, ensure};

use super::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use super::pull_request::{self, Current};
use super::push_target::PushTarget;
use super::{FixableFailure, fix};
use crate::context::Context;
use crate::progress::Phase;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::{AmendmentSource, Target, Task, Transition, Unpushed};

fn in_camp<'a>(
    target: &'a Target,
    context: &'a Context,
    work: impl FnOnce(&mut LockedCamp<'a>) -> Result<()>,
) -> Result<()> {
    let locked = LockedTask::take(target, context)?;
    if locked.task.internal.epoch != target.task.internal.epoch {
        return Ok(());
    }
    let mut camp = locked.enter(Phase::Landing)?;
    camp.require_clean(Uncommitted::Refuse)?;
    work(&mut camp)
}

/// Sets the soldier going on `failure`. `note` goes into the record in the same write.
pub fn hand_over(
    target: &Target,
    failure: &FixableFailure,
    context: &Context,
    note: impl FnOnce(&mut Task),
) -> Result<()> {
    in_camp(target, context, |camp| fix::ask(camp, failure, AmendmentSource::Ship, note))
}

/// Makes a mission `shipped` again that has nothing to push. `note` goes into the record in the same write.
pub fn return_if_unchanged(
    target: &Target,
    context: &Context,
    note: impl FnOnce(&mut Task),
) -> Result<()> {
    in_camp(target, context, |camp| {
        let is_unchanged = Some(camp.tip()?) == camp.task.internal.landing.shipped;
        let Some(url) = camp.task.pr_url.clone().filter(|_| is_unchanged) else { return Ok(()) };
        camp.update(|task| task.apply(Transition::Ship { url }).map(|()| note(task)))
    })
}

/// Takes in what somebody else has pushed.
pub fn take_in(target: &Target, context: &Context) -> Result<()> {
    in_camp(target, context, |camp| {
        let push_target =
            PushTarget::find(camp, Some(Current::of(camp.repo(), &camp.task, context)?))?;
        camp.begin(|_| {})?;
        let taken = push_target.take_in(camp);
        camp.leave_after(taken)
    })
}

/// Brings the branch up to its base on the forge, and hands a conflict over as [`hand_over`] does.
/// It is rebased, unless that would rewrite commits of somebody else's.
pub fn bring_up(target: &Target, context: &Context, note: impl FnOnce(&mut Task)) -> Result<()> {
    in_camp(target, context, |camp| {
        let (repo, tip) = (camp.repo(), camp.tip()?);
        let Current { forge, pull } = Current::of(camp.repo(), &camp.task, context)?;
        pull_request::refuse_other_base(repo, &camp.task, &pull)?;
        ensure!(
            Some(tip) == camp.task.last_pushed_sha,
            refusal!("its camp has commits that are not shipped")
                .hint(format!("`{}` sends those", camp.task.command("ship")))
        );
        let onto = pull_request::fetch_base(repo, &camp.task, &*forge, &pull)?;
        let Some(mut start) = repo.fork_of(tip, onto)?.filter(|&fork| fork != onto) else {
            return Ok(());
        };
        if camp.task.parent().is_some() {
            // Commits that its parent has rewritten since are not its own.
            start = camp.range()?.start;
        }
        let range = CommitRange { start, tip };
        camp.log().note(&format!("bringing it up to {} at {}", pull.base, onto.short()));
        camp.update(|task| {
            if let Some(following) = task.following_mut() {
                following.unpushed = Some(Unpushed::Update);
            }
            Ok(())
        })?;

        let ask = |camp: &LockedCamp, failure: &FixableFailure| {
            fix::ask(camp, failure, AmendmentSource::Ship, note)
        };
        let is_shared = camp.task.pull_request().is_some_and(|notes| notes.others_tip.is_some());
        let base = (&*pull.base.to_string(), onto);
        if is_shared || range.commits(repo)?.into_iter().any(|commit| repo.is_merge(commit)) {
            fix::merge_or_ask(camp, base, range, ask)
        } else {
            fix::rebase_or_ask(camp, base, range, ask)
        }
    })
}
