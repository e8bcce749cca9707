use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, arguments};
use crate::project::Project;
use crate::task::pending_decisions::{self, PendingDecision};
use crate::task::refuse_soldier;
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
        let project = Project::current()?;
        let (verb, decision) = match self.action.unwrap_or(Action::List) {
            Action::List => return list(ui, &project, self.json),
            Action::Add { text, options, recommend } => {
                refuse_soldier(&project.home, "pending add")?;
                let text = arguments::message("the decision", Some(text), None)?;
                project.register()?;
                ("Added ", pending_decisions::add(&project.store, text, options, recommend)?)
            }
            Action::Clear { id } => {
                refuse_soldier(&project.home, "pending clear")?;
                ("Cleared ", pending_decisions::clear(&project.store, &id)?)
            }
        };
        if self.json {
            ui.json(&decision)
        } else {
            ui.print(Text::from(verb) + describe(&decision))
        }?;
        Ok(Exit::Done)
    }
}

fn list(ui: &Ui, project: &Project, json: bool) -> Result<Exit> {
    let listing = pending_decisions::list(&project.store)?;
    ui.warn_of_each(&listing.damaged);
    if json {
        ui.json(&json!({ "pending": listing.found }))?;
    } else if listing.found.is_empty() {
        ui.print("No decision is pending.")?;
    } else {
        listing.found.iter().try_for_each(|decision| ui.print(describe(decision)))?;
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
