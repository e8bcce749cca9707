//! Finding which missions would conflict, before any lands.

use anyhow::Result;

use super::guards::Tasks;
use crate::context::Context;
use crate::task::work::radar::compare_missions;
pub use crate::task::work::radar::{Radar, SharedFiles};

pub fn radar(context: &Context) -> Result<Radar> {
    context.progress.step("Comparing the missions");
    let radar = compare_missions(&Tasks::to_read(context)?.project)?;
    context.warn_of_each(&radar.unreadable);
    Ok(radar)
}
