//! The two ways in which an agent reads feedback.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::forum::poll::Status;
use crate::forum::unread::Batch;
use crate::forum::{Uid, ops};
use crate::ui::{Text, Tone, Ui};

/// Print the project's unread feedback, which is shown until it is confirmed
#[derive(clap::Args)]
#[command(after_help = examples(&["vx forum inbox", "vx forum inbox --ack 3fa2c19b07de 81c0e4d2aa35"]))]
pub struct Inbox {
    /// First confirm these items as read
    #[arg(long, value_name = "UID", num_args = 1..)]
    ack: Vec<Uid>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Inbox {
    pub(super) fn run(self, ui: &Ui) -> Result<()> {
        let batch = call(ui, |context| ops::inbox(context, &self.ack))?;
        if self.json {
            return ui.json(&batch);
        }
        if batch.items.is_empty() {
            return ui.print("No feedback is unread.");
        }
        let uids: Vec<_> =
            batch.items.iter().map(|entry| entry.sent.item.uid.to_string()).collect();
        let next = format!(
            "act on it, answer with `vx forum reply`, then `vx forum inbox --ack {}`",
            uids.join(" ")
        );
        ui.print(items(&batch)? + field("next_step", next))
    }
}

/// Block until there is feedback, and print it: for an agent that nothing wakes
///
/// What it has printed counts as read. It exits with 124 if the time runs out.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx forum poll plan.html", "vx forum poll --all --timeout 10m"]))]
pub struct Poll {
    /// The page under review
    #[arg(required_unless_present = "all")]
    file: Option<PathBuf>,

    /// Wait on every review of this project; outside one, on every review that has none
    #[arg(long, conflicts_with = "file")]
    all: bool,

    /// Give up after this long, such as 90s or 5m
    #[arg(long, value_name = "DURATION", value_parser = crate::words::parse_duration)]
    timeout: Option<Duration>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Poll {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let outcome = call(ui, |context| ops::poll(context, self.file.as_deref(), self.timeout))?;
        let (status, batch) = (outcome.status, &outcome.batch);
        if self.json {
            ui.json(
                &json!({ "status": status, "items": batch.items, "remaining": batch.remaining }),
            )?;
        } else {
            let next = match status {
                Status::Feedback => "act on it, answer with `vx forum reply`, then poll again",
                Status::Ended => "stop polling, as no review is open",
                Status::Timeout => "poll again",
            };
            ui.print(
                field("status", status.to_string())
                    + "\n"
                    + items(batch)?
                    + field("next_step", next),
            )?;
        }
        outcome.confirm()?;
        Ok(if status == Status::Timeout { Exit::TimedOut } else { Exit::Done })
    }
}

fn field(key: &str, value: impl Into<Text>) -> Text {
    Tone::Faint.paint(format!("{key}: ")) + value
}

/// Each item as `key: value` lines. Free text stands as JSON, so that none can pose as a field.
fn items(batch: &Batch) -> Result<Text> {
    const PLAIN: &[&str] = &["uid", "tag", "from", "queued_by"];
    const OTHERS: &[&str] = &[
        "file",
        "page",
        "prompt",
        "whole",
        "selector",
        "text",
        "target",
        "outdated",
        "attachments",
        "go_ahead",
        "redelivered",
    ];
    let mut text = Text::default();
    for entry in &batch.items {
        let fields = serde_json::to_value(entry)?;
        for key in PLAIN.iter().chain(OTHERS) {
            match &fields[key] {
                Value::Null => {}
                Value::String(word) if PLAIN.contains(key) => text += field(key, word) + "\n",
                value => text += field(key, value.to_string()) + "\n",
            }
        }
        text += "\n";
    }
    if batch.remaining > 0 {
        text += field("remaining", batch.remaining.to_string()) + "\n";
    }
    Ok(text)
}
