use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::project::Project;
use crate::task::Target;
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
        let Target { task, .. } = Target::find(&Project::current()?, &self.task)?;
        let camp = task.camp()?;
        if self.json {
            ui.json(&json!({ "id": task.id, "camp_path": camp }))?;
        } else {
            ui.data(&[camp.as_os_str().as_bytes(), b"\n"].concat())?;
        }
        Ok(Exit::Done)
    }
}
