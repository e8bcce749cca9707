//! Moving children onto their parents, after a turn that no command waits for.

use anyhow::Result;

use super::guards::keep_sentinel;
use crate::context::Context;
use crate::landing::restack;
pub use crate::landing::restack::Restacked;
use crate::project::Project;
use crate::store::{Lock, ProjectKey};

/// What comes of it is in each child's log, and a conflict brings a turn or a wake. The lock comes as stdin.
pub fn restack(context: &Context, project: &ProjectKey) -> Result<()> {
    let _lock = Lock::inherit()?;
    restack::run(&Project::open(&context.home, project)?.into(), context);
    keep_sentinel(context);
    Ok(())
}
