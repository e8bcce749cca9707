use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::report::report;
use crate::ui::Ui;

/// Print a scout's report
#[derive(clap::Args)]
#[command(after_help = examples(&["vx report why-slow"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    pub(in crate::cli) task: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let response = call(ui, |context| report(context, &self.task))?;
        if self.json { ui.json(&response) } else { ui.print(response.report.trim_end()) }?;
        Ok(Exit::Done)
    }
}
