//! Making idle camps ahead of need.

use anyhow::Result;
use serde::Serialize;

use super::guards::project_to_change;
use crate::camp::Pool;
use crate::context::Context;
use crate::git::BranchName;
use crate::project::Project;
use crate::store::ProjectKey;
use crate::task::turn::environment;

#[derive(Serialize)]
pub struct Warmed {
    pub made: usize,
    pub idle: usize,
    /// How many the pool shrinks back to.
    #[serde(skip)]
    pub keep_camps: usize,
}

/// Makes camps until `count` are idle, or as many as the pool keeps.
pub fn warm(context: &Context, count: Option<u16>) -> Result<Warmed> {
    let project = project_to_change(context, "camp warm")?;
    let (pool, settings) = (Pool::of(&project), project.settings()?);
    let keep_camps = settings.keep_camps;
    let made = pool.warm(count.map_or(keep_camps, usize::from), &settings, context)?;
    // A request that came meanwhile found the lock taken.
    pool.start_refreshing(&environment::for_turn(&context.environment))?;
    let idle = pool.slots()?.iter().filter(|slot| slot.is_spare()).count();
    Ok(Warmed { made, idle, keep_camps })
}

/// Has the idle camps follow `base`, in the background.
pub(super) fn keep_camps_ready(context: &Context, project: &Project, base: &BranchName) {
    let caller = environment::for_turn(&context.environment);
    if let Err(error) = Pool::of(project).request_refresh(base, &caller) {
        context.progress.warn_of(&error.context("cannot keep the idle camps ready"));
    }
}

/// The work of that background process.
pub fn serve_refreshes(context: &Context, project: &ProjectKey) -> Result<()> {
    Pool::of(&Project::open(&context.home, project)?).serve_refreshes(context)
}
