//! The command line: one folder for each group in `vx --help`, and one file for each command.

mod arguments;
mod debug_log;
mod drill_printer;
mod finish;
mod help;
mod look;
mod machinery;
#[cfg(test)]
mod manual;
mod mcp;
mod review;
mod send;
mod setup;
mod tasks;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::context::Context;
use crate::refusal::ErrorKind;
use crate::ui::{ClosedPipe, Ui};

/// Send coding agents into git worktrees, hear when they stop, and land their work
#[derive(Parser)]
#[command(name = "vx", bin_name = "vx", version, max_term_width = 100)]
struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    folders: Vec<PathBuf>,

    /// Print no progress and no hints
    #[arg(short, long, global = true, help_heading = "Global options")]
    quiet: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Send(send::Command),
    #[command(flatten)]
    Look(look::Command),
    #[command(flatten)]
    Finish(finish::Command),
    #[command(flatten)]
    Review(review::Command),
    #[command(flatten)]
    Machinery(machinery::Command),
    #[command(flatten)]
    Mcp(mcp::Command),
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done,
    /// Refused or failed, and the reason has been printed.
    Failed,
    Usage,
    /// `sentinel await` has printed wakes.
    Wake,
    /// `wait` ran out of time.
    TimedOut,
}

impl Exit {
    fn done_if(success: bool) -> Self {
        if success { Self::Done } else { Self::Failed }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Usage | Exit::Wake => 2,
            Exit::TimedOut => 124,
        })
    }
}

pub fn main() -> ExitCode {
    let parsed = parser().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = match parsed {
        Ok(cli) => cli,
        Err(error) => return explain_usage(&error).into(),
    };
    let ui = Ui::new(cli.quiet);
    debug_log::start(&ui);
    match cli.run(&ui) {
        Ok(exit) => exit.into(),
        Err(error) if error.is::<ClosedPipe>() => Exit::Done.into(),
        Err(error) => {
            tracing::debug!(kind = ?ErrorKind::of(&error), "the command has failed");
            ui.error(&error);
            Exit::Failed.into()
        }
    }
}

/// The whole command line, with its help in groups.
fn parser() -> clap::Command {
    help::grouped(
        Cli::command(),
        &[
            ("Every day", |name| {
                ["init", "dispatch", "status", "prompt", "decide", "diff", "land", "strike"]
                    .contains(&name)
            }),
            ("Set up", setup::Command::has_subcommand),
            ("Send", send::Command::has_subcommand),
            ("Look", look::Command::has_subcommand),
            ("Finish", finish::Command::has_subcommand),
            ("Review", review::Command::has_subcommand),
            ("Machinery", |name| {
                machinery::Command::has_subcommand(name) || mcp::Command::has_subcommand(name)
            }),
        ],
    )
}

fn explain_usage(error: &clap::Error) -> Exit {
    let _ = error.print();
    let has_word = |word: &str| env::args_os().any(|argument| argument == word);
    if !error.use_stderr() {
        Exit::Done
    } else if has_word("sentinel") && has_word("await") {
        // From a hook, status 2 would wake the model, over and over.
        Exit::Failed
    } else {
        Exit::Usage
    }
}

impl Cli {
    fn run(self, ui: &Ui) -> Result<Exit> {
        for folder in &self.folders {
            env::set_current_dir(folder)
                .with_context(|| format!("cannot change to {}", folder.display()))?;
        }
        match self.command {
            Command::Setup(command) => command.run(ui),
            Command::Send(command) => command.run(ui),
            Command::Look(command) => command.run(ui),
            Command::Finish(command) => command.run(ui),
            Command::Review(command) => command.run(ui),
            Command::Machinery(command) => command.run(ui),
            Command::Mcp(command) => command.run(ui),
        }
    }
}

/// Runs an operation for this process, with its progress on the terminal until it returns.
fn call<T>(ui: &Ui, operation: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
    operation(&Context::of_process(&ui.spinner())?)
}
