//! `--fix`: handing a fixable failure to the mission's soldier.

use anyhow::{Result, ensure};

use super::FixableFailure;
use super::locked_camp::{LockedCamp, Uncommitted};
use crate::os::shell;
use crate::progress::Progress;
use crate::project::HarnessName;
use crate::refusal::refusal;
use crate::sentinel::{self, Until};
use crate::task::lifecycle::steer;
use crate::task::{AmendmentSource, Records, Status, Target, Task};
use crate::words::names;

/// Tells a `shell` soldier's script that it is run to fix something, and what kind of thing.
const KIND: &str = "VX_FIX";

/// Whether the soldier can be asked. A script can only if it was written for that.
pub fn is_possible(task: &Task) -> bool {
    task.attempt.harness != HarnessName::Shell || task.prompt.contains(KIND)
}

/// Sets the soldier going on `failure`, unless that has gone away.
pub fn request_fix(
    camp: &mut LockedCamp,
    failure: &FixableFailure,
    source: AmendmentSource,
) -> Result<()> {
    camp.require_clean(Uncommitted::Refuse)?;
    let FixableFailure::Conflict { base, .. } = failure else { return ask(camp, failure, source) };
    // The rebase is begun here, since only `vx` knows which commits to take, and how.
    let (onto, mut range) = camp.base_and_range(base)?;
    camp.record_rebase(range, onto)?;
    let asked = (|| {
        // Only `--squash` lets such a mission get this far, and the rebase must not lose the edit.
        if camp.repo().has_edited_merge(&range.commits(camp.repo())?)? {
            range = camp.squash(range)?;
        }
        match names(&camp.rebase(range, onto)?) {
            files if files.is_empty() => Ok(()),
            files => ask(camp, &FixableFailure::Conflict { base: base.clone(), files }, source),
        }
    })();
    if asked.is_err() {
        // What this cannot undo is cleared up on leaving.
        let _ = camp.worktree.abort_rebase(&camp.uninterruptible);
    }
    camp.leave_after(asked)
}

fn ask(camp: &LockedCamp, failure: &FixableFailure, source: AmendmentSource) -> Result<()> {
    let is_script = camp.task.attempt.harness == HarnessName::Shell;
    let text = if is_script { script(&camp.task, failure) } else { request(failure) };
    steer::prompt(&Records::of(camp.project), &camp.task, &text, source, camp.context).map(drop)
}

/// Waits until the soldier's turn is over, which must leave the mission done.
pub fn await_fix(target: &Target, progress: &dyn Progress) -> Result<()> {
    progress.step(&format!("Waiting for the soldier of {} to fix it", target.task.name));
    let mut awaited = [(target.records(), target.task.clone())];
    sentinel::wait(&mut awaited, Until::AllSettle, None, progress)?;
    let [(_, task)] = awaited;
    let next = task.next_command().unwrap_or_else(|| task.command("log"));
    ensure!(
        task.status().is_success() || task.status() == Status::Unconfirmed,
        refusal!("its soldier was asked to fix it, and is now {}", task.state())
            .hint(format!("go on with `{next}`"))
    );
    Ok(())
}

fn request(failure: &FixableFailure) -> String {
    match failure {
        FixableFailure::Conflict { base, files } => format!(
            "Your commits conflict with what has reached {base} since you began. A rebase onto it \
             has been started in your camp, and has stopped at conflicts in:\n\n- {}\n\n\
             Resolve them so that both sides keep their intent. Then run `git add` on the files, \
             `git commit -C REBASE_HEAD` and `git rebase --continue`, and do the same at any \
             further conflict until the rebase is finished. Do not abort it.",
            files.join("\n- ")
        ),
        FixableFailure::Check { .. } => format!(
            "Your branch cannot go in, because {failure}\n\n\
             It may have been rebased, so the cause may lie in how your work meets that of others. \
             Fix the cause, and commit. Do not weaken the check."
        ),
        FixableFailure::Review { .. } => format!(
            "Your branch cannot be shipped, because {failure}\n\n\
             Fix those that are blocking, and commit. If you hold one to be wrong, say why in a \
             comment in the code, since the next reviewer reads only that."
        ),
    }
}

/// The task's own script once more, told what to fix.
fn script(task: &Task, failure: &FixableFailure) -> String {
    let (kind, details) = match failure {
        FixableFailure::Conflict { files, .. } => ("conflict", files.join("\n")),
        FixableFailure::Check { output, .. } => ("check", output.clone()),
        FixableFailure::Review { findings } => ("review", serde_json::json!(findings).to_string()),
    };
    let details = shell::quote(details.replace('\0', ""));
    format!("export {KIND}={kind} {KIND}_DETAILS={details}\n{}", task.prompt)
}
