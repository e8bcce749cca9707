//! The switch that lets the commander land a done mission without asking.

use anyhow::Result;

use super::guards::project_to_change;
use crate::context::Context;
use crate::project::yolo;

pub fn is_on(context: &Context) -> Result<bool> {
    yolo::is_on(&context.project()?.checkout())
}

pub fn set(context: &Context, enabled: bool) -> Result<()> {
    yolo::set(&project_to_change(context, "yolo")?.checkout(), enabled)
}
