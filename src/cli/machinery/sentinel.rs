use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::Exit;
use crate::cli::arguments::Format;
use crate::cli::help::examples;
use crate::context::Context;
use crate::ops::wakes::{self, Batch};
use crate::sentinel;
use crate::store::Home;
use crate::ui::Ui;
use crate::words::counted;

/// Run the watcher over all soldiers, or take wakes
///
/// With no subcommand, it runs the sentinel in the foreground. You need not: any command that needs
/// one starts it, and it leaves when there is nothing to watch.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx sentinel status", "vx sentinel drain"]))]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Block until this project has wakes, print them on stderr, and exit with 2
    ///
    /// This is what a commander's hook runs. Every other ending has another status, since 2 wakes a model.
    #[command(after_help = examples(&["vx sentinel await --timeout 1h"]))]
    Await {
        /// Exit with 0 after this long, such as 90s or 5m
        #[arg(long, value_name = "DURATION", value_parser = crate::words::parse_duration)]
        timeout: Option<Duration>,
    },
    /// Print and take the wakes that wait, without blocking
    #[command(after_help = examples(&["vx sentinel drain"]))]
    Drain(Format),
    /// Say whether the sentinel runs
    #[command(after_help = examples(&["vx sentinel status --json"]))]
    Status(Format),
    /// Stop the sentinel, which disturbs no soldier
    #[command(after_help = examples(&["vx sentinel stop"]))]
    Stop(Format),
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let spinner = ui.spinner();
        let context = &Context::of_process(&spinner)?;
        match self.action {
            None => {
                if !sentinel::run(&context.home, &ui.progress_log())? {
                    ui.say("A sentinel runs already.");
                }
            }
            Some(Action::Await { timeout }) => {
                let print =
                    |batch: &Batch| ui.alert(batch.text()).context("cannot print the wakes");
                if wakes::await_next(context, timeout, &hook_input(context), print)? {
                    return Ok(Exit::Wake);
                }
            }
            Some(Action::Drain(Format { json })) => {
                wakes::drain(context, |batch| show(ui, batch, json))?
            }
            Some(Action::Status(Format { json })) => status(ui, &context.home, json)?,
            Some(Action::Stop(Format { json })) => match wakes::stop_sentinel(context)? {
                pid if json => ui.json(&json!({ "stopped": pid.is_some(), "pid": pid }))?,
                Some(pid) => ui.print(format!("Stopped the sentinel, process {pid}."))?,
                None => ui.print("The sentinel is not running.")?,
            },
        }
        Ok(Exit::Done)
    }
}

/// What Claude Code has told its hook. Anybody else's stdin may never end.
fn hook_input(context: &Context) -> Value {
    let (sender, input) = mpsc::channel();
    if context.environment.get("CLAUDE_PROJECT_DIR").is_none() || io::stdin().is_terminal() {
        return Value::Null;
    }
    thread::spawn(move || sender.send(serde_json::from_reader(io::stdin()).unwrap_or_default()));
    input.recv_timeout(Duration::from_secs(1)).unwrap_or_default()
}

fn show(ui: &Ui, batch: &Batch, json: bool) -> Result<()> {
    if json {
        ui.json(&json!({ "wakes": batch.notices }))
    } else if batch.notices.is_empty() {
        ui.say("No wake waits.");
        Ok(())
    } else {
        ui.print(batch.text())
    }
}

fn status(ui: &Ui, home: &Home, json: bool) -> Result<()> {
    let state = sentinel::status(home);
    if json {
        return ui.json(&state);
    }
    let sentinel = match state.pid {
        Some(pid) => format!("The sentinel runs as process {pid}"),
        None if state.watching == 0 => "The sentinel is not running, and is not needed".to_owned(),
        None => "The sentinel is not running; `vx status` starts it".to_owned(),
    };
    ui.print(format!(
        "{sentinel}: {} to watch, {}.",
        counted(state.watching, "task"),
        counted(state.awaiters, "awaiter")
    ))
}
