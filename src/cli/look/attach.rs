use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::attach::{Attachment, attach};
use crate::refusal::refusal;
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
        let Attachment::Conversation(task, harness) =
            call(ui, |context| attach(context, &self.task))?
        else {
            return Ok(Exit::Done);
        };
        ensure!(
            io::stdin().is_terminal(),
            refusal!("opening the conversation of {} needs a terminal", task.name)
                .hint(format!("without one, use `{} TEXT`", task.command("prompt")))
        );
        ui.say(format!(
            "Opening the conversation of {}. Its status does not follow what you do there.",
            task.name
        ));
        Err(harness.replace_process())
    }
}
