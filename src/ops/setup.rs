//! Setting a project up, upgrading that, and taking it out again. The patch is shown between its
//! [`plan`] and its [`apply`].

use anyhow::{Result, ensure};

use super::guards::refuse_soldier;
use crate::camp::{Pool, Removed};
use crate::context::Context;
use crate::project::{Permissions, Project};
use crate::refusal::refusal;
use crate::sandbox::probe;
use crate::scaffold::{self, Choices, Patch, Purpose};
use crate::store::{Listing, build};
use crate::task::Records;
use crate::task::remote::strays::{Stray, Sweep};
use crate::task::storage::lookup;

pub struct Plan {
    pub project: Project,
    /// Steps may be taken out of it.
    pub patch: Patch,
    purpose: Purpose,
    dry_run: bool,
}

/// Whether this is a project's first set-up, no setting speaks of a sandbox yet, and one would hold.
pub fn can_offer_sandbox(context: &Context) -> Result<bool> {
    let project = context.project()?;
    let checkout = project.checkout();
    Ok(![checkout.config(), checkout.settings()].iter().any(|file| file.exists())
        && project.settings().is_ok_and(|it| it.permissions != Permissions::Sandboxed)
        && probe::require(&context.environment).is_ok())
}

/// Changes nothing. Unless it is a `dry_run`, it refuses now what could not be applied.
pub fn plan(context: &Context, purpose: Purpose, choices: &Choices, dry_run: bool) -> Result<Plan> {
    let project = context.project()?;
    let command = match purpose {
        Purpose::Init => "init",
        Purpose::Upgrade { .. } => "upgrade",
        Purpose::Uninstall => "uninstall",
    };
    if !dry_run {
        refuse_soldier(context, command)?;
        ensure!(
            !project.in_camp(),
            refusal!("this is a camp, and `vx {command}` is for your own checkout")
                .hint(format!("run it in {}", project.root.display()))
        );
    }
    if choices.sandbox {
        probe::require(&context.environment)?;
    }
    if matches!(purpose, Purpose::Uninstall) {
        refuse_unstruck(&project)?;
    }
    Ok(Plan { patch: scaffold::plan(&project.repo, purpose, choices)?, project, purpose, dry_run })
}

/// Of a dry run, this does nothing.
pub fn apply(context: &Context, plan: &Plan) -> Result<()> {
    if plan.dry_run {
        return Ok(());
    }
    if matches!(plan.purpose, Purpose::Init)
        && let Err(error) = build::repair_link(&context.home)
    {
        context.progress.warn_of(&error);
    }
    plan.patch.apply()
}

/// The last step of uninstalling. Gives what went here, and what on other machines.
pub fn remove_idle_camps(context: &Context, plan: &Plan) -> Result<(Vec<Removed>, Vec<Stray>)> {
    let (project, dry_run) = (&plan.project, plan.dry_run);
    let here = Pool::of(project).trim(0, dry_run, context.progress)?;
    Ok((here, Sweep { project, all: true, dry_run }.run(context)?))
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
