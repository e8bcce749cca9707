use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::exec::{Request, Response, exec};
use crate::ui::Ui;

/// Run a command, or a shell, in a task's camp
///
/// It has the variables that the soldier has, such as `VX_PORT` and the `env` setting, and its exit
/// status is the command's. It is ended along with the task's other processes, as by `vx strike`.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx exec fix-login -- npm run dev", "vx exec fix-login"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// The program and its arguments [default: `SHELL`]
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = Request { task: self.task, command: self.command };
        let Response { invocation, place } = call(ui, |context| exec(context, &request))?;
        if request.command.is_empty() && io::stdin().is_terminal() {
            ui.say(format!("A shell in {place}. `exit` leaves it."));
        }
        Err(invocation.replace_process())
    }
}
