//! The status with which each command ends, and the calls that installed hooks make.

use super::{frozen_by, stand_ins};
use crate::support::Sandbox;

/// Runs the lines of `list` in order, in one project.
fn play(version: &str, list: &str) {
    let sandbox = Sandbox::new();
    stand_ins::install_npm(&sandbox);
    for line in frozen_by(version, list) {
        let (status, script) = line.split_once(' ').unwrap();
        sandbox.sh(script.trim_start()).exits(status.parse().unwrap());
    }
}

#[test]
fn commands_exit_as_they_did_in_0_1() {
    play("0.1.0", "exit-statuses.txt");
}

#[test]
fn commands_exit_as_they_did_in_0_2() {
    play("0.2.0", "exit-statuses.txt");
}

#[test]
fn the_hooks_that_0_1_installed_still_work() {
    play("0.1.0", "hooks.txt");
}
