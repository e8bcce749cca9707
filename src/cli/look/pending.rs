use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::pending::{self, PendingDecision, Request};
use crate::ui::{Text, Tone, Ui};

/// Keep the decisions that the general owes
#[derive(clap::Args)]
#[command(after_help = examples(&[
    r#"vx pending add "Keep the v1 API?" --option keep --option drop --recommend keep"#,
    "vx pending list",
    "vx pending clear 3fa2c1",
]))]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Write a decision down
    #[command(after_help = examples(&[r#"vx pending add "Keep the v1 API?" --option keep --option drop"#]))]
    Add {
        /// What is to be decided
        text: String,

        /// A possible answer; may be repeated
        #[arg(long = "option", value_name = "OPTION")]
        options: Vec<String>,

        /// The option that you recommend
        #[arg(long, value_name = "OPTION")]
        recommend: Option<String>,
    },
    /// Show the open decisions, which is the default
    #[command(after_help = examples(&["vx pending list --json"]))]
    List,
    /// Forget a decision that has been made
    #[command(after_help = examples(&["vx pending clear 3fa2c1"]))]
    Clear {
        /// The decision's id, or the start of it
        id: String,
    },
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let (verb, decision) = match self.action.unwrap_or(Action::List) {
            Action::List => return list(ui, self.json),
            Action::Add { text, options, recommend } => (
                "Added ",
                call(ui, |context| pending::add(context, Request { text, options, recommend }))?,
            ),
            Action::Clear { id } => ("Cleared ", call(ui, |context| pending::clear(context, &id))?),
        };
        if self.json {
            ui.json(&decision)
        } else {
            ui.print(Text::from(verb) + describe(&decision))
        }?;
        Ok(Exit::Done)
    }
}

fn list(ui: &Ui, json: bool) -> Result<Exit> {
    let decisions = call(ui, pending::list)?;
    if json {
        ui.json(&json!({ "pending": decisions }))?;
    } else if decisions.is_empty() {
        ui.print("No decision is pending.")?;
    } else {
        decisions.iter().try_for_each(|decision| ui.print(describe(decision)))?;
    }
    Ok(Exit::Done)
}

pub(super) fn describe(decision: &PendingDecision) -> Text {
    let mut text = Tone::Faint.paint(&decision.id) + "  " + &decision.text;
    if !decision.options.is_empty() {
        text += format!(" [{}]", decision.options.join(" | "));
    }
    if let Some(recommend) = &decision.recommend {
        text += Tone::Faint.paint(format!(" (recommended: {recommend})"));
    }
    text
}
