use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::excerpt;
use crate::ops::compare::{Comparison, compare};
use crate::task::work::tally::{Size, Tally};
use crate::task::{Kind, Usage};
use crate::ui::{Table, Text, Tone, Ui};

/// Set rival tries side by side: checks, size, cost and time
#[derive(clap::Args)]
#[command(after_help = examples(&["vx compare faster"]))]
pub struct Args {
    /// The name that the tries were dispatched with, or one of them
    pub(in crate::cli) group: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let comparison = call(ui, |context| compare(context, &self.group))?;
        if self.json {
            return ui.json(&comparison).map(|()| Exit::Done);
        }
        let Comparison { group, tasks, is_undecided } = comparison;
        ui.print(
            tasks.iter().filter_map(last_words).fold(table(&tasks), |all, it| all + "\n\n" + it),
        )?;
        if tasks.iter().any(|it| it.task.kind == Kind::Scout) {
            ui.hint("`vx report TASK` prints a report");
        } else if is_undecided {
            let group = group.quoted();
            ui.hint(format!(
                "`vx diff A B` shows how two differ, and `vx review {group}` does in the browser"
            ));
            ui.hint("`vx pick TASK` keeps one, and strikes the others");
        }
        Ok(Exit::Done)
    }
}

fn table(tries: &[Tally]) -> Text {
    let mut table = Table::new(["NAME", "STATUS", "CHECKS", "SIZE", "COST", "TIME", "SOLDIER"])
        .flexible(&[6, 3]);
    let or_dash = |text: Option<String>| Text::from(text.unwrap_or("-".into()));
    for tally @ Tally { task, size, .. } in tries {
        let tone = if task.fails_checks() { Tone::Bad } else { Tone::Plain };
        table.row([
            tasks::name(task),
            tasks::status(task.outward_status()),
            task.checks_verdict().map_or("-".into(), |verdict| tone.paint(verdict)),
            or_dash(size.map(Size::describe)),
            or_dash(task.usage.as_ref().map(Usage::cost)),
            tally.time().into(),
            task.describe_agent().into(),
        ]);
    }
    table.into()
}

fn last_words(Tally { task, .. }: &Tally) -> Option<Text> {
    let why = task.state().reason().filter(|_| !task.status().is_success());
    let said = task.attempt.output.as_deref().map(|said| excerpt::end(said.trim(), 600));
    let said = said.map(|said| excerpt::quoted(&said));
    let lines: Vec<_> = why.into_iter().chain(said).collect();
    (!lines.is_empty()).then(|| tasks::name(task) + "\n" + lines.join("\n"))
}
