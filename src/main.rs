//! `vx` lets one coding agent send others into pooled git worktrees, wakes it when they finish or
//! ask, lands their work, and cleans up.
//!
//! Start at [`ops`], which has a file for each thing that `vx` can be asked to do, and at [`task`],
//! which has the record and the supervisor that all else serves. `docs/architecture.md` has the map.

mod camp;
mod cli;
mod context;
mod doctor;
mod drill;
mod excerpt;
mod exec;
mod far_side;
mod follower;
mod forge;
mod forum;
#[cfg(test)]
mod fuzz;
mod git;
mod harness;
mod landing;
mod machine;
mod ops;
mod os;
mod pane;
mod progress;
mod project;
mod refusal;
mod sandbox;
mod scaffold;
mod secrets;
mod sentinel;
mod store;
mod supervisor;
mod task;
mod ui;
mod words;

fn main() -> std::process::ExitCode {
    cli::main()
}
