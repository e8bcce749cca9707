use anyhow::Result;

use super::profile::ProfileFlags;
use crate::cli::arguments::one_of;
use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::project::Backend;
use crate::project::models::{Choice, Models};
use crate::store::Checkout;
use crate::task::Target;
use crate::task::redispatch::redispatch;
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

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let (target, _lock) = tasks::lock(ui, "redispatch", &self.task)?;
        let task = redispatch(&target, self.choice(&target)?, self.backend, &ui.spinner())?;
        let summary = Text::from("Started ")
            + tasks::name(&task)
            + format!(" over from {}: {}", task.camp_base, task.describe_agent());
        let exit = tasks::report(ui, self.json, &task, summary)?;
        ui.hint(format!("`{}` brings the last attempt back", task.command("restore")));
        Ok(exit)
    }

    /// What the flags choose. Without a profile or another harness, the rest stays as it was.
    fn choice(&self, Target { project, task }: &Target) -> Result<Choice> {
        let (profile, overrides) = (self.profile.profile.as_deref(), self.profile.overrides());
        if profile.is_some()
            || overrides.harness.is_some_and(|harness| harness != task.attempt.harness)
        {
            return Models::load(&project.home, &Checkout::at(&task.checkout))?
                .choose(profile, overrides);
        }
        Ok(Choice {
            harness: task.attempt.harness,
            model: overrides.model.or(task.attempt.model.clone()),
            effort: overrides.effort.or(task.attempt.effort.clone()),
        })
    }
}
