//! The status with which each command ends, and the calls that installed hooks make.

use super::{frozen, stand_ins};
use crate::support::Sandbox;

/// Runs the lines of `list` in order, in one project.
fn play(list: &str) {
    let sandbox = Sandbox::new();
    stand_ins::install_npm(&sandbox);
    for line in frozen(list) {
        let (status, script) = line.split_once(' ').unwrap();
        sandbox.sh(script.trim_start()).exits(status.parse().unwrap());
    }
}

#[test]
fn commands_exit_as_they_did_in_0_1() {
    play("exit-statuses.txt");
}

#[test]
fn the_hooks_that_0_1_installed_still_work() {
    play("hooks.txt");
}
