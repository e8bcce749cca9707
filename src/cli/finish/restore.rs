use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::json;

use super::outcome;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::restore::{self, Request, Restored};
use crate::ui::{Table, Tone, Ui};

/// Undo a strike or a redispatch
///
/// The task gets a camp again, with the same branch, commits and uncommitted files. If it has a
/// live attempt, that is snapshotted first, and a second `vx restore` goes back to it.
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx restore",
    "vx restore fix-login",
    "vx restore fix-login --snapshot 1",
]))]
pub struct Args {
    /// The task's name, its id, or the start of its id; with none, list what can be restored
    task: Option<String>,

    /// The snapshot to restore, by its number in the list [default: the newest]
    #[arg(long, value_name = "N", requires = "task")]
    snapshot: Option<u32>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    /// With none, it lists what can be restored.
    pub(in crate::cli) fn request(&self) -> Option<Request> {
        Some(Request { task: self.task.clone()?, snapshot: self.snapshot })
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let Some(request) = self.request() else { return self.list(ui) };
        let restored = call(ui, |context| restore::restore(context, &request))?;
        let Restored { task, displaced, restacked } = &restored;
        if self.json {
            ui.json(&restored)?;
        } else {
            let name = Tone::Strong.paint(task.name.as_str());
            let camp = task.camp_path.as_ref().map(|camp| format!(", in {}", camp.display()));
            let status = format!(" as {}{}", task.status(), camp.unwrap_or_default());
            ui.print(Tone::Good.paint("Restored ") + name + status)?;
            outcome::restacked(ui, restacked)?;
        }
        if displaced.is_some() {
            ui.hint(format!(
                "`{}` goes back to the attempt that made way",
                task.command("restore")
            ));
        }
        Ok(Exit::Done)
    }

    fn list(&self, ui: &Ui) -> Result<Exit> {
        let restorable = call(ui, restore::list)?;
        if self.json {
            ui.json(&json!({ "restorable": restorable }))?;
        } else if restorable.is_empty() {
            ui.say("There is nothing to restore.");
        } else {
            let mut table = Table::new(["NAME", "ID", "SNAPSHOT", "WAS", "TAKEN"]).flexible(&[0]);
            for attempt in &restorable {
                let taken = attempt.taken_at.to_zoned_datetime(TimeZone::system());
                table.row([
                    Tone::Strong.paint(attempt.name.as_str()),
                    Tone::Faint.paint(attempt.id.short()),
                    attempt.snapshot.map_or("-".into(), |number| number.to_string()).into(),
                    attempt.status.to_string().into(),
                    taken.strftime("%F %R").to_string().into(),
                ]);
            }
            ui.print(table)?;
        }
        Ok(Exit::Done)
    }
}
