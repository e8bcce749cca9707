use std::path::PathBuf;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, arguments, call, tasks};
use crate::ops::prompt::{Delivery, Request, prompt};
use crate::task::Timing;
use crate::ui::{Text, Ui};

/// Tell a soldier more, in the same conversation
///
/// A soldier that is at work hears it after its turn, unless `--steer` or `--now` is given.
#[derive(clap::Args)]
#[command(after_help = examples(&[
    r#"vx prompt fix-login "Add a test for the expired session too""#,
    r#"vx prompt fix-login --steer "Leave the cookie's name as it is""#,
    r#"vx prompt fix-login --now "Stop: that is the production database""#,
]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// The follow-up
    #[arg(required_unless_present = "prompt_file")]
    text: Option<String>,

    /// Read the follow-up from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    prompt_file: Option<PathBuf>,

    /// Have it heard in the soldier's next request to its model, once the running tool has ended
    #[arg(long)]
    steer: bool,

    /// End the running tool, and have it heard at once
    #[arg(long, conflicts_with = "steer")]
    now: bool,

    /// Print the task as JSON, with `delivery`
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Result<Request> {
        let timing = match (self.steer, self.now) {
            (_, true) => Timing::Now,
            (true, _) => Timing::Steer,
            _ => Timing::AfterTurn,
        };
        let text =
            arguments::message("the follow-up", self.text.clone(), self.prompt_file.as_deref())?;
        Ok(Request { task: self.task.clone(), text, timing })
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = self.request()?;
        let response = call(ui, |context| prompt(context, &request))?;
        let told = |verb: &str, rest: &str| Text::from(verb) + tasks::name(&response.task) + rest;
        match response.delivery {
            _ if self.json => ui.json(&response),
            Delivery::Delivered => {
                ui.print(Text::from("Delivered: ") + tasks::status_line(&response.task))
            }
            Delivery::Queued if response.task.is_out_of_reach() => {
                ui.print(told("Queued: ", " gets it once its machine is in reach again"))
            }
            Delivery::Queued => ui.print(told("Queued: ", " gets it at its next turn")),
            Delivery::Steered => {
                ui.print(told("Steering: ", " gets it once its running tool has ended"))
            }
            Delivery::Interrupted => {
                ui.print(told("Interrupting: ", " drops what it is doing, and gets it now"))
            }
        }?;
        Ok(Exit::Done)
    }
}
