use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::stop::{Response, Stopped, stop};
use crate::ui::{Text, Ui};

/// End a soldier and every process that it started; its camp stays
///
/// Of a task that is done, it ends the check, hook or landing that is under way, or takes it out of
/// the queue of a `vx land`. The base then stays where it is.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx stop fix-login"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    pub(in crate::cli) task: String,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let Response { task, stopped, was_followed } =
            call(ui, |context| stop(context, &self.task))?;
        let name = tasks::name(&task);
        let what = match &stopped {
            Stopped::Soldier => Text::from("Stopped ") + name,
            Stopped::Command(step) => {
                let step = step.as_ref().map(|step| format!(" ({step})")).unwrap_or_default();
                Text::from("Stopped the command that was at work on ") + name + step
            }
            Stopped::Queued => Text::from("Took ") + name + " out of the queue of a `vx land`",
            Stopped::Following => Text::from("Stopped following the pull request of ") + name,
            Stopped::Remains => {
                Text::from("Ended what a killed command had left in the camp of ") + name
            }
        };
        let exit = tasks::report(ui, self.json, &task, what)?;
        match stopped {
            Stopped::Soldier => ui.hint(format!(
                "its work is kept, and `{}` goes on with it",
                task.command("resume")
            )),
            _ => ui.say(tasks::status_line(&task)),
        }
        if was_followed && task.open_pull_request().is_some() {
            ui.hint(format!("`{} --follow` follows its pull request again", task.command("ship")));
        }
        Ok(exit)
    }
}
