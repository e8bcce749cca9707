//! No line that a soldier wrote is lost, and what has landed is on `main`, once.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::files_in;
use crate::support::soak::mix::Shape;
use crate::support::soak::record::{self, Record};
use crate::support::soak::soldier;
use crate::support::soak::world::World;

type Lines = BTreeSet<String>;

/// What a mission had committed when it was about to land.
pub struct Landing {
    mission: String,
    files: String,
}

impl Landing {
    pub fn of(world: &World, task: &Record) -> Self {
        world.asked_to_land.lock().unwrap().insert(task.name.clone());
        let folder = format!("work/{}", task.name);
        let files = world.ask_git(&["ls-tree", "-r", "--name-only", &task.camp_branch, &folder]);
        // A task that never started has no branch.
        Self { mission: task.name.clone(), files: files.unwrap_or_default() }
    }

    /// The shapes of the mission, if it had any work to land.
    pub fn shapes(&self, world: &World) -> Vec<Shape> {
        if self.files.is_empty() { Vec::new() } else { soldier::shapes(world, &self.mission) }
    }
}

pub fn main_has_each_once(world: &World, landings: &[Landing]) -> Result<()> {
    let files = world.ask_git(&["ls-tree", "-r", "--name-only", "main"])?;
    let files: HashSet<_> = files.lines().collect();
    for Landing { mission, files: own } in landings {
        let missing: Vec<_> = own.lines().filter(|file| !files.contains(file)).collect();
        ensure!(missing.is_empty(), "{mission} was reported as landed, and main lacks {missing:?}");
    }

    // A child must not bring its parent's work with it.
    let asked = world.asked_to_land.lock().unwrap().clone();
    let missions = files.iter().filter_map(|file| file.strip_prefix("work/")?.split('/').next());
    let unasked: BTreeSet<_> = missions.filter(|&it| !asked.contains(it)).collect();
    ensure!(unasked.is_empty(), "main has work of {unasked:?}, which nobody has landed");

    // Each commit of a soldier or of the user has a subject of its own, which a squash keeps.
    let messages = world.ask_git(&["log", "--format=%B", "main"])?;
    let is_subject = |line: &&str| line.starts_with("Add line-") || line.starts_with("mine/");
    let mut seen = HashSet::new();
    let twice: Vec<_> =
        messages.lines().filter(is_subject).filter(|it| !seen.insert(*it)).collect();
    ensure!(twice.is_empty(), "main has these commits twice: {twice:?}");

    let deleted =
        world.ask_git(&["log", "--diff-filter=D", "--no-renames", "--summary", "main"])?;
    ensure!(deleted.is_empty(), "nobody deletes a file, yet main has:\n{deleted}");
    Ok(())
}

pub fn no_line_is_lost(world: &World) -> Result<()> {
    let written = written(world);
    let mut kept = in_git(world)?;
    kept.extend(record::unstruck(world).iter().flat_map(in_camp));
    kept.extend(in_folder(&world.store.join("salvage")));
    let lost = &written - &kept;
    ensure!(lost.is_empty(), "neither main, a camp, a branch, a snapshot nor salvage has {lost:?}");
    Ok(())
}

pub fn written(world: &World) -> Lines {
    in_folder(&world.ledgers)
}

pub fn in_camp(task: &Record) -> Lines {
    // A task that the doctor has recovered holds the work of another name.
    let own = if task.is_recovered() { "" } else { &task.name };
    task.camp_path.iter().flat_map(|camp| in_folder(&camp.join("work").join(own))).collect()
}

fn in_folder(folder: &Path) -> Lines {
    let read = |file| lines_of(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default()));
    files_in(folder).flat_map(read).collect()
}

fn in_git(world: &World) -> Result<Lines> {
    let blobs = world.ask_git(&[
        "rev-list",
        "--objects",
        "--no-object-names",
        "--filter=object:type=blob",
        "--filter-provided-objects",
        "--glob=refs/heads/vexillum",
        "--glob=refs/vexillum",
        "main",
    ])?;
    let contents = world.sandbox.git(["cat-file", "--batch", "--buffer"]).stdin(blobs);
    Ok(lines_of(&world.ask(contents)?))
}

fn lines_of(text: &str) -> Lines {
    text.lines().filter(|line| line.starts_with("line-")).map(str::to_owned).collect()
}
