use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::progress::Progress;
use crate::project::Project;
use crate::store::files::{Deletion, Entry, Place};
use crate::ui::{Table, Text, Tone, Ui};

/// List the files that vx writes, and which are safe to delete
#[derive(clap::Args)]
#[command(after_help = examples(&["vx files", "vx files --json"]))]
pub struct Args {
    /// Print JSON, with every path and what deleting it costs
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let (home, project) =
            call(ui, |context| Ok((context.home.clone(), context.try_project()?)))?;
        let checkout = project.as_ref().map(Project::checkout);
        let folder_of = |place| match place {
            Place::Checkout => Some(checkout.as_ref()?.path()),
            Place::GitDir => Some(project.as_ref()?.repo.common_dir()),
            Place::Home => Some(home.path()),
            Place::Project => Some(project.as_ref()?.store.path()),
        };
        let spinner = ui.spinner();
        spinner.step("Measuring");
        let entries = Entry::all(folder_of);
        drop(spinner);

        if self.json {
            ui.json(&json!({ "files": entries.iter().map(to_json).collect::<Vec<_>>() }))?;
            return Ok(Exit::Done);
        }
        for (at, entries) in entries.chunk_by(|a, b| a.place == b.place).enumerate() {
            let Some(folder) = folder_of(entries[0].place) else { continue };
            let gap = if at == 0 || project.is_none() { "" } else { "\n" };
            ui.print(Tone::Strong.paint(format!("{gap}In {}", folder.display())))?;
            ui.print(table(entries))?;
        }
        Ok(Exit::Done)
    }
}

fn to_json(entry: &Entry) -> serde_json::Value {
    json!({
        "place": entry.place,
        "pattern": entry.pattern,
        "holds": entry.row.holds,
        "deletion": entry.row.deletion,
        "deletion_note": entry.row.cost,
        "exists": !entry.found.is_empty(),
        "paths": entry.found.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "bytes": entry.bytes,
    })
}

fn table(entries: &[Entry]) -> Table<4> {
    let mut table = Table::new(["PATH", "SIZE", "SAFE TO DELETE", "HOLDS"]).flexible(&[3, 2]);
    for Entry { pattern, row, found, bytes, .. } in entries {
        let (path, size): (Text, Text) = match found.len() {
            0 => (Tone::Faint.paint(pattern), Tone::Faint.paint("absent")),
            1 => (pattern.into(), HumanBytes(*bytes).to_string().into()),
            many => (pattern.into(), format!("{} in {many}", HumanBytes(*bytes)).into()),
        };
        let safety = match row.deletion {
            Deletion::Safe => Tone::Good.paint("yes"),
            Deletion::SafeWhen => Tone::Attention.paint(format!("if {}", row.cost)),
            Deletion::Unsafe => Tone::Bad.paint("no"),
        };
        table.row([path, size, safety, row.holds.into()]);
    }
    table
}
