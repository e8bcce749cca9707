use std::path::PathBuf;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, arguments, call, tasks};
use crate::ops::decide::{Reply, Request, decide};
use crate::ui::{Text, Ui};

/// Answer a question, or a request for a permission or more budget
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx decide fix-login 2",
    r#"vx decide fix-login "Keep the old cookie name""#,
    "vx decide fix-login --request 5e1f03ab allow",
    r#"vx decide fix-login "deny: use the test database""#,
]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// The answer in words, or an option's number; for a permission, `allow`, `deny`, or `always`, which also allows the same request for the rest of the task; for a budget, `more`
    #[arg(required_unless_present_any = ["answer_file", "dismiss"])]
    answer: Option<String>,

    /// Read the answer from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["answer", "dismiss"])]
    answer_file: Option<PathBuf>,

    /// Refuse unless this is still what it asks; the id is in the wake, and in the task's `decision`
    #[arg(long, value_name = "ID")]
    request: Option<String>,

    /// Give no answer, and settle the task by what it has to show
    #[arg(long, conflicts_with = "answer")]
    dismiss: bool,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Result<Request> {
        let answer =
            || arguments::message("the answer", self.answer.clone(), self.answer_file.as_deref());
        let reply = if self.dismiss { Reply::Dismiss } else { Reply::Answer(answer()?) };
        Ok(Request { task: self.task.clone(), reply, decision: self.request.clone() })
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = self.request()?;
        let task = call(ui, |context| decide(context, &request))?;
        let verb = if self.dismiss { "Dismissed: " } else { "Answered: " };
        tasks::report(ui, self.json, &task, Text::from(verb) + tasks::status_line(&task))
    }
}
