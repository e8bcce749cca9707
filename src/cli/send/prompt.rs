use std::path::PathBuf;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, arguments, tasks};
use crate::task::AmendmentSource;
use crate::task::lifecycle::steer::{self, Delivery};
use crate::ui::{Text, Ui};

/// Tell a soldier more, in the same conversation
#[derive(clap::Args)]
#[command(after_help = examples(&[r#"vx prompt fix-login "Add a test for the expired session too""#]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// The follow-up
    #[arg(required_unless_present = "prompt_file")]
    text: Option<String>,

    /// Read the follow-up from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    prompt_file: Option<PathBuf>,

    /// Print the task as JSON, with `delivery`
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let text = arguments::message("the follow-up", self.text, self.prompt_file.as_deref())?;
        let (target, _lock) = tasks::lock(ui, "prompt", &self.task)?;
        let (task, delivery) =
            steer::prompt(&target.records(), &target.task, &text, AmendmentSource::Prompt)?;
        if self.json {
            let mut fields = serde_json::to_value(&task)?;
            fields["delivery"] = serde_json::to_value(delivery)?;
            ui.json(&fields)?;
        } else {
            ui.print(match delivery {
                Delivery::Delivered => Text::from("Delivered: ") + tasks::status_line(&task),
                Delivery::Queued => {
                    Text::from("Queued: ") + tasks::name(&task) + " gets it at its next turn"
                }
            })?;
        }
        Ok(Exit::Done)
    }
}
