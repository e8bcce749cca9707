//! Making idle camps ahead of need.

use anyhow::Result;
use serde::Serialize;

use super::guards::project_to_change;
use crate::camp::Pool;
use crate::context::Context;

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
    let made = pool.warm(count.map_or(keep_camps, usize::from), &settings.setup, context)?;
    let idle = pool.slots()?.iter().filter(|slot| slot.is_idle()).count();
    Ok(Warmed { made, idle, keep_camps })
}
