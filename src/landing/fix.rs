//! `--fix`: handing a fixable failure to the mission's soldier.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::locked_camp::{LockedCamp, Uncommitted};
use super::{FixableFailure, fix_request};
use crate::git::CommitId;
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::sentinel::{self, Until};
use crate::task::lifecycle::steer;
use crate::task::work::commit_range::CommitRange;
use crate::task::{Amendment, AmendmentSource, DecisionKind, Records, Status, Target, Task};
use crate::words::names;

/// How long a permission request may go unanswered, before the command gives the mission up.
const LONGEST_WAIT_FOR_ANSWER: Duration = Duration::from_mins(5);

/// Sets the soldier going on `failure`, unless that has gone away.
pub fn request_fix(
    camp: &mut LockedCamp,
    failure: &FixableFailure,
    source: AmendmentSource,
) -> Result<()> {
    camp.require_clean(Uncommitted::Refuse)?;
    let FixableFailure::Conflict { base, .. } = failure else {
        return ask(camp, failure, source, |_| {});
    };
    let (onto, range) = camp.base_and_range(&base.parse()?)?;
    rebase_or_ask(camp, (base, onto), range, |camp, failure| ask(camp, failure, source, |_| {}))
}

/// Rebases `range` onto `base`, or leaves that stopped at a conflict for whoever `ask` sets going. It is
/// begun here, since only `vx` knows which commits to take, and how.
pub fn rebase_or_ask(
    camp: &mut LockedCamp,
    (base, onto): (&str, CommitId),
    mut range: CommitRange,
    ask: impl FnOnce(&LockedCamp, &FixableFailure) -> Result<()>,
) -> Result<()> {
    camp.record_rebase(range, onto)?;
    let asked = (|| {
        // Only `--squash` lets such a mission get this far, and the rebase must not lose the edit.
        if camp.repo().has_edited_merge(&range.commits(camp.repo())?)? {
            range = camp.squash(range)?;
        }
        match names(&camp.rebase(range, onto)?) {
            files if files.is_empty() => {
                camp.worktree.follow_submodules(&camp.task.checkout, &camp.progress)
            }
            files => ask(camp, &FixableFailure::Conflict { base: base.to_owned(), files }),
        }
    })();
    if asked.is_err() {
        // What this cannot undo is cleared up on leaving.
        let _ = camp.worktree.abort_rebase(&camp.uninterruptible);
    }
    camp.leave_after(asked)
}

/// As [`rebase_or_ask`], for a branch that must not be rewritten. `ask` finds the camp as it was.
pub fn merge_or_ask(
    camp: &mut LockedCamp,
    (base, onto): (&str, CommitId),
    range: CommitRange,
    ask: impl FnOnce(&LockedCamp, &FixableFailure) -> Result<()>,
) -> Result<()> {
    camp.record_rebase(range, onto)?;
    let merged = camp.merge(onto, base).and_then(|()| {
        let tip = camp.tip()?;
        camp.task.internal.landing.note_rewrite(range.tip, tip);
        Ok(())
    });
    match camp.leave_after(merged) {
        Err(error) => ask(camp, &error.downcast()?),
        merged => merged,
    }
}

/// `note` goes into the record in the same write as the request.
pub fn ask(
    camp: &LockedCamp,
    failure: &FixableFailure,
    source: AmendmentSource,
    note: impl FnOnce(&mut Task),
) -> Result<()> {
    let request = Amendment::new(fix_request::text(&camp.task, failure), source);
    steer::prompt_noting(&Records::of(camp.project), &camp.task, request, camp.context, note)
        .map(drop)
}

/// Waits until the soldier's turn is over, which must leave the mission done.
pub fn await_fix(target: &Target, progress: &dyn Progress) -> Result<()> {
    let mut awaited = [(target.records(), target.task.clone())];
    loop {
        progress.step(&format!("Waiting for the soldier of {} to fix it", target.task.name));
        sentinel::wait(&mut awaited, Until::AllSettle, None, progress)?;
        let [(_, task)] = &awaited;
        if task.open_decision().is_none_or(|it| it.kind != DecisionKind::Permission) {
            break;
        }
        let answer = task.next_command().unwrap_or_default();
        let asks = refusal!("{} is {}", task.name, task.state())
            .hint(format!("this waits five minutes for `{answer}`"));
        progress.warn_of(&asks.into());
        if !sentinel::wait(
            &mut awaited,
            Until::AnyChanges,
            Some(LONGEST_WAIT_FOR_ANSWER),
            progress,
        )? {
            break;
        }
    }
    let [(_, task)] = awaited;
    let next = task.next_command().unwrap_or_else(|| task.command("log"));
    ensure!(
        task.status().is_success() || task.status() == Status::Unconfirmed,
        refusal!("its soldier was asked to fix it, and is now {}", task.state())
            .hint(format!("go on with `{next}`"))
    );
    Ok(())
}
