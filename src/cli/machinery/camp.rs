use anyhow::Result;
use clap::Subcommand;
use indicatif::DecimalBytes;
use serde_json::json;

use crate::camp::{Pool, Slot, State};
use crate::cli::Exit;
use crate::cli::help::examples;
use crate::project::Project;
use crate::task::gc::{self, Collected, KEPT_DAYS};
use crate::task::{self, Records};
use crate::ui::{Table, Tone, Ui};
use crate::words::counted;

/// List, warm and tidy the pool of worktrees
#[derive(clap::Args)]
#[command(after_help = examples(&["vx camp list", "vx camp warm 4", "vx camp gc --dry-run"]))]
pub struct Args {
    #[command(subcommand)]
    command: Command,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the camps, and the task that has each
    #[command(after_help = examples(&["vx camp list"]))]
    List,

    /// Make idle camps ahead of need, and run `setup` in them
    #[command(after_help = examples(&["vx camp warm", "vx camp warm 2"]))]
    Warm {
        /// How many are to be idle [default: the setting `keep_camps`]
        #[arg(value_name = "N")]
        count: Option<u16>,
    },

    /// Remove spare idle camps, and forget tasks that were struck over 30 days ago
    ///
    /// A task is forgotten, with its log and its snapshots, only if its work is in its base.
    #[command(after_help = examples(&["vx camp gc --dry-run", "vx camp gc --all"]))]
    Gc {
        /// Remove every idle camp, not only those beyond `keep_camps`
        #[arg(long)]
        all: bool,

        /// Also forget old tasks whose work was discarded, and what checks changed in a camp as long ago. That cannot be undone
        #[arg(long)]
        discarded: bool,

        /// Say what would go, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let project = Project::current()?;
        match self.command {
            Command::List => self.list(ui, &project)?,
            Command::Warm { count } => self.warm(ui, &project, count)?,
            Command::Gc { all, discarded, dry_run } => {
                self.gc(ui, &project, gc::Options { all, discarded, dry_run })?;
            }
        }
        Ok(Exit::Done)
    }

    fn list(&self, ui: &Ui, project: &Project) -> Result<()> {
        let (pool, records) = (Pool::of(project), Records::of(project));
        let slots = pool.slots()?;
        let name = |slot: &Slot| Some(records.load(slot.leased_by?).ok()??.name.to_string());
        if self.json {
            let entry = |slot: &Slot| {
                json!({
                    "number": slot.number,
                    "state": state(slot).1,
                    "leased_by": slot.leased_by,
                    "task_name": name(slot),
                    "branch": slot.branch,
                    "path": pool.path(slot.number),
                })
            };
            return ui.json(&json!({ "camps": slots.iter().map(entry).collect::<Vec<_>>() }));
        }
        if slots.is_empty() {
            ui.say("There are no camps yet.");
            ui.hint("`vx dispatch` makes one when it needs to, and `vx camp warm` ahead of that");
            return Ok(());
        }
        let mut table = Table::new(["CAMP", "STATE", "TASK", "PATH"]).flexible(&[2]);
        for slot in &slots {
            let (tone, state) = state(slot);
            let task = name(slot).or(slot.leased_by.map(|id| id.to_string()));
            table.row([
                slot.number.to_string().into(),
                tone.paint(state.replace('_', " ")),
                Tone::Strong.paint(task.unwrap_or_default()),
                pool.path(slot.number).display().to_string().into(),
            ]);
        }
        ui.print(table)
    }

    fn warm(&self, ui: &Ui, project: &Project, count: Option<u16>) -> Result<()> {
        task::refuse_soldier(&project.home, "camp warm")?;
        let (pool, settings) = (Pool::of(project), project.settings()?);
        let count = count.map_or(settings.keep_camps, usize::from);
        let made = pool.warm(count, &settings.setup, &ui.spinner())?;
        let idle = pool.slots()?.iter().filter(|slot| slot.is_idle()).count();
        if self.json {
            return ui.json(&json!({ "made": made, "idle": idle }));
        }
        ui.print(format!("Made {}; {idle} idle now", counted(made, "camp")))?;
        if idle > settings.keep_camps {
            let keep = settings.keep_camps;
            ui.hint(format!("the pool shrinks back to {keep}, unless you raise `keep_camps`"));
        }
        Ok(())
    }

    fn gc(&self, ui: &Ui, project: &Project, options: gc::Options) -> Result<()> {
        task::refuse_soldier(&project.home, "camp gc")?;
        let Collected { removed, forgotten, kept, dropped, damaged } =
            gc::collect(project, options, &ui.spinner())?;
        ui.warn_of_each(&damaged);
        let bytes: u64 = removed.iter().map(|camp| camp.bytes).sum();
        if self.json {
            return ui.json(&json!({
                "dry_run": options.dry_run,
                "removed": removed,
                "bytes": bytes,
                "forgotten": forgotten,
                "kept": kept,
            "dropped": dropped,
            }));
        }
        let [remove, forget] =
            if options.dry_run { ["Would remove", "Would forget"] } else { ["Removed", "Forgot"] };
        let names = |tasks: &[gc::Named]| {
            tasks.iter().map(|task| task.name.as_str()).collect::<Vec<_>>().join(", ")
        };
        if removed.is_empty() {
            ui.print("No camp is spare")?;
        } else {
            let camps = counted(removed.len(), "camp");
            ui.print(format!("{remove} {camps}, which frees {}", DecimalBytes(bytes)))?;
        }
        if !forgotten.is_empty() {
            let tasks = counted(forgotten.len(), "task");
            ui.print(format!(
                "{forget} {tasks} struck over {KEPT_DAYS} days ago: {}",
                names(&forgotten)
            ))?;
        }
        for name in dropped {
            ui.print(format!("{forget} what a landing put back in a camp: {name}"))?;
        }
        if !kept.is_empty() {
            ui.print(format!("Kept, since no base has the work: {}", names(&kept)))?;
            ui.hint("`vx camp gc --discarded` forgets those too, for good");
        }
        Ok(())
    }
}

fn state(slot: &Slot) -> (Tone, &'static str) {
    match slot.state {
        State::Ready if slot.is_idle() => (Tone::Good, "idle"),
        State::Ready => (Tone::Note, "leased"),
        State::Preparing => (Tone::Faint, "preparing"),
        State::Clearing => (Tone::Faint, "clearing"),
        State::SetAside => (Tone::Attention, "set_aside"),
    }
}
