//! Short ways to send `shell` soldiers and to look at them.

use std::path::PathBuf;
use std::time::Duration;

use nix::unistd::Pid;
use serde_json::Value;

use super::{Call, Sandbox, poll, wait_for_file};

/// A script that commits a new file.
pub fn commit(file: &str) -> String {
    format!("echo {file} > {file} && git add {file} && git commit -qm 'Add {file}'")
}

pub struct TaskRef<'sandbox> {
    sandbox: &'sandbox Sandbox,
    pub id: String,
}

impl Sandbox {
    /// A script that waits until `gate` is [released](Self::release), and then runs `then`.
    pub fn held(&self, gate: &str, then: &str) -> String {
        let gate = format!("{}/{gate}", self.root().display());
        format!("{}; {then}", wait_for_file(&gate, Duration::from_millis(50)))
    }

    pub fn release(&self, gate: &str) {
        self.write(self.root().join(gate), "");
    }

    /// The command that dispatches a `shell` soldier.
    pub fn dispatching(&self, name: &str, script: &str) -> Call {
        self.vx(["dispatch", "--harness", "shell", "--name", name, script])
    }

    /// Runs a `vx dispatch`.
    #[track_caller]
    pub fn task(&self, dispatch: Call) -> TaskRef<'_> {
        TaskRef { sandbox: self, id: dispatch.json()["id"].as_str().unwrap().to_owned() }
    }

    #[track_caller]
    pub fn dispatch(&self, name: &str, script: &str) -> TaskRef<'_> {
        self.task(self.dispatching(name, script))
    }

    /// Dispatches a `shell` mission and waits until it is done.
    #[track_caller]
    pub fn mission(&self, name: &str, script: &str) -> TaskRef<'_> {
        let task = self.dispatch(name, script);
        task.settles_as("done");
        task
    }
}

impl TaskRef<'_> {
    /// The command `vx <verb> <this task>`.
    pub fn vx(&self, verb: &str) -> Call {
        self.sandbox.vx([verb, &self.id])
    }

    /// The task as `vx status --json` shows it.
    #[track_caller]
    pub fn record(&self) -> Value {
        self.vx("status").json()["tasks"][0].take()
    }

    /// A field of the record that is text.
    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        let record = self.record();
        record[name].as_str().unwrap_or_else(|| panic!("no {name} in {record:#}")).to_owned()
    }

    #[track_caller]
    pub fn camp(&self) -> PathBuf {
        self.field("camp_path").into()
    }

    #[track_caller]
    pub fn supervisor(&self) -> Pid {
        let is_it =
            |(_, line): &(Pid, String)| line.contains(" supervise ") && line.ends_with(&self.id);
        // For a moment after a fork there are two.
        let only = || match self.sandbox.processes().into_iter().filter(is_it).collect::<Vec<_>>()[..]
        {
            [(pid, _)] => Some(pid),
            _ => None,
        };
        poll(only).expect("the task has a supervisor")
    }

    /// Waits until the task has settled, which must be with `status`, and gives its record.
    #[track_caller]
    pub fn settles_as(&self, status: &str) -> Value {
        self.vx("wait").args(["--timeout", "3m"]).run();
        let record = self.record();
        assert_eq!(record["status"], status, "{record:#}\n{}", self.vx("log").run());
        record
    }

    /// Waits until the task's log holds `text`.
    #[track_caller]
    pub fn logs(&self, text: &str) {
        let logged = poll(|| self.vx("log").ok().contains(text).then_some(()));
        assert!(logged.is_some(), "{text:?} is not in the log:\n{}", self.vx("log").ok());
    }
}
