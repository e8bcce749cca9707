//! Setting rival tries side by side.

use anyhow::Result;
use serde::Serialize;

use super::guards::Tasks;
use crate::context::Context;
use crate::task::tries::Group;
use crate::task::work::tally::Tally;
use crate::task::{Targets, TaskName, Viewer};

#[derive(Serialize)]
pub struct Comparison {
    pub group: TaskName,
    /// Struck ones too.
    pub tasks: Vec<Tally>,
    #[serde(skip)]
    pub is_undecided: bool,
}

/// `group` is its name, or one of its tries.
pub fn compare(context: &Context, group: &str) -> Result<Comparison> {
    let tasks = Tasks::to_read(context)?;
    let mut group = Group::find(&tasks.records(), group)?;
    group.refresh()?;
    let (mut finder, mut viewer) = (Targets::seen_from(&tasks.project), Viewer::default());
    let tally = |task| {
        let target = finder.of(&group.records, task)?;
        Ok(Tally::of(&target.project, viewer.show(&group.records, target.task)))
    };
    let tasks = group.tries.iter().cloned().map(tally).collect::<Result<_>>()?;
    Ok(Comparison { is_undecided: group.is_undecided(), group: group.name, tasks })
}
