//! Repairing what `vx` keeps in its home, and what killed commands have left.

use anyhow::Result;

use super::guards::project_to_change;
use crate::context::Context;
use crate::sentinel::{self, State};
use crate::store::build;
use crate::task::audit;

/// Repairs what can be repaired without deleting work, and says what it did.
pub fn repair(context: &Context) -> Result<Vec<String>> {
    let (home, project) = (&context.home, project_to_change(context, "doctor --fix")?);
    let mut done = audit::repair(&project, context)?;

    let target = || home.binary_link().read_link().ok();
    let before = target();
    build::repair_link(home)?;
    if target() != before {
        done.push(format!("linked {} to this vx", home.binary_link().display()));
    }

    if let State { running: false, watching: 1.., .. } = sentinel::status(home) {
        sentinel::ensure(home)?;
        done.push("started the sentinel".into());
    }
    Ok(done)
}
