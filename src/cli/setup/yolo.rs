use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::yolo;
use crate::ui::Ui;

/// Let the commander land done missions without asking
///
/// It skips no check, and allows neither shipping nor discarding.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx yolo on", "vx yolo status"]))]
pub struct Args {
    #[arg(default_value = "status")]
    action: Action,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Action {
    On,
    Off,
    Status,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        if self.action != Action::Status {
            call(ui, |context| yolo::set(context, self.action == Action::On))?;
        }
        let enabled = call(ui, yolo::is_on)?;
        if self.json {
            ui.json(&json!({ "enabled": enabled }))?;
        } else if enabled {
            ui.print("yolo is on: the commander may land a done mission without asking")?;
        } else {
            ui.print("yolo is off: the commander asks before it lands")?;
        }
        Ok(Exit::Done)
    }
}
