use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::path::path;
use crate::ui::Ui;

/// Print the folder of a task's camp
#[derive(clap::Args)]
#[command(after_help = examples(&[r#"cd "$(vx path fix-login)""#]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let response = call(ui, |context| path(context, &self.task))?;
        if self.json {
            ui.json(&response)?;
        } else {
            ui.data(&[response.camp_path.as_os_str().as_bytes(), b"\n"].concat())?;
        }
        Ok(Exit::Done)
    }
}
