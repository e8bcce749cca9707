use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::project::Project;
use crate::task::restore::{self, Restored};
use crate::task::{self, ShelvedAttempt, Target, Task};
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
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let project = Project::current()?;
        let Some(query) = &self.task else { return self.list(ui, &project) };
        task::refuse_soldier(&project.home, "restore")?;
        let target = Target::find(&project, query)?;
        let Restored { task, displaced } = restore::restore(&target, self.snapshot, &ui.spinner())?;
        if self.json {
            ui.json(&task)?;
        } else {
            let name = Tone::Strong.paint(task.name.as_str());
            let camp = task.camp_path.as_ref().map(|camp| format!(", in {}", camp.display()));
            let status = format!(" as {}{}", task.status(), camp.unwrap_or_default());
            ui.print(Tone::Good.paint("Restored ") + name + status)?;
        }
        if displaced.is_some() {
            ui.hint(format!(
                "`{}` goes back to the attempt that made way",
                task.command("restore")
            ));
        }
        Ok(Exit::Done)
    }

    fn list(&self, ui: &Ui, project: &Project) -> Result<Exit> {
        let listing = restore::restorable(project)?;
        ui.warn_of_each(&listing.damaged);
        if self.json {
            let entry = |(task, attempt): &(Task, ShelvedAttempt)| {
                json!({
                    "id": task.id,
                    "name": task.name,
                    "snapshot": attempt.snapshot,
                    "status": attempt.attempt.state().status(),
                    "taken_at": attempt.shelved_at,
                })
            };
            ui.json(&json!({ "restorable": listing.found.iter().map(entry).collect::<Vec<_>>() }))?;
        } else if listing.found.is_empty() {
            ui.say("There is nothing to restore.");
        } else {
            let mut table = Table::new(["NAME", "ID", "SNAPSHOT", "WAS", "TAKEN"]).flexible(&[0]);
            for (task, attempt) in &listing.found {
                let taken = attempt.shelved_at.to_zoned_datetime(TimeZone::system());
                table.row([
                    Tone::Strong.paint(task.name.as_str()),
                    Tone::Faint.paint(task.id.short()),
                    attempt.snapshot.map_or("-".into(), |number| number.to_string()).into(),
                    attempt.attempt.state().status().to_string().into(),
                    taken.strftime("%F %R").to_string().into(),
                ]);
            }
            ui.print(table)?;
        }
        Ok(Exit::Done)
    }
}
