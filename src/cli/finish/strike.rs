use anyhow::Result;

use super::outcome;
use crate::camp::CampOutcome;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::strike::{Options, Request, Struck, strike};
use crate::ui::{Tone, Ui};
use crate::words::listed;

/// End a task, and clear its camp and its branch
///
/// It refuses while the task has work that its base lacks. Before it changes anything it saves a
/// snapshot, so `vx restore` can undo it. Only files that git ignores are not in the snapshot.
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx strike fix-login",
    "vx strike --landed",
    "vx strike --discard dead-end",
]))]
pub struct Args {
    /// A task's name, its id, or the start of its id
    #[arg(value_name = "TASK", required_unless_present = "landed", conflicts_with = "landed")]
    tasks: Vec<String>,

    /// Strike every task whose work is in its base
    #[arg(long)]
    landed: bool,

    /// Strike even a running soldier, and work that the base lacks
    #[arg(long)]
    discard: bool,

    /// Strike even a scout that left no report
    #[arg(long)]
    force: bool,

    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Request {
        let options = Options { discard: self.discard, force: self.force, dry_run: self.dry_run };
        Request { tasks: (!self.landed).then(|| self.tasks.clone()), options }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let response = call(ui, |context| strike(context, &self.request()))?;
        response.refused.iter().for_each(|refused| ui.error(&refused.error));
        if response.struck.is_empty() && response.refused.is_empty() {
            ui.say("No task's work is in its base, so there is nothing to strike.");
        }
        if self.json {
            ui.json(&response)?;
        } else {
            response.struck.iter().try_for_each(|one| show(ui, one, self.dry_run))?;
            outcome::restacked(ui, &response.restacked)?;
        }
        Ok(Exit::done_if(response.refused.is_empty()))
    }
}

pub(super) fn show(ui: &Ui, struck: &Struck, dry_run: bool) -> Result<()> {
    let name = Tone::Strong.paint(struck.name.as_str());
    let camp = match struck.shelved.camp {
        Some(CampOutcome::Pooled) => "; its camp is back in the pool",
        Some(CampOutcome::Removed) => "; its camp is removed",
        None => "",
    };
    ui.print(match (struck.already, dry_run) {
        (true, _) => name + " was struck already" + camp,
        (false, true) => Tone::Note.paint("Would strike ") + name,
        (false, false) => Tone::Good.paint("Struck ") + name + camp,
    })?;
    let label = if dry_run { "  would discard " } else { "  discarded " };
    for work in &struck.discarded {
        ui.print(Tone::Attention.paint(label) + work)?;
    }
    if !struck.children.is_empty() {
        let children: Vec<_> = struck.children.iter().map(ToString::to_string).collect();
        ui.print(format!("  on top of it, and moved off it once stopped: {}", listed(&children)))?;
    }
    if let Some(folder) = &struck.shelved.salvage {
        ui.print(format!("  what git cannot hold is in {}", folder.display()))?;
    }
    if !struck.discarded.is_empty() && !dry_run {
        ui.hint(format!("`vx restore {}` undoes this", struck.id));
    }
    Ok(())
}
