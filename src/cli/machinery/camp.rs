use anyhow::Result;
use clap::Subcommand;
use indicatif::DecimalBytes;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::camps::{self, State};
use crate::ops::gc::{self, Collected, KEPT_DAYS};
use crate::ops::warm::{Warmed, warm};
use crate::ui::{Table, Text, Tone, Ui};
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
    /// A task is forgotten, with its log and its snapshots, only if its work is in its base. On your
    /// other machines, the camps and pods that no task needs are removed too.
    #[command(after_help = examples(&["vx camp gc --dry-run", "vx camp gc --all"]))]
    Gc {
        /// Remove every idle camp, not only those beyond `keep_camps`, and all that is kept warm on other machines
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
        match self.command {
            Command::List => self.list(ui)?,
            Command::Warm { count } => self.warm(ui, count)?,
            Command::Gc { all, discarded, dry_run } => {
                self.gc(ui, &gc::Request { all, discarded, dry_run })?
            }
        }
        Ok(Exit::Done)
    }

    fn list(&self, ui: &Ui) -> Result<()> {
        let camps = call(ui, camps::list)?;
        if self.json {
            return ui.json(&json!({ "camps": camps }));
        }
        if camps.is_empty() {
            ui.say("There are no camps yet.");
            ui.hint("`vx dispatch` makes one when it needs to, and `vx camp warm` ahead of that");
            return Ok(());
        }
        let mut table = Table::new(["CAMP", "STATE", "TASK", "PATH"]).flexible(&[2]);
        for camp in camps {
            let task = camp
                .task_name
                .map(|name| name.to_string())
                .or(camp.leased_by.map(|id| id.to_string()));
            table.row([
                camp.number.to_string().into(),
                state(camp.state),
                Tone::Strong.paint(task.unwrap_or_default()),
                camp.path.display().to_string().into(),
            ]);
        }
        ui.print(table)
    }

    fn warm(&self, ui: &Ui, count: Option<u16>) -> Result<()> {
        let warmed @ Warmed { made, idle, keep_camps } = call(ui, |context| warm(context, count))?;
        if self.json {
            return ui.json(&warmed);
        }
        ui.print(format!("Made {}; {idle} idle now", counted(made, "camp")))?;
        if idle > keep_camps {
            ui.hint(format!(
                "the pool shrinks back to {keep_camps}, unless you raise `keep_camps`"
            ));
        }
        Ok(())
    }

    fn gc(&self, ui: &Ui, request: &gc::Request) -> Result<()> {
        let collected = call(ui, |context| gc::collect(context, request))?;
        if self.json {
            return ui.json(&collected);
        }
        let Collected { dry_run, removed, bytes, forgotten, kept, dropped, remote } = collected;
        let [remove, forget] =
            if dry_run { ["Would remove", "Would forget"] } else { ["Removed", "Forgot"] };
        let names = |tasks: &[gc::Named]| {
            tasks.iter().map(|task| task.name.as_str()).collect::<Vec<_>>().join(", ")
        };
        if removed.is_empty() {
            ui.print("No camp is spare")?;
        } else {
            let camps = counted(removed.len(), "camp");
            ui.print(format!("{remove} {camps}, which frees {}", DecimalBytes(bytes)))?;
        }
        for stray in remote {
            ui.print(format!("{remove} {stray}"))?;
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

fn state(state: State) -> Text {
    match state {
        State::Idle => Tone::Good.paint("idle"),
        State::Leased => Tone::Note.paint("leased"),
        State::Preparing => Tone::Faint.paint("preparing"),
        State::Clearing => Tone::Faint.paint("clearing"),
        State::SetAside => Tone::Attention.paint("set aside"),
    }
}
