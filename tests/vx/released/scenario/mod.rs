//! A day's work that runs every command with `--json`, and fills each field that may be null.

mod added_in_0_2;
mod feedback;
mod finishing;
mod setup;
mod tasks;

use std::fs;

use serde_json::Value;

use super::shape::Document;
use super::stand_ins;
use crate::support::Sandbox;

/// The files that one process writes and another reads, from the home or from a project's folder.
const SHARED_FILES: &[&str] = &[
    "forum/server.json",
    "forums/*/session.json",
    "forums/*/transcript.json",
    "sentinel.json",
    "sentinel-awaiters/*.json",
    "sentinel-posts/*.json",
    "sentinel-watch/*.json",
    "projects/*/abroad/*.json",
    "projects/*/camps/pool.json",
    "projects/*/forum-inbox/*/*.json",
    "projects/*/project.json",
    "projects/*/tasks/*.json",
    "projects/*/wakes/*.json",
    "projects/*/wakes/forum/*.json",
];

#[derive(Default)]
pub struct Observed {
    pub printed: Vec<Document>,
    pub stored: Vec<Document>,
}

struct Scenario<'a> {
    sandbox: &'a Sandbox,
    observed: Observed,
}

pub fn play() -> Observed {
    let sandbox = Sandbox::new();
    stand_ins::install_claude(&sandbox);
    stand_ins::install_gh(&sandbox);
    stand_ins::install_npm(&sandbox);
    let mut scenario = Scenario { sandbox: &sandbox, observed: Observed::default() };
    scenario.set_up();
    scenario.send_and_steer();
    scenario.command_from_an_agent();
    scenario.give_feedback();
    scenario.land();
    scenario.ship();
    scenario.strike_and_restore();
    scenario.collect_garbage();
    scenario.take_down();
    scenario.observed
}

/// Apart from the rest, since a process of 0.1.0 cannot read all that this stores.
pub fn play_what_0_2_added() -> Observed {
    let sandbox = Sandbox::new();
    stand_ins::install_claude(&sandbox);
    stand_ins::install_ssh(&sandbox);
    let mut scenario = Scenario { sandbox: &sandbox, observed: Observed::default() };
    scenario.stack_and_try();
    scenario.work_elsewhere();
    scenario.look_back();
    scenario.watch_a_slow_set_up();
    scenario.observed
}

impl Scenario<'_> {
    /// Runs `vx COMMAND --json ARGS`, which must exit with `status`, and notes what it printed and
    /// stored. A word of `command` in capitals only tells two forms of it apart in the list.
    #[track_caller]
    fn exits(&mut self, status: i32, command: &str, args: &[&str]) -> Value {
        let words = command.split(' ').filter(|word| !word.starts_with(char::is_uppercase));
        let document = self.sandbox.vx(words).args(["--json"]).args(args).exits(status).json();
        self.observed.printed.push((command.to_owned(), document.clone()));
        self.note_stored();
        document
    }

    #[track_caller]
    fn vx(&mut self, command: &str, args: &[&str]) -> Value {
        self.exits(0, command, args)
    }

    #[track_caller]
    fn sh(&self, script: &str) {
        self.sandbox.sh(script).ok();
    }

    fn note_stored(&mut self) {
        for pattern in SHARED_FILES {
            let paths = glob::glob(self.sandbox.vx_home().join(pattern).to_str().unwrap()).unwrap();
            // One may go between the listing and the reading.
            for bytes in paths.flatten().filter_map(|path| fs::read(path).ok()) {
                let source = pattern.trim_start_matches("projects/*/").trim_end_matches(".json");
                // The scenario damages one, for `vx doctor`.
                let Ok(document) = serde_json::from_slice(&bytes) else { continue };
                self.observed.stored.push((source.to_owned(), document));
            }
        }
    }

    /// Dispatches a `shell` soldier.
    #[track_caller]
    fn dispatch(&mut self, name: &str, script: &str, flags: &[&str]) {
        self.vx("dispatch", &[&["--harness", "shell", "--name", name, script], flags].concat());
    }

    /// Waits until the task has settled, which must be with `status`.
    #[track_caller]
    fn settles(&mut self, name: &str, status: &str) {
        let waited = self.exits(i32::from(status != "done"), "wait", &[name, "--timeout", "3m"]);
        assert_eq!(waited["tasks"][0]["status"], status, "{waited:#}");
    }

    #[track_caller]
    fn mission(&mut self, name: &str, script: &str) {
        self.dispatch(name, script, &[]);
        self.settles(name, "done");
    }
}
