use std::time::Duration;

use anyhow::Result;

use super::pending;
use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::ops::digest::{Digest, Request, digest};
use crate::ops::status::ListedTask;
use crate::task::{Decision, RemoteNotes, Status, Usage};
use crate::ui::{Text, Tone, Ui};
use crate::{excerpt, words};

/// Tell what has landed, what waits, what failed, and what it cost
#[derive(clap::Args)]
#[command(after_help = examples(&["vx digest", "vx digest --since 3d --all-projects"]))]
pub struct Args {
    /// How far back, such as 12h or 3d
    #[arg(long, value_name = "DURATION", value_parser = words::parse_duration, default_value = "12h")]
    since: Duration,

    /// Tell of every project
    #[arg(long)]
    all_projects: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = Request { since: self.since, all_projects: self.all_projects };
        let digest = call(ui, |context| digest(context, &request))?;
        if self.json { ui.json(&digest) } else { ui.print(self.view(&digest)) }?;
        Ok(Exit::Done)
    }

    fn view(&self, digest: &Digest) -> Text {
        let lines =
            |tasks: &[ListedTask]| tasks.iter().map(|it| self.describe(it)).collect::<Vec<_>>();
        let sections = [
            ("Landed", lines(&digest.landed)),
            ("Struck", lines(&digest.struck)),
            ("Waiting for you", lines(&digest.waiting)),
            (
                "Decisions that you owe",
                digest.pending.iter().map(|it| Text::from("  ") + pending::describe(it)).collect(),
            ),
            ("Failed", lines(&digest.failed)),
            ("Under way", lines(&digest.under_way)),
        ];
        let used = if digest.usage == Usage::default() {
            "no tokens used".into()
        } else {
            digest.usage.to_string()
        };
        let mut text = Text::from(format!("Since {}: {used}", words::local_time(digest.since)));
        for (heading, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            text +=
                Text::from("\n\n") + Tone::Attention.paint(format!("{heading} ({})", lines.len()));
            text = lines.into_iter().fold(text, |text, line| text + "\n" + line);
        }
        text
    }

    fn describe(&self, listed @ ListedTask { task, .. }: &ListedTask) -> Text {
        let state = task.state_before_strike();
        let parts = [
            state.reason(),
            task.internal.remote.as_ref().and_then(RemoteNotes::describe_outage),
            task.checks_in_brief(),
            tasks::resuming(task),
            task.pull_request_in_brief(),
        ];
        let why = parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let why = excerpt::start(&why.split_whitespace().collect::<Vec<_>>().join(" "), 300);
        let (name, next) = tasks::name_and_next(listed, self.all_projects);
        let line = Text::from("  ") + name + "  " + tasks::status(state.status()) + "  " + why;
        let options = task.open_decision().into_iter().flat_map(Decision::numbered_options);
        let line = options.fold(line, |line, it| line + "\n    " + excerpt::start(&it, 100));
        let next = next.filter(|_| task.status() != Status::Landed);
        next.into_iter().fold(line, |line, next| line + "\n    " + Tone::Note.paint(next))
    }
}
