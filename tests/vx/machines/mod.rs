//! Soldiers on a real SSH machine and a real cluster. The scenarios are the same for both.

mod agent;
mod arrival;
mod hostile;
mod kubernetes;
mod landing;
mod outage;
mod scripts;
mod ssh;

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::machines::{Cluster, Machine, SshMachine, has_own_network};
use crate::support::{Call, Sandbox, TaskRef, eventually, wait_for_file};

/// A sandbox whose settings have one other machine, called `far`.
struct Rig<M> {
    // First, so that it outlives nothing that it needs.
    machine: M,
    sandbox: Sandbox,
}

impl Rig<SshMachine> {
    /// None, in the process that has only started the test anew in its own namespaces.
    fn ssh() -> Option<Self> {
        Self::start(SshMachine::start)
    }
}

impl Rig<Cluster> {
    fn cluster() -> Option<Self> {
        Self::start(Cluster::start)
    }
}

impl<M: Machine> Rig<M> {
    fn start(start: fn(&mut Sandbox) -> M) -> Option<Self> {
        let mut sandbox = has_own_network().then(Sandbox::new)?;
        let rig = Self { machine: start(&mut sandbox), sandbox };
        rig.change_machine(|_| {});
        Some(rig)
    }

    /// Sets the machine's entry to the rig's own, with this change.
    fn change_machine(&self, change: impl FnOnce(&mut Value)) {
        let mut setting = self.machine.setting();
        change(&mut setting);
        self.sandbox.add_setting("machines", json!({ "far": setting }));
    }

    fn dispatching(&self, name: &str, script: &str) -> Call {
        self.sandbox.dispatching(name, script).args(["--machine", "far"])
    }

    #[track_caller]
    fn dispatch(&self, name: &str, script: &str) -> TaskRef<'_> {
        self.sandbox.task(self.dispatching(name, script))
    }

    #[track_caller]
    fn mission(&self, name: &str, script: &str) -> TaskRef<'_> {
        let task = self.dispatch(name, script);
        task.settles_as("done");
        task
    }

    fn release(&self, gate: &str) {
        self.machine.sh(&format!("touch /tmp/{gate}")).ok();
    }

    #[track_caller]
    fn await_there(&self, script: &str) {
        eventually(script, || self.machine.sh(script).run().code == Some(0));
    }

    /// The command line of each process over there.
    fn processes_there(&self) -> String {
        self.machine
            .sh(r"for it in /proc/[0-9]*; do tr '\0' ' ' <$it/cmdline; echo; done 2>/dev/null")
            .run()
            .stdout
    }

    /// The subjects of the commits that the task's branch has here.
    fn commits_here(&self, task: &TaskRef) -> String {
        self.sandbox.git(["log", "--format=%s", &format!("main..vexillum/{}", task.id)]).ok()
    }

    /// Takes the wakes, and counts those that tell of the task.
    fn wakes_of(&self, task: &TaskRef) -> usize {
        self.sandbox.vx(["sentinel", "drain"]).ok().matches(&format!("({})", &task.id[..6])).count()
    }
}

/// A script that waits over there until `gate` is [released](Rig::release).
fn held(gate: &str) -> String {
    wait_for_file(&format!("/tmp/{gate}"), Duration::from_millis(50))
}

fn discard(task: &TaskRef) {
    let outcome = task.vx("strike").args(["--discard"]).exits(0);
    assert!(!outcome.stderr.contains("warning"), "{outcome}");
}
