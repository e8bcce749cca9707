use anyhow::{Result, ensure};

use super::patching::{PatchArgs, exit_for};
use super::preview;
use crate::cli::Exit;
use crate::cli::help::examples;
use crate::project::Project;
use crate::refusal::refusal;
use crate::scaffold::{self, Choices, Purpose};
use crate::store::Listing;
use crate::task::Records;
use crate::ui::Ui;

/// Take vexillum out of this project again, and keep what you edited
#[derive(clap::Args)]
#[command(after_help = examples(&["vx uninstall", "vx uninstall --dry-run"]))]
pub struct Args {
    #[command(flatten)]
    patching: PatchArgs,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let project = self.patching.project("uninstall")?;
        refuse_unstruck(&project)?;
        let mut patch = scaffold::plan(&project.repo, Purpose::Uninstall, &Choices::default())?;
        self.patching.approve(ui, &mut patch)?;
        let taken = self.patching.carry_out(ui, &patch)?;
        preview::say_what_to_commit(ui, &project, &patch, &taken, "Remove vexillum");
        Ok(exit_for(&patch))
    }
}

/// Without the hook, nobody would hear of these tasks again.
fn refuse_unstruck(project: &Project) -> Result<()> {
    let Listing { found, damaged } = Records::of(project).unstruck()?;
    damaged.into_iter().try_for_each(Err)?;
    let names: Vec<_> = found.iter().map(|task| task.name.to_string()).collect();
    ensure!(
        names.is_empty(),
        refusal!("these tasks are not struck yet: {}", names.join(", "))
            .mend("land or ship what you want to keep, and `vx strike` each of them")
    );
    Ok(())
}
