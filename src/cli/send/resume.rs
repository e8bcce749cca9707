use anyhow::Result;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::project::Project;
use crate::task::lifecycle::steer;
use crate::task::storage::lookup;
use crate::task::{Records, Task, refuse_soldier};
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
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let resume = |query: &str| {
            let (target, _lock) = tasks::lock(ui, "resume", query)?;
            steer::resume(&target.records(), &target.task)
        };
        let (mut resumed, mut all_went) = (Vec::new(), true);
        if let Some(query) = &self.task {
            resumed.push(resume(query)?);
        } else {
            for task in stopped(ui)? {
                match resume(&task.id.to_string()) {
                    Ok(task) => resumed.push(task),
                    Err(error) => {
                        ui.error(&error.context(format!("cannot resume {}", task.name)));
                        all_went = false;
                    }
                }
            }
        }

        if self.json {
            ui.json(&json!({ "tasks": resumed }))?;
        } else if resumed.is_empty() && all_went {
            ui.print("No task is interrupted or failed.")?;
        } else {
            resumed.iter().try_for_each(|task| {
                ui.print(Text::from("Resumed: ") + tasks::status_line(task))
            })?;
        }
        Ok(Exit::done_if(all_went))
    }
}

fn stopped(ui: &Ui) -> Result<Vec<Task>> {
    let here = Project::current()?;
    refuse_soldier(&here.home, "resume")?;
    let listing = lookup::list_tasks(&Records::of(&here), false)?;
    ui.warn_of_each(&listing.damaged);
    Ok(listing
        .found
        .into_iter()
        .map(|(_, task)| task)
        .filter(|task| task.status().is_resumable())
        .collect())
}
