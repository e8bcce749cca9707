use anyhow::Result;

use super::patching::{ChoiceArgs, PatchArgs, exit_for, print_json};
use super::preview;
use crate::cli::Exit;
use crate::cli::help::examples;
use crate::scaffold::{Patch, Purpose};
use crate::ui::Ui;

/// Bring the project's set-up up to this vx
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx upgrade",
    "vx upgrade --force",
    "vx upgrade --commander claude,opencode",
    "vx upgrade --check",
]))]
pub struct Args {
    /// Also replace what you edited, after a backup
    #[arg(long)]
    force: bool,

    /// Write nothing, and fail if anything in the working tree would change
    #[arg(long, conflicts_with_all = ["yes", "dry_run"])]
    check: bool,

    #[command(flatten)]
    patching: PatchArgs,

    #[command(flatten)]
    choices: ChoiceArgs,
}

impl Args {
    pub(super) fn run(mut self, ui: &Ui) -> Result<Exit> {
        self.patching.dry_run |= self.check;
        let purpose = Purpose::Upgrade { force: self.force };
        let mut plan = self.patching.plan(ui, purpose, &self.choices.into())?;
        if self.check {
            return check(ui, &plan.patch, self.patching.json);
        }
        self.patching.approve(ui, &mut plan.patch)?;
        let taken = self.patching.carry_out(ui, &plan)?;
        preview::say_what_to_commit(ui, &plan, &taken, "Upgrade vexillum");
        Ok(exit_for(&plan.patch))
    }
}

fn check(ui: &Ui, patch: &Patch, json: bool) -> Result<Exit> {
    let mut steps = patch.all_steps()?;
    steps.retain(|step| step.touches_working_tree(&patch.root));
    if json {
        print_json(ui, patch, &steps, false)?;
    } else if !steps.is_empty() {
        ui.say("`vx upgrade` would:");
        ui.print(preview::list(&steps, false))?;
    }
    preview::notices(ui, patch);
    if !steps.is_empty() {
        return Ok(Exit::Failed);
    }
    ui.say("Nothing to change.");
    Ok(exit_for(patch))
}
