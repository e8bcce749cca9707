use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::git::FileStat;
use crate::ops::diff::{Request, diff};
use crate::ui::{Table, Text, Tone, Ui};
use crate::words::counted;

/// Show a task's change, with its uncommitted and untracked files
///
/// What has reached the base since the task began is left out. For a task that has landed, this is
/// what landed.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx diff fix-login", "vx diff fix-login --stat", "vx diff faster-1 faster-2"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// Show how this task's work differs from the first one's
    other: Option<String>,

    /// List the files and count their lines, with no patch
    #[arg(long)]
    stat: bool,

    /// Print the commits, the files and the patch as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Request {
        Request {
            task: self.task.clone(),
            other: self.other.clone(),
            with_patch: !self.stat,
            with_files: self.stat || self.json,
        }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let diff = call(ui, |context| diff(context, &self.request()))?;
        if self.json {
            return ui.json(&diff).map(|()| Exit::Done);
        }
        match diff.patch {
            Some(patch) if patch.is_empty() && self.other.is_some() => {
                ui.say(format!("{} has the same files as {}.", diff.name, self.task))
            }
            Some(patch) if patch.is_empty() => {
                ui.say(format!("{} has changed nothing.", diff.name))
            }
            Some(patch) => ui.patch(&patch)?,
            None => {
                let commits = self.other.is_none().then_some(diff.commits.len());
                ui.print(stat(&diff.files.unwrap_or_default(), commits))?
            }
        }
        if diff.uncommitted {
            ui.hint("some of this is not committed");
        }
        Ok(Exit::Done)
    }
}

fn stat(files: &[FileStat], commits: Option<usize>) -> Text {
    let mut table = Table::new(["FILE", "ADDED", "REMOVED"]);
    for FileStat { path, renamed_from, added, removed } in files {
        let from = renamed_from.as_ref().map(|old| format!("{old} → ")).unwrap_or_default();
        let [added, removed] = added.zip(*removed).map_or_else(
            || [Tone::Faint.paint("binary"), Text::default()],
            |(added, removed)| counts(added, removed),
        );
        table.row([(from + path).into(), added, removed]);
    }
    let total = |lines: fn(&FileStat) -> Option<u64>| files.iter().filter_map(lines).sum();
    let [added, removed] = counts(total(|file| file.added), total(|file| file.removed));
    let commits = commits.map(|count| counted(count, "commit") + ", ").unwrap_or_default();
    let sums = format!("{commits}{} changed, ", counted(files.len(), "file"));
    let table = if files.is_empty() { Text::default() } else { Text::from(table) + "\n" };
    table + sums + added + " " + removed
}

fn counts(added: u64, removed: u64) -> [Text; 2] {
    [Tone::Good.paint(format!("+{added}")), Tone::Bad.paint(format!("-{removed}"))]
}
