use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, arguments, tasks};
use crate::progress::Progress;
use crate::project::Project;
use crate::sentinel::{self, Until};
use crate::task::storage::{lookup, wake};
use crate::task::{Records, Task};
use crate::ui::Ui;
use crate::words::counted;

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
    #[arg(long, value_name = "DURATION", value_parser = arguments::duration)]
    timeout: Option<Duration>,

    /// Print the tasks as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let (mut awaited, all_readable) = self.awaited(ui)?;
        let spinner = ui.spinner();
        spinner.step(&format!("Waiting for {}", counted(awaited.len(), "task")));
        let until = if self.any { Until::AnySettles } else { Until::AllSettle };
        let in_time = sentinel::wait(&mut awaited, until, self.timeout)?;
        drop(spinner);

        let shown = awaited
            .iter()
            .map(|(_, task)| task)
            .filter(|task| !in_time || !task.status().is_active());
        let shown: Vec<_> = shown.collect();
        if self.json {
            ui.json(&json!({ "timed_out": !in_time, "tasks": shown }))?;
        } else if shown.is_empty() {
            ui.print("There is no task to wait for.")?;
        } else {
            shown.iter().try_for_each(|task| ui.print(tasks::status_line(task)))?;
        }
        let succeeded = all_readable
            && shown.iter().all(|task| task.state_before_strike().status().is_success());
        Ok(if in_time { Exit::done_if(succeeded) } else { Exit::TimedOut })
    }

    /// The tasks, and whether no other was damaged.
    fn awaited(&self, ui: &Ui) -> Result<(Vec<(Records, Task)>, bool)> {
        let here = Records::of(&Project::current()?);
        if !self.tasks.is_empty() {
            return Ok((
                self.tasks.iter().map(|query| lookup::find(&here, query)).collect::<Result<_>>()?,
                true,
            ));
        }
        let mut listing = lookup::list_tasks(&here, false)?;
        ui.warn_of_each(&listing.damaged);
        let is_news = |(records, task): &(Records, Task)| {
            task.status().is_active() || wake::is_waiting(records, task)
        };
        if self.any && listing.found.iter().any(is_news) {
            listing.found.retain(is_news);
        }
        Ok((listing.found, listing.damaged.is_empty()))
    }
}
