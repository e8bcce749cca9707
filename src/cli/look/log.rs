use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::log;
use crate::ui::Ui;

/// Show what a soldier said and did
#[derive(clap::Args)]
#[command(after_help = examples(&["vx log fix-login", "vx log fix-login --brief --tail 20", "vx log fix-login --follow"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// Show only the last N lines
    #[arg(long, value_name = "N")]
    tail: Option<usize>,

    /// Show the messages and the start of each tool call, and no output
    #[arg(long)]
    brief: bool,

    /// Keep printing until the task has settled
    #[arg(short, long)]
    follow: bool,

    /// Print JSON
    #[arg(long, conflicts_with = "follow")]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> log::Request {
        let Self { tail, brief, follow, .. } = *self;
        log::Request { task: self.task.clone(), tail, brief, follow }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = self.request();
        if self.json {
            ui.json(&call(ui, |context| log::read(context, &request))?)?;
        } else {
            let print = |piece: &str| ui.stream(&*console::strip_ansi_codes(piece));
            call(ui, |context| log::stream(context, &request, print))?;
        }
        Ok(Exit::Done)
    }
}
