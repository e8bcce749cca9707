use std::path::PathBuf;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, arguments, call, tasks};
use crate::ops::decide::{Reply, Request, decide};
use crate::ui::{Text, Ui};

/// Answer a soldier's question, or its request for a permission
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx decide fix-login 2",
    r#"vx decide fix-login "Keep the old cookie name""#,
    "vx decide fix-login allow",
    r#"vx decide fix-login "deny: use the test database""#,
]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// The answer in words, or an option's number; for a permission, `allow` or `deny`
    #[arg(required_unless_present_any = ["answer_file", "dismiss"])]
    answer: Option<String>,

    /// Read the answer from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["answer", "dismiss"])]
    answer_file: Option<PathBuf>,

    /// Give no answer, and settle the task by what it has to show
    #[arg(long, conflicts_with = "answer")]
    dismiss: bool,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let (reply, verb) = if self.dismiss {
            (Reply::Dismiss, "Dismissed: ")
        } else {
            let answer =
                arguments::message("the answer", self.answer, self.answer_file.as_deref())?;
            (Reply::Answer(answer), "Answered: ")
        };
        let task = call(ui, |context| decide(context, &Request { task: self.task, reply }))?;
        tasks::report(ui, self.json, &task, Text::from(verb) + tasks::status_line(&task))
    }
}
