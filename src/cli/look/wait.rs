use std::time::Duration;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::wait::{Request, wait};
use crate::ui::Ui;

/// Block until tasks have settled
///
/// Exits with 0 if all of them are done or further, 1 if not, and 124 on a time-out. It takes no wake.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx wait fix-login && vx land fix-login", "vx wait --any --timeout 10m"]))]
pub struct Args {
    /// The tasks to wait for [default: all that are not struck]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,

    /// Return as soon as one has settled; with no TASK, one that is under way or whose wake waits
    #[arg(long)]
    any: bool,

    /// Give up after this long, such as 90s or 5m
    #[arg(long, value_name = "DURATION", value_parser = crate::words::parse_duration)]
    timeout: Option<Duration>,

    /// Print the tasks as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Request {
        Request { tasks: self.tasks.clone(), any: self.any, timeout: self.timeout }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let response = call(ui, |context| wait(context, &self.request()))?;
        if self.json {
            ui.json(&response)?;
        } else if response.tasks.is_empty() {
            ui.print("There is no task to wait for.")?;
        } else {
            for task in &response.tasks {
                let pull_request = task.pull_request_in_brief().map(|brief| format!("; {brief}"));
                ui.print(tasks::status_line(task) + pull_request.unwrap_or_default())?;
            }
        }
        Ok(if response.timed_out { Exit::TimedOut } else { Exit::done_if(response.succeeded) })
    }
}
