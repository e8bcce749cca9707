use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::verify::verify;
use crate::task::CheckState;
use crate::ui::{Text, Ui};

/// Run the project's checks on a mission now
///
/// They run in its camp, on its last commit, even if that has passed before. The exit status is 1 if
/// they fail.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx verify fix-login"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let task = call(ui, |context| verify(context, &self.task))?;
        let (mut said, checks) =
            (Text::from("The checks of ") + tasks::name(&task), task.checks.as_ref());
        if let Some(checks) = checks {
            let verb = if checks.state == CheckState::Stale { " are " } else { " " };
            said += Text::from(verb) + checks.describe();
            let lines = checks.output.iter().flat_map(|output| output.lines());
            said = lines.fold(said, |text, line| text + format!("\n  | {line}"));
        }
        let shown = tasks::report(ui, self.json, &task, said);
        if checks.is_some_and(|checks| checks.state == CheckState::Passed) {
            return shown;
        }
        ui.hint(format!("`{}` has all of the output", task.command("log")));
        // A closed pipe must not hide the failure.
        Ok(Exit::Failed)
    }
}
