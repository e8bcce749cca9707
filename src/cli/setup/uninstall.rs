use anyhow::{Result, ensure};

use super::patching::{PatchArgs, exit_for};
use super::preview;
use crate::camp::Pool;
use crate::cli::Exit;
use crate::cli::help::examples;
use crate::project::Project;
use crate::refusal::refusal;
use crate::scaffold::{self, Choices, Purpose};
use crate::store::Listing;
use crate::task::Records;
use crate::task::storage::lookup;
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
        let project = self.patching.project("uninstall")?;
        refuse_unstruck(&project)?;
        let mut patch = scaffold::plan(&project.repo, Purpose::Uninstall, &Choices::default())?;
        let has_question = !patch.all_steps()?.is_empty();
        self.patching.approve(ui, &mut patch)?;
        let taken = self.patching.carry_out(ui, &patch)?;
        let is_declined = has_question && taken.is_empty() && !self.patching.dry_run;
        if !is_declined {
            remove_idle_camps(ui, &project, self.patching.dry_run)?;
        }
        preview::say_what_to_commit(ui, &project, &patch, &taken, "Remove vexillum");
        Ok(exit_for(&patch))
    }
}

fn remove_idle_camps(ui: &Ui, project: &Project, dry_run: bool) -> Result<()> {
    let pool = Pool::of(project);
    let (verb, removed) = if dry_run {
        ("Outside this patch, vx would remove", pool.trim(0, true, &ui.spinner())?)
    } else {
        ("Removed", pool.remove_idle(&ui.spinner())?)
    };
    for camp in removed {
        ui.say(format!("{verb} the idle camp {}.", camp.path.display()));
    }
    Ok(())
}

/// Without the hook, nobody would hear of these tasks again.
fn refuse_unstruck(project: &Project) -> Result<()> {
    let Listing { found, damaged } = lookup::list_tasks(&Records::of(project), false)?;
    damaged.into_iter().try_for_each(Err)?;
    let names: Vec<_> = found.iter().map(|(_, task)| task.name.to_string()).collect();
    ensure!(
        names.is_empty(),
        refusal!("these tasks are not struck yet: {}", names.join(", "))
            .hint("land or ship what you want to keep, and `vx strike` each of them")
    );
    Ok(())
}
