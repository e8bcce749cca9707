use anyhow::Result;

use super::patching::{ChoiceArgs, PatchArgs, exit_for};
use super::preview;
use crate::cli::Exit;
use crate::cli::help::examples;
use crate::doctor;
use crate::scaffold::{self, Purpose};
use crate::store::build;
use crate::ui::{Tone, Ui};

/// Set this project up for a commander, after a preview
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx init",
    "vx init --yes --commander claude,pi --lang es",
    "vx init --dry-run | less",
]))]
pub struct Args {
    #[command(flatten)]
    patching: PatchArgs,

    #[command(flatten)]
    choices: ChoiceArgs,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let project = self.patching.project("init")?;
        let mut patch = scaffold::plan(&project.repo, Purpose::Init, &self.choices.into())?;
        self.patching.approve(ui, &mut patch)?;
        if !self.patching.dry_run
            && let Err(error) = build::repair_link(&project.home)
        {
            ui.warn_of(&error);
        }
        let taken = self.patching.carry_out(ui, &patch)?;

        preview::say_what_to_commit(ui, &project, &patch, &taken, "Set up vexillum");
        let commanders = scaffold::commanders(&project.checkout());
        if let Some(commander) = commanders.first().filter(|_| !taken.is_empty()) {
            ui.say("\nThen start your commander, and ask it to send a scout or a mission:");
            ui.say(Tone::Note.paint(format!("  {commander}")));
        }
        if let Some(finding) = doctor::not_on_path() {
            ui.warn(finding.message);
        }
        Ok(exit_for(&patch))
    }
}
