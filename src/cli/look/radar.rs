use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::radar::{Radar, SharedFiles, radar};
use crate::ui::{Table, Text, Tone, Ui};
use crate::words::{counted, listed};

/// Show which missions would conflict, before any lands
///
/// Uncommitted work counts, and nothing is changed. Two changes to one file that still merge are an
/// overlap, not a conflict.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx radar"]))]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let radar = call(ui, radar)?;
        if self.json {
            ui.json(&radar)?;
        } else if radar.missions.is_empty() {
            ui.print("No mission has work to land.")?;
        } else if radar.conflicts.is_empty() && radar.overlaps.is_empty() {
            let missions = counted(radar.missions.len(), "mission");
            ui.print(
                Tone::Good.paint("All clear")
                    + format!(": {missions}, and no conflict or overlap."),
            )?;
        } else {
            ui.print(table(&radar))?;
        }
        Ok(Exit::done_if(radar.unreadable.is_empty()))
    }
}

fn table(radar: &Radar) -> Table<4> {
    let mut table = Table::new(["KIND", "MISSION", "WITH", "FILES"]).flexible(&[3]);
    let kinds =
        [(Tone::Bad, "conflict", &radar.conflicts), (Tone::Attention, "overlap", &radar.overlaps)];
    for (tone, kind, entries) in kinds {
        for SharedFiles { tasks, files } in entries {
            let mut sides = radar.missions.iter().filter(|task| tasks.contains(&task.id));
            let Some(one) = sides.next() else { continue };
            let below = if one.parent().is_some() { " (parent)" } else { " (base)" };
            let base = || Text::from(one.parent_or_base()) + Tone::Faint.paint(below);
            let other = sides.next().map_or_else(base, tasks::name);
            table.row([tone.paint(kind), tasks::name(one), other, listed(files).into()]);
        }
    }
    table
}
