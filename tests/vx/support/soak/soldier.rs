//! What `shell` soldiers are told, and what their ledgers say that they did.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use jiff::Timestamp;
use strum::VariantArray;

use super::mix::Shape;
use super::world::World;
use crate::support::Sandbox;
use crate::support::tools::in_project;

/// Set for all that a soldier starts.
pub const MARK: &str = "SOAK_SOLDIER";

/// Names the folder of the ledgers.
pub const LEDGERS: &str = "SOAK_LEDGERS";

pub const SCRIPT: &str = "tests/vx/support/soak/soldier.sh";

pub fn install(sandbox: &mut Sandbox, ledgers: &Path) {
    sandbox.install("soldier", &in_project(SCRIPT));
    fs::create_dir_all(ledgers).unwrap();
    sandbox.set_env(LEDGERS, ledgers);
}

/// The script of one turn.
pub fn orders(task: &str, rng: &mut Rng) -> String {
    let mut pick = |steps: &[&'static str]| steps[rng.usize(..steps.len())];
    let steps = [
        pick(&["commit", "commit", "commit", "commit", "many", "untracked", ""]),
        pick(&["commit", "staged", "unstaged", "untracked", "cache", "", "", ""]),
        pick(&["nap", "nap", "ask", "fail", "", "", "", ""]),
    ];
    // A new brief is the prompt and all follow-ups in one script, which `exec` keeps to one turn.
    format!("exec soldier {task} {}", steps.join(" "))
}

/// The script of a child's first turn.
pub fn orders_on(parent: &str, task: &str, rng: &mut Rng) -> String {
    format!("export SOAK_PARENT={parent}; {}", orders(task, rng))
}

/// While it is calm, every turn makes one commit and finishes, whatever its orders.
pub fn set_calm(world: &World, calm: bool) {
    let flag = world.ledgers.join("calm");
    if calm { fs::write(flag, "") } else { fs::remove_file(flag) }.unwrap();
}

/// The notes of the task's last turn. One that ran to its end closes with how it ended.
pub fn last_turn(world: &World, task: &str) -> Vec<String> {
    let ledger = ledger(world, task);
    ledger.rsplit("began\n").next().unwrap_or_default().lines().map(str::to_owned).collect()
}

pub fn last_note_at(world: &World, task: &str) -> Option<Timestamp> {
    fs::metadata(world.ledgers.join(task)).ok()?.modified().ok()?.try_into().ok()
}

/// The shapes that the task's soldier has found itself in, whatever `vx` was asked for.
pub fn shapes(world: &World, task: &str) -> Vec<Shape> {
    let ledger = ledger(world, task);
    let is_noted = |shape: &Shape| ledger.lines().any(|note| note == shape.to_string());
    Shape::VARIANTS.iter().copied().filter(is_noted).collect()
}

fn ledger(world: &World, task: &str) -> String {
    fs::read_to_string(world.ledgers.join(task)).unwrap_or_default()
}
