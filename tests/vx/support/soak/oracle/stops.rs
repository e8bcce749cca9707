//! Every task stops, in a true status, and its commander is woken.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::all;
use crate::support::soak::commander::{Commander, Post, Task};
use crate::support::soak::mix::Shape;
use crate::support::soak::record::{self, Record};
use crate::support::soak::soldier;
use crate::support::soak::world::World;

/// Runs no `vx`: the wakes must come with nobody else looking.
pub fn judge_stops(world: &World, commanders: &[Commander], was_pruned: bool) -> Result<()> {
    let tasks = || commanders.iter().flat_map(|it| it.tasks.iter().map(|task| (it.post, task)));
    let stop_of = |(post, task): (&Post, &Task)| {
        let record = record::of(world, &task.id).with_context(|| format!("{} is gone", task.id))?;
        let is_landed = |id: &String| record::of(world, id).is_some_and(|it| it.status == "landed");
        let awaits_parent = || record.parent(world).is_some_and(|it| it.status != "done");
        let may_wait =
            record.status == "pending" && (!record.after.iter().all(is_landed) || awaits_parent());
        ensure!(may_wait || !record.is_active(), "{record} should have stopped");
        ensure!(!task.lacks_wake(&record, post), "{} should be woken for {record}", post.name);
        Ok(record)
    };
    let stops: Vec<_> = world.insist(|| tasks().map(stop_of).collect())?;
    world.tally.add("tasks", stops.len());
    for shape in stops.iter().flat_map(|task| soldier::shapes(world, &task.name)) {
        world.tally.add(format!("ran {shape}"), 1);
    }
    all(tasks().zip(stops).map(|((_, task), record)| judge_stop(world, task, &record, was_pruned)))
}

/// Judges the stop that the commander was woken for, if there is one.
pub fn judge_stop(world: &World, task: &Task, record: &Record, was_pruned: bool) -> Result<()> {
    if task.owed_wake(record).is_none() {
        return Ok(());
    }
    world.tally.add("wakes checked", 1);
    if task.was_cut_short {
        return Ok(());
    }
    // A sandbox may be killed before the script in it has begun.
    let has_begun = soldier::last_note_at(world, &record.name) > record.last_shelved_at();
    let turn = if has_begun { soldier::last_turn(world, &record.name) } else { Vec::new() };
    is_true(world, record, &turn, was_pruned)
}

/// Holds the status against the soldier's own ledger.
fn is_true(world: &World, task: &Record, turn: &[String], was_pruned: bool) -> Result<()> {
    let ended = |how| turn.last().is_some_and(|note| note == how);
    let has_work = || {
        // After a `redispatch` that was killed, it is in the snapshot until the task has a camp again.
        let snapshots = format!("refs/vexillum/struck/{}", task.id);
        let newest =
            ["for-each-ref", "--count=1", "--sort=-v:refname", "--format=%(refname)", &snapshots];
        let put_away = task.camp_path.is_none().then(|| world.ask_git(&newest).ok()).flatten();
        let holder = put_away.as_deref().map_or(&*task.camp_branch, str::trim);
        let folder = format!("{holder}:work/{}", task.name);
        world.ask_git(&["cat-file", "-e", &folder]).is_ok()
    };
    let has_committed = turn.iter().any(|note| note == "committed");
    // The script's process is `vx confine`, which may fail before it has started the script.
    let has_no_sandbox = task.has(Shape::Sandboxed) && task.reason_has("status 1: error: ");
    let is_true = match &*task.status {
        "done" => ended("finished") && (was_pruned || has_work()),
        "unconfirmed" => ended("finished") && (was_pruned || !has_committed),
        "blocked" => ended("asked"),
        // `vx` fails a task of its own accord too, as when its git is killed.
        "failed" => !task.reason_has("script exited") || ended("failed") || has_no_sandbox,
        "interrupted" => task.reason_has("killed"),
        _ => false,
    };
    ensure!(is_true, "{task} has an untrue status: its last turn was {turn:?}");
    // The record or the log owns up to work that has yet to come home, and no line of that may be lost either.
    let log = fs::read_to_string(world.store.join(format!("runs/{}/log", task.id)));
    let is_inside = log.is_ok_and(|log| log.contains("cannot bring its commits out"));
    let is_away = task.has_work_away() || is_inside;
    let is_home = has_committed && !is_away;
    ensure!(was_pruned || !is_home || has_work(), "the branch of {task} lacks its commit");
    Ok(())
}
