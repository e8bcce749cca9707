use std::path::PathBuf;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, arguments, call, tasks};
use crate::ops::prompt::{Delivery, Request, prompt};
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
        let response = call(ui, |context| prompt(context, &Request { task: self.task, text }))?;
        let task = &response.task;
        match response.delivery {
            _ if self.json => ui.json(&response),
            Delivery::Delivered => ui.print(Text::from("Delivered: ") + tasks::status_line(task)),
            Delivery::Queued => {
                ui.print(Text::from("Queued: ") + tasks::name(task) + " gets it at its next turn")
            }
        }?;
        Ok(Exit::Done)
    }
}
