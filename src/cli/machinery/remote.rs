use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Exit;
use crate::context::Context;
use crate::ops::exec::exec_remotely;
use crate::os::environment::Environment;
use crate::store::{GuestDir, ProjectKey, TaskId};
use crate::ui::Ui;
use crate::{far_side, machine};

/// Internal: the two ends of a connection to another machine
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Internal: print the line by which two builds know that they can talk
    Greet,
    /// Internal: serve another machine on stdin and stdout
    Serve { folder: PathBuf },
    /// Internal: run the command that is readied at this socket
    Readied { socket: PathBuf },
    /// Internal: run a command in a task's camp on its machine
    Exec {
        project: ProjectKey,
        task: TaskId,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self.command {
            Command::Greet => ui.data(format!("{}\n", machine::greeting()).as_bytes())?,
            Command::Serve { folder } => {
                far_side::serve(GuestDir::at(folder), Environment::of_process())?
            }
            Command::Readied { socket } => {
                return Err(far_side::run_readied(&socket, &Environment::of_process()));
            }
            Command::Exec { project, task, command } => {
                let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
                // A spinner would draw over the command's output.
                let progress = ui.progress_log();
                exec_remotely(
                    &Context::of_process(&progress)?,
                    (&project, task),
                    &command,
                    has_terminal,
                )?
                .end_this_process()
            }
        }
        Ok(Exit::Done)
    }
}
