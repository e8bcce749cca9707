//! The files that serve soldiers on other machines: those here, and those over there.

use super::{Home, ProjectStore, RunDir};
use crate::store::{ProjectKey, TaskId};

root! {
    /// What one other machine's `vx` keeps on this one: `guests/<guest>/` in the home.
    GuestDir
}

table! { Home, HOME_ROWS:
    /// The id by which your other machines tell this home's tasks and pods from anybody else's.
    guest_id() = "machines/id", Unsafe("tasks on other machines are lost sight of");
    /// An SSH connection that several commands share.
    ssh_socket(hash: &str) = "machines/{hash}", Safe("the next command connects anew");
}

table! { ProjectStore, PROJECT_ROWS:
    /// Marks a machine that the project has used.
    used_machine(name: &str) in used_machines = "machines/{name}", Safe("`vx camp gc` no longer tidies it");
    /// A pod that is kept warm for the next task.
    spare_pod(name: &str) in spare_pods = "pods/{name}.json", Safe("that pod ends unused");
    /// Held while a pod is given to a task, or found to be a stray.
    pods_lock() = "pods.lock", SafeWhen("no task is being dispatched");
}

table! { RunDir, RUN_ROWS:
    /// Where the camp here and that on the task's machine stood when they last agreed.
    remote_agreement() = "remote/agreement.json", SafeWhen("the task is struck");
    /// Held while they are brought together.
    remote_agreement_lock() = "remote/agreement.lock", SafeWhen("the task is struck");
    /// How much of the log over there has come home.
    remote_log_position() = "remote/log.json", Safe("the log of its last turn may be copied twice");
}

table! { GuestDir, GUEST_ROWS:
    /// A copy of that machine's `vx`.
    binary(build: &str) in binaries = "bin/{build}/vx", SafeWhen("none of its soldiers is at work here");
    /// The home that it has here, with its tasks and their camps.
    home() = "home/", Unsafe("work that has not gone home is lost; use `vx camp gc --all` over there");
    /// The history of one of its projects.
    repository(project: &ProjectKey, name: &str) in repositories = "repositories/{project}/{name}/",
        Unsafe("work that has not gone home is lost; use `vx camp gc --all` over there");
    /// The turn that one of its tasks was last given, and files on their way into that task's camp.
    task(id: TaskId) = "tasks/{id}/", SafeWhen("that task is struck");
}
