//! `--fix`: handing a setback to the mission's soldier.

use anyhow::{Result, ensure};

use super::Setback;
use super::hold::{Hold, Uncommitted};
use crate::os::shell;
use crate::progress::Progress;
use crate::project::HarnessName;
use crate::refusal::refusal;
use crate::sentinel::{self, Until};
use crate::task::{AmendmentSource, Records, Status, Target, Task, steer};
use crate::words::names;

/// Tells a `shell` soldier's script that it is run to mend something, and what kind of thing.
const KIND: &str = "VX_FIX";

/// Whether the soldier can be asked. A script can only if it was written for that.
pub fn is_possible(task: &Task) -> bool {
    task.harness != HarnessName::Shell || task.prompt.contains(KIND)
}

/// Sets the soldier going on `setback`, unless that has gone away.
pub fn hand_over(hold: &mut Hold, setback: &Setback, source: AmendmentSource) -> Result<()> {
    hold.settle_files(Uncommitted::Refuse)?;
    let Setback::Conflict { base, .. } = setback else { return ask(hold, setback, source) };
    // The rebase is begun here, since only `vx` knows which commits to take, and how.
    let (onto, mut span) = hold.bearings(base)?;
    hold.aim(span, onto)?;
    let asked = (|| {
        // Only `--squash` lets such a mission get this far, and the rebase must not lose the edit.
        if hold.repo().has_edited_merge(&span.commits(hold.repo())?)? {
            span = hold.squash(span)?;
        }
        match names(&hold.rebase(span, onto)?) {
            files if files.is_empty() => Ok(()),
            files => ask(hold, &Setback::Conflict { base: base.clone(), files }, source),
        }
    })();
    if asked.is_err() {
        // What this cannot undo is cleared up on leaving.
        let _ = hold.worktree.abort_rebase(&hold.shelter);
    }
    hold.leave_after(asked)
}

fn ask(hold: &Hold, setback: &Setback, source: AmendmentSource) -> Result<()> {
    let is_script = hold.task.harness == HarnessName::Shell;
    let text = if is_script { script(&hold.task, setback) } else { request(setback) };
    steer::prompt(&Records::of(hold.project), &hold.task, &text, source).map(drop)
}

/// Waits until the soldier's turn is over, which must leave the mission done.
pub fn await_mend(target: &Target, progress: &dyn Progress) -> Result<()> {
    progress.step(&format!("Waiting for the soldier of {} to mend it", target.task.name));
    let mut awaited = [(target.records(), target.task.clone())];
    sentinel::wait(&mut awaited, Until::AllSettle, None)?;
    let [(_, task)] = awaited;
    let reason = task.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let next = task.next_command().unwrap_or_else(|| task.command("log"));
    ensure!(
        task.status().is_success() || task.status() == Status::Unconfirmed,
        refusal!("its soldier was asked to mend it, and is now {}{reason}", task.status())
            .mend(format!("go on with `{next}`"))
    );
    Ok(())
}

fn request(setback: &Setback) -> String {
    match setback {
        Setback::Conflict { base, files } => format!(
            "Your commits conflict with what has reached {base} since you began. A rebase onto it \
             has been started in your camp, and has stopped at conflicts in:\n\n- {}\n\n\
             Resolve them so that both sides keep their intent. Then run `git add` on the files, \
             `git commit -C REBASE_HEAD` and `git rebase --continue`, and do the same at any \
             further conflict until the rebase is finished. Do not abort it.",
            files.join("\n- ")
        ),
        Setback::Check { .. } => format!(
            "Your branch cannot go in, because {setback}\n\n\
             It may have been rebased, so the cause may lie in how your work meets that of others. \
             Mend the cause, and commit. Do not weaken the check."
        ),
        Setback::Review { .. } => format!(
            "Your branch cannot be shipped, because {setback}\n\n\
             Mend those that are blocking, and commit. If you hold one to be wrong, say why in a \
             comment in the code, since the next reviewer reads only that."
        ),
    }
}

/// The task's own script once more, told what to mend.
fn script(task: &Task, setback: &Setback) -> String {
    let (kind, details) = match setback {
        Setback::Conflict { files, .. } => ("conflict", files.join("\n")),
        Setback::Check { output, .. } => ("check", output.clone()),
        Setback::Review { findings } => ("review", serde_json::json!(findings).to_string()),
    };
    let details = shell::quote(details.replace('\0', ""));
    format!("export {KIND}={kind} {KIND}_DETAILS={details}\n{}", task.prompt)
}
