//! Steps and their settings, camps that are kept ready, the checks before `done`, and batches.

mod activity;
mod batch;
mod batch_property;
mod environment;
mod foresight;
mod ready_camps;
mod steps;
mod verify;

use serde_json::Value;

use crate::landing::edit;
use crate::support::{Sandbox, TaskRef};

/// A script that adds a line to the [tally](Sandbox::tally) called `name`, and goes on with `then`.
fn counting(name: &str, then: &str) -> String {
    format!("echo >> $HOME/{name}.tally; {then}")
}

impl Sandbox {
    fn tally(&self, name: &str) -> usize {
        let file = self.home().join(format!("{name}.tally"));
        std::fs::read_to_string(file).map_or(0, |text| text.lines().count())
    }

    /// Dispatches a `shell` mission with `--verify`, and waits until it is done.
    #[track_caller]
    fn verified(&self, name: &str, script: &str) -> TaskRef<'_> {
        let task = self.task(self.dispatching(name, script).args(["--verify"]));
        task.settles_as("done");
        task
    }

    /// The files on `main`, but for the first.
    fn landed_files(&self) -> String {
        self.sh("git ls-tree --name-only main | grep -v README | xargs").ok()
    }
}

/// The names in a list of a JSON report.
pub fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}
