use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::progress::Progress;
use crate::task::lifecycle::stop;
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
        let (target, _lock) = tasks::lock(ui, "stop", &self.task)?;
        let spinner = ui.spinner();
        spinner.step(&format!("Stopping {}", target.task.name));
        let task = stop::stop(&target.records(), target.task.id)?;
        drop(spinner);
        let exit =
            tasks::report(ui, self.json, &task, Text::from("Stopped ") + tasks::name(&task))?;
        ui.hint(format!("its work is kept, and `{}` goes on with it", task.command("resume")));
        Ok(exit)
    }
}
