//! The JSON that commands print, and the JSON that they store.

use std::sync::LazyLock;

use serde_json::Value;

use super::scenario::{self, Observed};
use super::shape::Shape;
use super::{assert_unbroken, frozen, frozen_by, keep_observed};
use crate::support::Sandbox;

static OBSERVED: LazyLock<Observed> = LazyLock::new(scenario::play);

#[test]
fn every_field_that_0_1_printed_is_still_printed_with_its_type() {
    let (list, today) = ("json.txt", Shape::of(&OBSERVED.printed));

    assert_unbroken(list, &Shape::parse(&frozen(list)).breaks_for_a_program(&today));
}

#[test]
fn every_field_that_0_2_printed_is_still_printed_with_its_type() {
    let printed = [scenario::play_what_0_2_added().printed, OBSERVED.printed.clone()].concat();
    let (list, today) = ("json.txt", Shape::of(&printed));
    keep_observed(list, today.lines());

    assert_unbroken(list, &Shape::parse(&frozen_by("0.2.0", list)).breaks_for_a_program(&today));
}

#[test]
fn a_process_of_0_1_can_read_what_this_build_stores() {
    let (list, today) = ("stored.txt", Shape::of(&OBSERVED.stored));
    keep_observed(list, today.lines());

    assert_unbroken(list, &Shape::parse(&frozen(list)).breaks_for_a_process(&today));
}

#[test]
fn the_list_of_fields_covers_every_command_that_takes_json() {
    for version in ["0.1.0", "0.2.0"] {
        let [commands, fields] = ["commands.txt", "json.txt"].map(|list| frozen_by(version, list));
        let takers =
            commands.iter().filter_map(|fact| fact.strip_suffix(": --json takes no value"));
        // These are nothing without a subcommand.
        for command in takers
            .map(|command| &command["vx ".len()..])
            .filter(|it| !["camp", "machine"].contains(it))
        {
            let sources = [format!("{command}: "), format!("{command} FILE: ")];
            let is_listed = |line: &String| sources.iter().any(|source| line.starts_with(source));
            assert!(fields.iter().any(is_listed), "{command}");
        }
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_process_of_0_1_can_read_which_pane_a_task_has() {
    let sandbox = Sandbox::new();
    let task =
        sandbox.task(sandbox.dispatching("x", "echo up; sleep 600").args(["--backend", "tmux"]));
    task.logs("\nup");

    let record = sandbox.read(sandbox.project_store().join(format!("tasks/{}.json", task.id)));

    let pane = serde_json::from_str::<Value>(&record).unwrap()["internal"]["pane"].take();
    let (list, today) = ("stored-pane.txt", Shape::of(&[("pane".into(), pane)]));
    keep_observed(list, today.lines());
    assert_unbroken(list, &Shape::parse(&frozen(list)).breaks_for_a_process(&today));
}
