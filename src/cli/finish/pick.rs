use anyhow::Result;

use super::{outcome, strike};
use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::pick::pick;
use crate::ui::{Tone, Ui};

/// Keep one of several tries, and strike the others
///
/// All must have stopped. `vx restore` brings a struck one back.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx pick faster-2"]))]
pub struct Args {
    /// The try to keep
    pub(in crate::cli) task: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let picked = call(ui, |context| pick(context, &self.task))?;
        if self.json {
            return ui.json(&picked).map(|()| Exit::Done);
        }
        ui.print(Tone::Good.paint("Picked ") + tasks::name(&picked.picked))?;
        picked.struck.iter().try_for_each(|struck| strike::show(ui, struck, false))?;
        outcome::restacked(ui, &picked.restacked)?;
        picked.picked.next_command().inspect(|next| ui.hint(format!("`{next}` is next")));
        Ok(Exit::Done)
    }
}
