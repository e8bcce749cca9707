//! What vx keeps in its home, and what killed commands have left.

use anyhow::Result;

use super::{Finding, Level};
use crate::context::Context;
use crate::landing::together::journal;
use crate::project::Project;
use crate::sentinel::{self, State};
use crate::task::audit;

pub fn sentinel(_: &Context, project: &Project) -> Result<Vec<Finding>> {
    let process = match sentinel::status(&project.home) {
        State { running: true, .. } => Level::Ok.says("it is running"),
        State { watching: 0, .. } => Level::Ok.says("it is not running, and has nothing to watch"),
        State { .. } => Level::Warning
            .says("it is not running, so a supervisor's crash would go unnoticed")
            .hint("`vx doctor --fix` starts it"),
    };
    let awaiter = if sentinel::has_awaiter(&project.home, &project.key, None) {
        Level::Ok.says("a commander waits for this project's wakes")
    } else {
        Level::Note.says("no commander waits for this project's wakes just now")
    };
    Ok(vec![process, awaiter])
}

pub fn audit(_: &Context, project: &Project) -> Result<Vec<Finding>> {
    let findings = audit::findings(project)?;
    let half_done = journal::any_is_cut_off(project)
        .then(|| Level::Warning.says(journal::HALF_DONE).hint(journal::HOW_TO_FINISH));
    if findings.is_empty() && half_done.is_none() {
        return Ok(vec![Level::Ok.says("tasks, camps and branches agree")]);
    }
    let finding = |audit::Finding { broken, what, hint }| {
        if broken { Level::Broken } else { Level::Warning }.says(what).hint(hint)
    };
    Ok(findings.into_iter().map(finding).chain(half_done).collect())
}
