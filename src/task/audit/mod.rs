//! Damaged state, and tasks, camps and branches that have lost each other.
//!
//! No repair deletes work. Whatever has no task is given one, so that the usual commands can show it,
//! land it or strike it.

mod faults;
mod repairs;

use anyhow::Result;

use crate::context::Context;
use crate::project::Project;

#[derive(Debug)]
pub struct Finding {
    /// Whether something does not work until it is repaired. If not, it is only worth knowing.
    pub broken: bool,
    pub what: String,
    pub hint: String,
}

/// What is amiss in the project's state. It takes no lock and changes no record.
pub fn findings(project: &Project) -> Result<Vec<Finding>> {
    Ok(faults::find(project)?.iter().map(|fault| fault.describe(project)).collect())
}

/// Repairs what it can, and says what it did. A fault that it fails to repair is a warning.
pub fn repair(project: &Project, context: &Context) -> Result<Vec<String>> {
    let (mut done, mut tried) = (Vec::new(), Vec::new());
    // One repair can settle other faults or bring new ones to light, so each is followed by a look.
    loop {
        let faults = faults::find(project)?.into_iter();
        let mut named = faults.map(|fault| (fault.describe(project).what, fault));
        let Some((what, fault)) = named.find(|(what, _)| !tried.contains(what)) else {
            return Ok(done);
        };
        match repairs::apply(project, fault, context) {
            Ok(summary) => done.extend(summary),
            Err(error) => {
                context.progress.warn(&format!("{what}, and that cannot be repaired: {error:#}"))
            }
        }
        tried.push(what);
    }
}
