//! The project's `setup` commands, which ready a camp for its soldier.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::Camp;
use crate::git::REPOSITORY_VARIABLES;
use crate::progress::Progress;
use crate::refusal::refusal;

/// How much of a failed command's output is shown, in bytes.
const TAIL: u64 = 2000;

/// Holds the first of a camp's ten ports.
pub const PORT_VARIABLE: &str = "VX_PORT";

/// `script`, as the shell runs it in the camp.
pub fn command(camp: &Path, port: u16, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(camp).env(PORT_VARIABLE, port.to_string());
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// Runs `scripts` in a camp that has no task, and so no log. A failure shows its output's end.
pub(super) fn run(camp: &Camp, scripts: &[String], progress: &dyn Progress) -> Result<()> {
    for script in scripts {
        progress.step(&format!("Running {script}"));
        let mut output = tempfile::tempfile()?;
        let mut command = command(&camp.path, camp.port, script);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let status = command.status().context("cannot run sh")?;
        if !status.success() {
            let mut tail = Vec::new();
            output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(TAIL)))?;
            output.take(TAIL).read_to_end(&mut tail)?;
            let said = format!("`{script}` failed ({status})\n{}", String::from_utf8_lossy(&tail));
            bail!(refusal!("{}", said.trim_end()).mend("correct `setup` in settings.json"));
        }
    }
    Ok(())
}
