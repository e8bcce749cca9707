use anyhow::Result;

use super::patching::{PatchArgs, exit_for};
use super::preview;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::setup;
use crate::scaffold::{Choices, Purpose};
use crate::ui::Ui;

/// Take vexillum out of this project again
///
/// It removes the idle camps too, and keeps what you edited.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx uninstall", "vx uninstall --dry-run"]))]
pub struct Args {
    #[command(flatten)]
    patching: PatchArgs,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let mut plan = self.patching.plan(ui, Purpose::Uninstall, &Choices::default())?;
        let (has_question, dry_run) = (!plan.patch.all_steps()?.is_empty(), self.patching.dry_run);
        self.patching.approve(ui, &mut plan.patch)?;
        let taken = self.patching.carry_out(ui, &plan)?;
        let is_declined = has_question && taken.is_empty() && !dry_run;
        if !is_declined {
            let verb = if dry_run { "Outside this patch, vx would remove" } else { "Removed" };
            let (camps, strays) = call(ui, |context| setup::remove_idle_camps(context, &plan))?;
            for camp in camps {
                ui.say(format!("{verb} the idle camp {}.", camp.path.display()));
            }
            for stray in strays {
                ui.say(format!("{verb} {stray}."));
            }
        }
        preview::say_what_to_commit(ui, &plan, &taken, "Remove vexillum");
        Ok(exit_for(&plan.patch))
    }
}
