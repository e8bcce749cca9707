use anyhow::Result;
use serde_json::json;

use crate::camp::CampOutcome;
use crate::cli::Exit;
use crate::cli::help::examples;
use crate::landing::pull_request;
use crate::project::{Gone, Project};
use crate::store::Listing;
use crate::task::storage::lookup;
use crate::task::strike::{self, Options, Struck};
use crate::task::{self, Records, Status, Targets};
use crate::ui::{Tone, Ui};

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
    pub(super) fn run(mut self, ui: &Ui) -> Result<Exit> {
        let project = Project::current()?;
        task::refuse_soldier(&project.home, "strike")?;
        let (records, mut targets) = (Records::of(&project), Targets::seen_from(&project));
        if self.landed {
            let Listing { found, damaged } = lookup::list_tasks(&records, false)?;
            ui.warn_of_each(&damaged);
            for (its, task) in found {
                let id = task.id;
                let is_landed = task.status() == Status::Landed;
                let mut is_in = || {
                    let mut target = targets.of(&its, task.clone())?;
                    pull_request::refresh(&target.project, &target.task, &ui.spinner());
                    target.task = its.get(id)?;
                    strike::is_landed(&target)
                };
                if is_landed || is_in().inspect_err(|error| ui.warn_of(error)).unwrap_or(false) {
                    self.tasks.push(id.to_string());
                }
            }
            if self.tasks.is_empty() {
                ui.say("No task's work is in its base, so there is nothing to strike.");
            }
        }

        let options = Options { discard: self.discard, force: self.force, dry_run: self.dry_run };
        let (mut struck, mut refused) = (Vec::new(), Vec::new());
        for query in &self.tasks {
            let outcome = lookup::find(&records, query).and_then(|(its, task)| {
                let spinner = ui.spinner();
                match targets.of(&its, task.clone()) {
                    Ok(target) => {
                        pull_request::refresh(&target.project, &target.task, &spinner);
                        strike::strike(&target, options, &spinner)
                    }
                    Err(gone) if gone.is::<Gone>() => {
                        strike::strike_without_repository((&its, &task), &gone, options, &spinner)
                    }
                    Err(error) => Err(error),
                }
            });
            match outcome {
                Ok(one) => struck.push(one),
                Err(error) => {
                    ui.error(&error);
                    refused.push(json!({ "task": query, "error": format!("{error:#}") }));
                }
            }
        }
        // Only now, so that a reader that has gone away cannot cut the work short.
        if self.json {
            ui.json(&json!({ "dry_run": self.dry_run, "struck": struck, "refused": refused }))?;
        } else {
            struck.iter().try_for_each(|one| show(ui, one, self.dry_run))?;
        }
        Ok(Exit::done_if(refused.is_empty()))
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
    if let Some(folder) = &struck.shelved.salvage {
        ui.print(format!("  what git cannot hold is in {}", folder.display()))?;
    }
    if !struck.discarded.is_empty() && !dry_run {
        ui.hint(format!("`vx restore {}` undoes this", struck.id));
    }
    Ok(())
}
