//! The project's `setup` commands, which ready a camp for its soldier.

use std::path::Path;
use std::process::Command;

use crate::git::REPOSITORY_VARIABLES;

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
