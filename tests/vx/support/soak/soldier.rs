//! What `shell` soldiers are told, and what their ledgers say that they did.

use std::fs;
use std::path::PathBuf;

use fastrand::Rng;

use crate::support::Sandbox;
use crate::support::tools::in_project;

/// Set for all that a soldier starts.
pub const MARK: &str = "SOAK_SOLDIER";

pub fn install(sandbox: &mut Sandbox) {
    sandbox.install("soldier", &in_project("tests/vx/support/soak/soldier.sh"));
    fs::create_dir(ledgers(sandbox)).unwrap();
    sandbox.set_env("SOAK_LEDGERS", ledgers(sandbox));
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

/// While it is calm, every turn makes one commit and finishes, whatever its orders.
pub fn set_calm(sandbox: &Sandbox, calm: bool) {
    let flag = ledgers(sandbox).with_extension("calm");
    if calm { fs::write(flag, "") } else { fs::remove_file(flag) }.unwrap();
}

/// The notes of the task's last turn. One that ran to its end closes with how it ended.
pub fn last_turn(sandbox: &Sandbox, task: &str) -> Vec<String> {
    let ledger = fs::read_to_string(ledgers(sandbox).join(task)).unwrap_or_default();
    ledger.rsplit("began\n").next().unwrap_or_default().lines().map(str::to_owned).collect()
}

pub fn ledgers(sandbox: &Sandbox) -> PathBuf {
    sandbox.root().join("ledgers")
}
