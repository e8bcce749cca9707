//! The missions that must be in before another can land: its parent, and its companion.

use anyhow::{Result, bail, ensure};

use super::Options;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::TaskId;
use crate::task::work::merged;
use crate::task::work::stack::Below;
use crate::task::{Status, Target, Task, companion};

pub fn of(task: &Task) -> impl Iterator<Item = TaskId> {
    let parent = task.parent().map(|parent| parent.id);
    parent.into_iter().chain(task.internal.companion.as_ref().map(|companion| companion.id))
}

/// Moves each of `targets` that another needs in front of that one, and keeps the order otherwise.
pub fn put_first(mut targets: Vec<Target>) -> Vec<Target> {
    fn place(target: Target, rest: &mut Vec<Target>, ordered: &mut Vec<Target>) {
        for id in of(&target.task) {
            if let Some(at) = rest.iter().position(|other| other.task.id == id) {
                place(rest.remove(at), rest, ordered);
            }
        }
        ordered.push(target);
    }
    let mut ordered = Vec::new();
    while !targets.is_empty() {
        place(targets.remove(0), &mut targets, &mut ordered);
    }
    ordered
}

/// Refuses a mission that needs one which is neither in nor `ahead` of it in this landing.
pub fn require(project: &Project, task: &Task, options: &Options, ahead: &[TaskId]) -> Result<()> {
    require_parent(project, task, options, ahead)?;
    if options.no_checks { Ok(()) } else { require_companion(project, task, ahead) }
}

fn require_parent(
    project: &Project,
    task: &Task,
    options: &Options,
    ahead: &[TaskId],
) -> Result<()> {
    let base = options.base_of(task);
    match Below::of(project, task)? {
        Below::Parent(parent) if ahead.contains(&parent.id) || *base == parent.camp_branch => {}
        Below::Parent(parent) => {
            let hint = match parent.status() {
                Status::Done if parent.open_pull_request().is_none() => {
                    format!("`{} {}` lands both", parent.command("land"), task.word())
                }
                status => {
                    let next = parent.next_command().unwrap_or_else(|| parent.command("wait"));
                    format!("{} is {status}: `{next}`", parent.name)
                }
            };
            bail!(refusal!("it lies on top of {}, which has not landed", parent.name).hint(hint));
        }
        Below::Merged(parent) => {
            let (name, there) = (&parent.name, &parent.camp_base);
            ensure!(
                merged::is_pulled(project, &parent)?,
                refusal!("its parent {name} was merged upstream, and {there} is behind")
                    .hint(format!("pull {there}"))
            );
            ensure!(
                options.onto.is_some() || there == base,
                refusal!("its parent {name} has landed on {there}, and not on {base}")
                    .hint(format!("say where it goes: `{} --onto BRANCH`", task.command("land")))
            );
        }
        Below::Base => {}
    }
    Ok(())
}

/// Its checks see the companion's camp, so they say nothing of a base that lacks that work.
fn require_companion(project: &Project, task: &Task, ahead: &[TaskId]) -> Result<()> {
    let Some((records, other)) = companion::of(&project.home, task)? else { return Ok(()) };
    let is_in = || merged::is_in(&Project::open(&project.home, &records.key)?, &other);
    ensure!(
        ahead.contains(&other.id) || other.status() == Status::Struck || is_in()?,
        refusal!("it is checked with the camp of {}, which has not landed", other.name)
            .hint(format!("`vx land {} {} --together` lands both", other.word(), task.word()))
    );
    Ok(())
}
