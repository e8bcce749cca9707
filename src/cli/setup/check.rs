use anyhow::Result;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::refusal::refusal;
use crate::scaffold::check::CommitCheck;
use crate::ui::Ui;

/// Fail if forum pages could get into a commit
///
/// The pre-commit hook runs this.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx check"]))]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let check = CommitCheck::on_next_commit()?;
        let CommitCheck { forum_ignored, staged } = &check;
        if self.json {
            let passed = check.passes();
            ui.json(
                &json!({ "passed": passed, "forum_ignored": forum_ignored, "staged": staged }),
            )?;
        }
        if *forum_ignored == Some(false) {
            let refusal =
                refusal!("git does not ignore .vexillum/forum/, which is for throw-away pages")
                    .hint("`vx upgrade` restores the rule in .vexillum/.gitignore")
                    .hint("if it is there, take out the `!` rule that undoes it");
            ui.error(&refusal.into());
        }
        if !staged.is_empty() {
            let pages = staged.join("\n  ");
            let refusal = refusal!("this commit holds throw-away forum pages:\n  {pages}").hint(
                "`git rm -r --cached -f :/.vexillum/forum` takes them out, and keeps the files",
            );
            ui.error(&refusal.into());
        }
        Ok(Exit::done_if(check.passes()))
    }
}
