//! Moving one child, in its camp and on its forge.

use std::mem;

use anyhow::{Result, bail, ensure};

use super::Restacked;
use super::destination::Destination;
use crate::git::CommitId;
use crate::landing::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use crate::landing::push_target::PushTarget;
use crate::landing::{FixableFailure, fix, fix_request, pull_request};
use crate::progress::{Phase, Progress};
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::diff::Diff;
use crate::task::work::proof::Proof;
use crate::task::work::stack::Below;
use crate::task::{AmendmentSource, HeldBack, Records, State, Status, Task, Transition, Unpushed};

pub fn bring_to(locked: LockedTask, destination: &Destination) -> Result<Option<Restacked>> {
    let mut camp = locked.enter(Phase::Landing)?;
    let mut range = camp.range()?;
    let mut restacked = Restacked {
        id: camp.task.id,
        name: camp.task.name.clone(),
        onto: destination.name.clone(),
        conflicts: Vec::new(),
        fixing: false,
        pushed: false,
        next: None,
    };

    let onto = destination.move_for(camp.repo(), range)?;
    if let Some(onto) = onto {
        camp.progress.step(&format!("Moving {} onto {}", restacked.name, restacked.onto));
        range = take_back_loss(&mut camp, destination, range)?;
        if let Some(conflict) = move_or_ask(&mut camp, destination, (range, onto))? {
            let is_held_back = !conflict.is_with_soldier && camp.task.status() == Status::Done;
            let next = camp.task.next_command().filter(|_| is_held_back);
            let (conflicts, fixing) = (conflict.failure.files(), conflict.is_with_soldier);
            return Ok(Some(Restacked { conflicts, fixing, next, ..restacked }));
        }
        camp.log().note(&format!("moved onto {} at {}", restacked.onto, onto.short()));
        let before = mem::replace(&mut range, CommitRange { start: onto, tip: camp.tip()? });
        note_any_loss(&mut camp, [before, range])?;
    }

    note_arrival(&mut camp, destination, range.start)?;
    if destination.has_push_for(&camp.task, range.tip) {
        restacked.pushed = update_pull_request(&mut camp, range)?;
        if restacked.pushed {
            note_arrival(&mut camp, destination, range.start)?;
        }
    } else if camp.task.open_pull_request().is_some() {
        restacked.next = Some(camp.task.command("ship"));
    }
    Ok((onto.is_some() || restacked.pushed).then_some(restacked))
}

struct Conflict {
    failure: FixableFailure,
    is_with_soldier: bool,
}

/// A conflict that its soldier is not given holds the child back.
fn move_or_ask(
    camp: &mut LockedCamp,
    destination: &Destination,
    (range, onto): (CommitRange, CommitId),
) -> Result<Option<Conflict>> {
    let (may_ask, mut found) = (may_ask(camp, destination, onto)?, None);
    let outcome = move_commits(camp, destination, (range, onto), |camp, failure| {
        found = Some(failure.clone());
        ensure!(may_ask, failure.clone());
        fix::ask(camp, failure, AmendmentSource::Land, |task| note_asked(task, onto))
    });
    let Some(failure) = found else { return outcome.map(|()| None) };
    if let Err(error) = &outcome {
        if !error.is::<FixableFailure>() {
            camp.warn(&format!(
                "cannot give the soldier of {} its conflict: {error:#}",
                camp.task.name
            ));
        }
        hold_back(camp, destination, (range, onto), &failure)?;
    }
    Ok(Some(Conflict { failure, is_with_soldier: outcome.is_ok() }))
}

/// A conflict goes to `ask`, and if that fails the camp is as it was.
fn move_commits(
    camp: &mut LockedCamp,
    destination: &Destination,
    (range, onto): (CommitRange, CommitId),
    ask: impl FnOnce(&LockedCamp, &FixableFailure) -> Result<()>,
) -> Result<()> {
    let has_others = camp.task.pull_request().is_some_and(|notes| notes.others_tip.is_some());
    let may_rewrite = !has_others || camp.task.open_pull_request().is_none();
    if may_rewrite && camp.replay(range, onto)? {
        return Ok(());
    }
    camp.require_clean(Uncommitted::Refuse)?;
    if may_rewrite {
        return fix::rebase_or_ask(camp, (&destination.name, onto), range, ask);
    }
    if has_lost_parent(camp, destination)? {
        bail!(
            refusal!(
                "others have pushed to it, so it cannot be rewritten without its parent's commits"
            )
            .hint("`vx restore` its parent, or rebase it by hand in its camp")
        );
    }
    fix::merge_or_ask(camp, (&destination.name, onto), range, ask)
}

/// A rebase drops what only undoes work that is no longer there. That work may come back, by a restore.
fn note_any_loss(camp: &mut LockedCamp, [before, after]: [CommitRange; 2]) -> Result<()> {
    let repo = camp.repo();
    let size = |range| -> Result<_> {
        let files = Diff::new(repo, range, None)?.quick_files(repo)?;
        let lines = files.iter().flat_map(|file| [file.added, file.removed]).flatten();
        Ok((files.len(), lines.sum::<u64>(), range.commits(repo)?.len()))
    };
    let [old, new] = [size(before)?, size(after)?];
    if new.0 >= old.0 && new.1 >= old.1 && new.2 >= old.2 {
        return Ok(());
    }
    repo.keep_put_back(before.tip, before.start)?;
    camp.warn(&format!(
        "part of the change of {} makes no difference there, and has dropped out; it was at {}",
        camp.task.name,
        before.tip.short()
    ));
    camp.update(|task| {
        if let Some(notes) = &mut task.internal.stack {
            notes.before_loss = Some([before.start, before.tip]);
        }
        Ok(())
    })
}

/// Goes back to its commits from before such a loss, unless its soldier has gone on since.
fn take_back_loss(
    camp: &mut LockedCamp,
    destination: &Destination,
    range: CommitRange,
) -> Result<CommitRange> {
    let before = camp.task.internal.stack.as_ref().and_then(|notes| notes.before_loss);
    let Some([start, tip]) = before.filter(|&[_, tip]| {
        destination.below.parent().is_some()
            && tip != range.tip
            && camp.repo().has_commit(tip)
            && camp.task.internal.landing.same_work_as(range.tip).contains(&tip)
    }) else {
        return Ok(range);
    };
    // Both starts are recorded, so its own commits are known whichever tip a kill leaves.
    camp.record_rebase(CommitRange { start, tip }, range.start)?;
    let moved = camp.move_to(range.tip, tip);
    camp.leave_after(moved).map(|()| CommitRange { start, tip })
}

/// A strike is often undone, so no soldier is set going on a conflict that one has caused.
fn may_ask(camp: &LockedCamp, destination: &Destination, onto: CommitId) -> Result<bool> {
    let task = &camp.task;
    Ok(fix_request::is_possible(task)
        && matches!(task.status(), Status::Done | Status::Shipped)
        && task.internal.stack.iter().all(|notes| notes.conflict_with != Some(onto))
        && !has_lost_parent(camp, destination)?)
}

/// Whether the mission under it was struck with work that is not in.
fn has_lost_parent(camp: &LockedCamp, destination: &Destination) -> Result<bool> {
    let Some(under) = camp.task.parent() else { return Ok(false) };
    if matches!(&destination.below, Below::Parent(it) | Below::Merged(it) if it.id == under.id) {
        return Ok(false);
    }
    let under = Records::of(camp.project).load(under.id)?;
    Ok(under.is_none_or(|it| it.status() == Status::Struck))
}

fn note_conflict(task: &mut Task, onto: CommitId) {
    if let Some(notes) = &mut task.internal.stack {
        notes.conflict_with = Some(onto);
    }
}

fn note_asked(task: &mut Task, onto: CommitId) {
    note_conflict(task, onto);
    if let Some(following) = task.following_mut().filter(|it| it.max_rounds > 0) {
        following.unpushed = Some(Unpushed::Fix);
    }
}

fn hold_back(
    camp: &mut LockedCamp,
    destination: &Destination,
    (range, onto): (CommitRange, CommitId),
    failure: &FixableFailure,
) -> Result<()> {
    let can_land = destination.below.parent().is_none()
        && camp.task.open_pull_request().is_none()
        && fix_request::is_possible(&camp.task);
    let by_hand = match failure {
        FixableFailure::Merge { .. } => format!("git merge {}", onto.short()),
        _ => format!("git rebase --onto {} {}", onto.short(), range.start.short()),
    };
    let why = format!("{}; `{by_hand}` in its camp moves it", failure.headline());
    camp.log().warn(&why);
    // A command tells its caller.
    let is_untold = camp.context.is_service();
    camp.update(|task| {
        note_conflict(task, onto);
        if task.status() == Status::Done {
            let fix = can_land.then(|| ("land".into(), vec!["--fix".into()]));
            task.apply(Transition::HoldBack(HeldBack { why, is_by_checks: false, fix }))?;
            if is_untold {
                task.wake_anew();
            }
        }
        Ok(())
    })
}

fn note_arrival(camp: &mut LockedCamp, destination: &Destination, start: CommitId) -> Result<()> {
    let had_conflict = camp.task.internal.stack.iter().any(|notes| notes.conflict_with.is_some());
    let is_released = had_conflict && matches!(camp.task.state(), State::HeldBack(_));
    let repo = camp.repo();
    camp.update(|task| {
        destination.note_in(task, start);
        if is_released {
            let summary = Proof::of(repo, task)?.map(|it| it.summary()).unwrap_or_default();
            task.apply(Transition::Release { summary })?;
        }
        Ok(())
    })
}

/// Its work is what was shipped, so the checks and the review do not run again. Tells whether it is open.
fn update_pull_request(camp: &mut LockedCamp, range: CommitRange) -> Result<bool> {
    let current = pull_request::look(camp.project, &camp.task, camp.context)?;
    let Some(current) = current.filter(|it| it.pull.is_open()) else { return Ok(false) };
    let mut push_target = PushTarget::find(camp, Some(current))?;
    push_target.refuse_misplaced(&camp.task, range)?;
    push_target.push(camp, range.tip)?;
    camp.update(|task| {
        task.internal.landing.shipped = Some(range.tip);
        // It answers no comment.
        if let Some(notes) = task.pull_request_mut() {
            notes.ship(range.tip, false);
        }
        Ok(())
    })?;
    push_target.retarget(camp).map(|()| true)
}
