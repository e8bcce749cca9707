//! What several of these commands say of a mission.

use anyhow::{Error, Result};

use crate::cli::tasks;
use crate::ops::outcome::{FixableFailure, Refused};
use crate::ops::restack::Restacked;
use crate::task::Task;
use crate::ui::{Tone, Ui};

pub fn fixing(ui: &Ui, task: &Task, failure: &FixableFailure) {
    ui.say(tasks::name(task) + format!(" goes back to its soldier: {failure}"));
}

/// Says why the command `verb` did not go through, and what to do. `fix` is its flag, and with
/// `flags` it would do the same after a fix.
pub fn refuse(
    ui: &Ui,
    task: &Task,
    (refused, error): (&Refused, Error),
    (verb, flags): (&str, &[String]),
    fix: bool,
) {
    ui.error(&error.context(format!("cannot {verb} {}", task.name)));
    if let Some(failure) = &refused.failure {
        if let FixableFailure::Check { .. } = failure {
            ui.hint(format!("`{}` has all of its output", task.command("log")));
        }
        ui.hint(match (refused.soldier_can_fix, fix) {
            (true, false) => {
                format!("`{} {}` has its soldier fix that", task.command(verb), flags.join(" "))
            }
            (false, true) => "`--fix` cannot ask a script that does not read $VX_FIX".to_owned(),
            _ => format!("fix that in its camp, which `{}` names", task.command("path")),
        });
    }
}

/// Tells what has become of each child in a stack.
pub fn restacked(ui: &Ui, children: &[Restacked]) -> Result<()> {
    for child in children {
        ui.print(
            if child.conflicts.is_empty() { Tone::Plain } else { Tone::Attention }
                .paint(child.to_string()),
        )?;
        child.next.iter().for_each(|next| ui.hint(format!("`{next}` is next for {}", child.name)));
    }
    Ok(())
}
