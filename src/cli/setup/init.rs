use anyhow::{Context, Result};

use super::patching::{CANCELLED, ChoiceArgs, PatchArgs, exit_for};
use super::preview;
use crate::cli::arguments::switch;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::doctor;
use crate::ops::setup;
use crate::scaffold::{self, Choices, Purpose};
use crate::ui::{Tone, Ui};

/// Set this project up for a commander, after a preview
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx init",
    "vx init --yes --commander claude,pi --lang es",
    "vx init --sandbox",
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

    /// Have soldiers run in a sandbox, where they ask for no permission [default: a first set-up asks]
    #[arg(long, overrides_with = "no_sandbox")]
    sandbox: bool,

    /// Do not ask about that
    #[arg(long)]
    no_sandbox: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let detect = switch(self.detect, self.no_detect).unwrap_or_else(|| ui.prompt().is_some());
        let sandbox = switch(self.sandbox, self.no_sandbox);
        let sandbox = sandbox.map_or_else(|| offer_sandbox(ui, &self.patching), Ok)?;
        let choices = Choices { detect, sandbox, ..self.choices.into() };
        let mut plan = self.patching.plan(ui, Purpose::Init, &choices)?;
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

fn offer_sandbox(ui: &Ui, patching: &PatchArgs) -> Result<bool> {
    let prompt = ui.prompt().filter(|_| !patching.yes && !patching.dry_run);
    let Some(prompt) = prompt else { return Ok(false) };
    let answers = [
        ("as you, and they stop to ask before a risky command", false),
        ("in a sandbox, where they need not ask: for leaving them alone", true),
    ];
    Ok(call(ui, setup::can_offer_sandbox)?
        && prompt.one_of("How shall soldiers run?", &answers)?.context(CANCELLED)?)
}
