//! `vx` lets one coding agent send others into pooled git worktrees, wakes it when they finish or
//! ask, lands their work, and cleans up.
//!
//! Start at [`cli`], which has a file for each command, and at [`task`], which has the record and
//! the supervisor that all else serves. `docs/architecture.md` has the map.

mod camp;
mod cli;
mod doctor;
mod drill;
mod excerpt;
mod forum;
#[cfg(test)]
mod fuzz;
mod git;
mod harness;
mod landing;
mod os;
mod pane;
mod progress;
mod project;
mod refusal;
mod scaffold;
mod sentinel;
mod store;
mod task;
mod ui;
mod words;

fn main() -> std::process::ExitCode {
    cli::main()
}
