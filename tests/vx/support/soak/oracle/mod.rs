//! What must hold once the killing has stopped. git is the judge.

mod shapes;
mod stops;
mod work;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::Value;
use walkdir::WalkDir;

pub use stops::{judge_stop, judge_stops};
pub use work::Landing;

use super::processes::{Kind, Processes};
use super::record::{self, Record};
use super::user::User;
use super::world::World;
use super::{beside, far_side, job};

/// How many of a round's tasks are resumed, and how many restored.
const SAMPLE: usize = 2;

/// Checks what the storm has left, that work can go on from there, and that all can be cleared.
pub fn judge_repository(
    world: &World,
    user: &mut User,
    mut landings: Vec<Landing>,
    rng: &mut Rng,
) -> Result<()> {
    come_to_rest(world)?;
    let doctor = doctor_finds_all_well(world, &["--fix"]);
    // What the doctor has finished may have set a soldier going.
    come_to_rest(world)?;
    shapes::fetch_abandoned_work(world)?;
    come_to_rest(world)?;
    all([doctor, examine(world, user, &landings)]).context("after `vx doctor --fix`")?;

    let in_storm = landings.len();
    let mut tasks = record::unstruck(world);
    rng.shuffle(&mut tasks);
    let stalled = tasks
        .iter()
        .filter(|task| task.is_resumable() && task.can_go_on() && task.parent(world).is_none());
    for task in stalled.take(SAMPLE) {
        landings.push(resume_and_land(world, task)?);
    }
    landings.extend(shapes::land_one_of_each(world, &tasks)?);
    let strikes = || strike_all(world).context("with no kills, beside `git pack-refs`");
    beside(world, [job(|over| user.pack_refs(over))], strikes)?;
    let cleared = [doctor_finds_all_well(world, &[]), examine(world, user, &landings)];
    all(cleared).context("after every task was struck")?;
    world.tally.add("landings checked", landings.len());
    for (at, landing) in landings.iter().enumerate() {
        let when = if at < in_storm { "storm" } else { "calm" };
        for shape in landing.shapes(world) {
            world.tally.add(format!("landed {shape}, in a {when}"), 1);
        }
    }
    Ok(())
}

/// Checks that nothing is left behind.
pub fn judge_end(world: &World) -> Result<()> {
    vx(world, &["camp", "gc", "--all"])?;
    let camps = world.store.join("camps");
    let left: Vec<_> = files_in(&camps).filter(|file| file.parent() != Some(&camps)).collect();
    ensure!(left.is_empty(), "`vx camp gc --all` should remove every camp, and left {left:#?}");
    let branches = world.ask_git(&["branch", "--format=%(refname:short)"])?;
    let is_strange = |name: &&str| *name != "main" && !name.starts_with("mine/");
    let left: Vec<_> = branches.lines().filter(is_strange).collect();
    ensure!(left.is_empty(), "every task is struck, and these branches are left: {left:?}");
    world.tally.add("lines checked", work::written(world).len());
    if let Some(machine) = &world.machine {
        let left: Vec<_> = files_in(machine.home()).collect();
        ensure!(left.is_empty(), "`vx camp gc --all` should clear the machine, and left {left:#?}");
        far_side::hang_up(world)?;
    }
    world.insist(|| {
        let left = world.sandbox.processes();
        ensure!(left.is_empty(), "processes are left: {left:#?}");
        let left = Processes::of(world).all();
        ensure!(left.is_empty(), "processes are left in a sandbox or over there: {left:#?}");
        Ok(())
    })
}

/// Stops the tasks that wait for another, and waits until only the processes that stay are left.
fn come_to_rest(world: &World) -> Result<()> {
    let mut processes = Processes::of(world);
    world.insist(|| {
        for task in record::unstruck(world) {
            if task.status == "pending" {
                vx(world, &["stop", &task.name])?;
            }
            ensure!(!task.is_active(), "{task} should have stopped");
        }
        let mut left = processes.all();
        left.retain(|it| !matches!(it.kind, Kind::Sentinel | Kind::FarSentinel | Kind::SharedSsh));
        ensure!(left.is_empty(), "no task is under way, and processes are left: {left:#?}");
        Ok(())
    })
}

fn examine(world: &World, user: &mut User, landings: &[Landing]) -> Result<()> {
    let git = |args: &[&str]| world.must("oracle", world.sandbox.git(args)).map(drop);
    all([
        no_lock_is_left(world),
        // That graph is a cache, which a `git gc` of the user's that fails half-way leaves out of date.
        git(&["-c", "core.commitGraph=false", "fsck", "--no-dangling", "--no-progress"]),
        git(&["gc", "--quiet"]),
        user.check(),
        work::main_has_each_once(world, landings),
        work::no_line_is_lost(world),
    ])
}

fn doctor_finds_all_well(world: &World, flags: &[&str]) -> Result<()> {
    let outcome = world.run("oracle", world.sandbox.vx(["doctor", "--json"]).args(flags))?;
    let report: Value = serde_json::from_str(&outcome.stdout)
        .with_context(|| format!("`vx doctor` should report: {outcome}"))?;
    let is_broken = |finding: &&Value| finding["level"] == "broken";
    let findings = report["findings"].as_array().context("no findings")?;
    let broken: Vec<_> = findings.iter().filter(is_broken).map(Value::to_string).collect();
    ensure!(broken.is_empty(), "`vx doctor` finds:\n{}", broken.join("\n"));
    Ok(())
}

fn no_lock_is_left(world: &World) -> Result<()> {
    let is_lock = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "lock");
    let locks: Vec<_> = files_in(&world.sandbox.repo.join(".git")).filter(is_lock).collect();
    ensure!(locks.is_empty(), "locks are left: {locks:#?}");
    Ok(())
}

fn resume_and_land(world: &World, task: &Record) -> Result<Landing> {
    shapes::finish(world, task)?;
    let landing = Landing::of(world, task);
    vx(world, &["land", "--commit", &task.name])?;
    Ok(landing)
}

/// Strikes every task. The first few that have a camp come back, and are struck again.
fn strike_all(world: &World) -> Result<()> {
    let mut restored = 0;
    for task in record::unstruck(world) {
        let held = work::in_camp(&task);
        vx(world, &["strike", "--discard", &task.name])?;
        world.tally.add("calm strikes", 1);
        if restored < SAMPLE && !held.is_empty() {
            vx(world, &["restore", &task.name])?;
            let back = record::of(world, &task.id).map(|task| work::in_camp(&task));
            let lost = &held - &back.unwrap_or_default();
            ensure!(lost.is_empty(), "{task} was restored without {lost:?}");
            vx(world, &["strike", "--discard", &task.name])?;
            restored += 1;
        }
    }
    world.tally.add("calm restores", restored);
    Ok(())
}

fn vx(world: &World, args: &[&str]) -> Result<String> {
    world.must("oracle", world.sandbox.vx(args))
}

/// Fails with every fault among `checks`, since one often explains another.
fn all(checks: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let faults = checks.into_iter().filter_map(Result::err);
    let faults: Vec<_> = faults.map(|fault| format!("{fault:#}")).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\nand: "));
    Ok(())
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
