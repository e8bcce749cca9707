//! `vx` lets one coding agent send others into pooled git worktrees, wakes it when they finish or
//! ask, lands their work, and cleans up.
//!
//! Each row of modules uses only the rows below it:
//!
//! | modules | job |
//! |---|---|
//! | [`cli`], [`ui`] | arguments, output and exit statuses |
//! | [`scaffold`], [`sentinel`] | the features |
//! | [`task`] | a task's record, its supervisor and its wakes |
//! | [`camp`], [`harness`], [`pane`] | the pool; the agent CLIs; the multiplexers. None knows another |
//! | [`project`] | identity, settings and model profiles |
//! | [`git`], [`store`] | the repository; the files that `vx` keeps |
//! | [`os`], [`progress`], [`refusal`] | processes and file events; how work reports and fails |

mod camp;
mod cli;
mod doctor;
mod git;
mod harness;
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

fn main() -> std::process::ExitCode {
    cli::main()
}
