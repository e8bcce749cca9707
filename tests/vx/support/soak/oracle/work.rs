//! No line that a soldier wrote is lost, and what has landed is on `main`, once.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::files_in;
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
        let folder = format!("work/{}", task.name);
        let files = world.ask_git(&["ls-tree", "-r", "--name-only", &task.camp_branch, &folder]);
        // A task that never started has no branch.
        Self { mission: task.name.clone(), files: files.unwrap_or_default() }
    }
}

pub fn main_has_each_once(world: &World, landings: &[Landing]) -> Result<()> {
    let files = world.ask_git(&["ls-tree", "-r", "--name-only", "main"])?;
    let files: HashSet<_> = files.lines().collect();
    for Landing { mission, files: own } in landings {
        let missing: Vec<_> = own.lines().filter(|file| !files.contains(file)).collect();
        ensure!(missing.is_empty(), "{mission} was reported as landed, and main lacks {missing:?}");
    }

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
    in_folder(&soldier::ledgers(&world.sandbox))
}

pub fn in_camp(task: &Record) -> Lines {
    // A task that the doctor has recovered holds the work of another name.
    let own = if task.name.starts_with("recovered-") { "" } else { &task.name };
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
