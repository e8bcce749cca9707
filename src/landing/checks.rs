//! The project's `checks`, run in a camp on one commit.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, bail};

use super::Setback;
use super::hold::{Hold, Ran};
use crate::camp;
use crate::excerpt::{self, Tail};
use crate::git::CommitId;
use crate::os::child::End;
use crate::progress::Progress;

const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

/// Runs the checks on `commit`, which is checked out, until one fails with a [`Setback`].
pub fn run(hold: &Hold, checks: &[String], commit: CommitId) -> Result<()> {
    for (at, script) in checks.iter().enumerate() {
        let survey = hold.refuse_inexact()?;
        if at == 0 {
            for doubt in hold.redirect.doubts(&survey, checks) {
                hold.log().warn(&doubt);
                hold.progress.warn(&doubt);
            }
        }
        let step = format!("Checking {} ({}/{}): {script}", hold.task.name, at + 1, checks.len());
        hold.progress.step(&step);
        hold.log().note(&format!("check on {}: {script}", commit.short()));
        // One stream, so that the output stays in its order.
        let joined = format!("exec 2>&1; {script}");
        let mut command = camp::setup::command(&hold.camp.path, hold.camp.port, &joined);
        let Ran { end, stdout, .. } = hold.run(command.stdin(Stdio::null()), Duration::MAX)?;
        hold.log().note(&format!("the check {end}"));
        // After each, so that the next one too sees just what is to land.
        hold.put_back(commit, &format!("the check `{script}`"))?;
        if end != End::Exited(0) {
            // It may be the camp that is at fault, and not the mission.
            if let Some(lack) = hold.redirect.lacking_now() {
                hold.progress.warn(&lack);
            }
            let output = last_lines(&stdout);
            bail!(Setback::Check { command: script.clone(), ending: end.to_string(), output });
        }
    }
    Ok(())
}

fn last_lines(output: &Tail) -> String {
    let text = excerpt::end(&console::strip_ansi_codes(&output.text()), SHOWN_BYTES);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
