use anyhow::Result;

use super::patching::{ChoiceArgs, PatchArgs, exit_for};
use super::preview;
use crate::cli::arguments::switch;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::doctor;
use crate::scaffold::{self, Choices, Purpose};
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

    /// Propose `setup` and `checks` from the project's files, if it has no settings.json [default: on a terminal]
    #[arg(long, overrides_with = "no_detect")]
    detect: bool,

    /// Propose none
    #[arg(long)]
    no_detect: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let detect = switch(self.detect, self.no_detect).unwrap_or_else(|| ui.prompt().is_some());
        let mut plan =
            self.patching.plan(ui, Purpose::Init, &Choices { detect, ..self.choices.into() })?;
        self.patching.approve(ui, &mut plan.patch)?;
        let taken = self.patching.carry_out(ui, &plan)?;

        preview::say_what_to_commit(ui, &plan, &taken, "Set up vexillum");
        let commanders = scaffold::commanders(&plan.project.checkout());
        if let Some(commander) = commanders.first().filter(|_| !taken.is_empty()) {
            ui.say("\nThen start your commander, and ask it to send a scout or a mission:");
            ui.say(Tone::Note.paint(format!("  {commander}")));
        }
        if let Some(finding) = call(ui, |context| Ok(doctor::not_on_path(context)))? {
            ui.warn(finding.message);
        }
        Ok(exit_for(&plan.patch))
    }
}
