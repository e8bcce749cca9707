use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result, ensure};

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::attach::{Attachment, attach};
use crate::task::{Target, refuse_soldier};
use crate::ui::Ui;

/// Go to a soldier's pane, or open its conversation
#[derive(clap::Args)]
#[command(after_help = examples(&["vx attach fix-login"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let here = Project::current()?;
        refuse_soldier(&here.home, "attach")?;
        let target = Target::find(&here, &self.task)?;
        let Attachment::Conversation(mut command) = attach(&target)? else {
            return Ok(Exit::Done);
        };
        ensure!(
            io::stdin().is_terminal(),
            refusal!("opening the conversation of {} needs a terminal", target.task.name)
                .hint(format!("without one, use `{} TEXT`", target.task.command("prompt")))
        );
        ui.say(format!(
            "Opening the conversation of {}. Its status does not follow what you do there.",
            target.task.name
        ));
        Err(command.exec()).with_context(|| format!("cannot run {}", target.task.attempt.harness))
    }
}
