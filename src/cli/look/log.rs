use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::log;
use crate::ui::Ui;

/// Show what a soldier said and did
#[derive(clap::Args)]
#[command(after_help = examples(&["vx log fix-login", "vx log fix-login --follow"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// Keep printing until the task has settled
    #[arg(short, long)]
    follow: bool,

    /// Print JSON
    #[arg(long, conflicts_with = "follow")]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        if self.json {
            ui.json(&call(ui, |context| log::read(context, &self.task))?)?;
        } else {
            let print = |piece: &str| ui.stream(&*console::strip_ansi_codes(piece));
            call(ui, |context| log::stream(context, &self.task, self.follow, print))?;
        }
        Ok(Exit::Done)
    }
}
