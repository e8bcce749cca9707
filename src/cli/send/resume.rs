use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::resume::{Request, resume};
use crate::ui::{Text, Ui};

/// Go on with an interrupted or failed task
///
/// The soldier keeps its camp and its conversation.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx resume fix-login", "vx resume --all"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    #[arg(required_unless_present = "all")]
    task: Option<String>,

    /// Resume every task that is interrupted or failed
    #[arg(long, conflicts_with = "task")]
    all: bool,

    /// Print the resumed tasks as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Request {
        Request { task: self.task.clone() }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let response = call(ui, |context| resume(context, &self.request()))?;
        response.errors.iter().for_each(|error| ui.error(error));
        if self.json {
            ui.json(&response)?;
        } else if response.tasks.is_empty() && response.errors.is_empty() {
            ui.print("No task is interrupted or failed.")?;
        } else {
            response.tasks.iter().try_for_each(|task| {
                ui.print(Text::from("Resumed: ") + tasks::status_line(task))
            })?;
        }
        Ok(Exit::done_if(response.errors.is_empty()))
    }
}
