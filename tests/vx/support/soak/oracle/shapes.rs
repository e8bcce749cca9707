//! Sandboxed, stacked and remote tasks can be brought in, from wherever the storm has left them.

use anyhow::{Context, Result};
use strum::VariantArray;

use super::{Landing, vx};
use crate::support::soak::mix::Shape;
use crate::support::soak::record::{self, Record};
use crate::support::soak::soldier;
use crate::support::soak::world::World;

/// A relay that has failed twice leaves the work over there, until `vx resume` asks again.
pub fn fetch_abandoned_work(world: &World) -> Result<()> {
    for task in record::unstruck(world).iter().filter(|task| task.has_work_away()) {
        finish(world, task).with_context(|| format!("the work of {task} should come home"))?;
        world.tally.add("abandoned turns fetched", 1);
    }
    Ok(())
}

/// Lands one of `tasks` of each shape, with all that it lies on.
pub fn land_one_of_each(world: &World, tasks: &[Record]) -> Result<Vec<Landing>> {
    let mut landings = Vec::new();
    for &shape in Shape::VARIANTS {
        let fresh = tasks.iter().filter_map(|task| record::of(world, &task.id));
        let mut stacks = fresh.filter(|task| task.has(shape)).map(|task| task.stack(world));
        let can_land = |stack: &Vec<_>| !stack.is_empty() && stack.iter().all(Record::can_go_on);
        if let Some(stack) = stacks.find(can_land) {
            landings.extend(land(world, &stack).with_context(|| format!("a {shape} task"))?);
        }
    }
    Ok(landings)
}

fn land(world: &World, stack: &[Record]) -> Result<Vec<Landing>> {
    for task in stack.iter().filter(|task| task.status != "done") {
        finish(world, task)?;
    }
    let landings = stack.iter().map(|task| Landing::of(world, task)).collect();
    let names = stack.iter().map(|task| &*task.name);
    vx(world, &["land", "--commit"].into_iter().chain(names).collect::<Vec<_>>())?;
    Ok(landings)
}

/// Gives the task a turn that makes one commit.
pub fn finish(world: &World, task: &Record) -> Result<()> {
    let orders = format!("exec soldier {}", task.name);
    let command = match &*task.status {
        "failed" | "interrupted" => vec!["resume", &task.name],
        "blocked" => vec!["decide", &task.name, "yes"],
        _ => vec!["prompt", &task.name, &orders],
    };
    soldier::set_calm(world, true);
    vx(world, &command)?;
    vx(world, &["wait", &task.name])?;
    soldier::set_calm(world, false);
    Ok(())
}
