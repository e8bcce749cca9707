use anyhow::Result;

use super::profile::ProfileFlags;
use crate::cli::arguments::one_of;
use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::redispatch::{Request, redispatch};
use crate::project::Backend;
use crate::ui::{Text, Ui};

/// Start a task over from its base
///
/// The new soldier gets the prompt and all that was added to it. The attempt so far is snapshotted.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx redispatch fix-login", "vx redispatch fix-login --profile mission-big"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    #[command(flatten)]
    profile: ProfileFlags,

    /// Where the soldier runs [default: where it ran]
    #[arg(long, value_parser = one_of::<Backend>())]
    backend: Option<Backend>,

    /// Give it a camp with nothing left of earlier tasks, and run all of the set-up
    #[arg(long)]
    fresh: bool,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = Request {
            task: self.task,
            overrides: self.profile.overrides(),
            profile: self.profile.profile,
            backend: self.backend,
            fresh: self.fresh,
        };
        let task = call(ui, |context| redispatch(context, &request))?;
        let summary = Text::from("Started ")
            + tasks::name(&task)
            + format!(" over from {}: {}", task.start_in_words(), task.describe_agent());
        let exit = tasks::report(ui, self.json, &task, summary)?;
        ui.hint(format!("`{}` brings the last attempt back", task.command("restore")));
        Ok(exit)
    }
}
