//! The project's `checks`, run in a camp on one commit.

use anyhow::{Result, bail};

use super::FixableFailure;
use super::locked_camp::LockedCamp;
use crate::excerpt::{self, Tail};
use crate::exec::{Invocation, Job};
use crate::git::CommitId;
use crate::progress::Progress;

const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

/// Runs the checks on `commit`, which is checked out, until one fails with a [`FixableFailure`].
pub fn run(camp: &LockedCamp, checks: &[String], commit: CommitId) -> Result<()> {
    for (at, script) in checks.iter().enumerate() {
        let status = camp.refuse_inexact()?;
        if at == 0 {
            for warning in camp.redirect.isolation_warnings(&status, checks) {
                camp.log().warn(&warning);
                camp.progress.warn(&warning);
            }
        }
        let step = format!("Checking {} ({}/{}): {script}", camp.task.name, at + 1, checks.len());
        camp.progress.step(&step);
        camp.log().note(&format!("check on {}: {script}", commit.short()));
        let environment = camp.environment(&camp.context.environment)?;
        let job = Job::new(Invocation::shell(script, &camp.lease.path, &environment));
        let finished = job.logged_to(camp.log()).run(camp.progress)?;
        camp.log().note(&format!("the check {}", finished.ending()));
        // After each, so that the next one too sees just what is to land.
        camp.put_back(commit, &format!("the check `{script}`"))?;
        if !finished.is_success() {
            // It may be the camp that is at fault, and not the mission.
            if let Some(lack) = camp.redirect.missing_from_camp_now() {
                camp.progress.warn(&lack);
            }
            let output = last_lines(&finished.output);
            bail!(FixableFailure::Check {
                command: script.clone(),
                ending: finished.ending(),
                output
            });
        }
    }
    Ok(())
}

fn last_lines(output: &Tail) -> String {
    let text = excerpt::end(&console::strip_ansi_codes(&output.text()), SHOWN_BYTES);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
