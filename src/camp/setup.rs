//! The project's `setup` commands, which ready a camp for its soldier.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, bail};

use super::{Camp, Pool};
use crate::excerpt;
use crate::git::unbound_command;
use crate::os::{processes, streams, variable};
use crate::progress::Progress;

use crate::refusal::refusal;

/// How much of a failed command's output is shown, in bytes.
const SHOWN: usize = 2000;

/// `script`, as the shell runs it in the camp.
pub fn command(camp: &Path, port: u16, script: &str) -> Command {
    let mut command = unbound_command("sh");
    command.args(["-c", script]).current_dir(camp).env(variable::PORT, port.to_string());
    command
}

/// Runs `scripts` in a camp that has no task, and so no log. A failure shows its output's end.
pub(super) fn run(
    pool: Pool,
    camp: &Camp,
    scripts: &[String],
    progress: &dyn Progress,
) -> Result<()> {
    let (project, redirect) = (pool.project, pool.redirect(camp.slot)?);
    let mark = camp.path.display().to_string();
    let ran = scripts.iter().try_for_each(|script| {
        progress.step(&format!("Running {script}"));
        let (status, said) = streams::capture(
            redirect
                .variables(env::vars_os())
                .apply(&mut command(&camp.path, camp.port, script))
                .env(variable::HOME, project.home.path())
                .env(variable::PROJECT, project.checkout().path())
                .env(variable::WARMING, &mark)
                .stdin(Stdio::null()),
        )?;
        if !status.success() {
            let said = format!("`{script}` failed ({status})\n{}", excerpt::end(&said, SHOWN));
            bail!(refusal!("{}", said.trim_end()).hint("correct `setup` in settings.json"));
        }
        Ok(())
    });
    // A server that they left running would hold the ports of the camp's first task.
    processes::end_marked(variable::WARMING, &mark).and(ran)
}
