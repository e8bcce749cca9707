use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::stop::stop;
use crate::ui::{Text, Ui};

/// End a soldier and every process that it started; its camp stays
#[derive(clap::Args)]
#[command(after_help = examples(&["vx stop fix-login"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let task = call(ui, |context| stop(context, &self.task))?;
        let exit =
            tasks::report(ui, self.json, &task, Text::from("Stopped ") + tasks::name(&task))?;
        ui.hint(format!("its work is kept, and `{}` goes on with it", task.command("resume")));
        Ok(exit)
    }
}
