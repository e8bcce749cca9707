mod view;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::status::{self, Report, Request};
use crate::ui::Ui;

/// Show the tasks, with what needs somebody first
#[derive(clap::Args)]
#[command(after_help = examples(&["vx status", "vx status fix-login", "vx status --all-projects --watch"]))]
pub struct Args {
    /// Show one task in full, by its name, its id, or the start of its id
    task: Option<String>,

    /// Include struck tasks
    #[arg(long)]
    all: bool,

    /// Show the tasks of every project
    #[arg(long, conflicts_with = "task")]
    all_projects: bool,

    /// Keep the view up to date, until Ctrl-C
    #[arg(long)]
    watch: bool,

    /// Print JSON
    #[arg(long, conflicts_with = "watch")]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Request {
        Request { task: self.task.clone(), with_struck: self.all, all_projects: self.all_projects }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = self.request();
        if self.watch {
            let mut screen = ui.screen();
            let show = |report: &Report| {
                let warnings = report.damaged.iter().map(|error| format!("\nwarning: {error:#}"));
                screen.show(&warnings.fold(self.view(report), |view, warning| view + warning))
            };
            match call(ui, |context| status::watch(context, &request, show))? {}
        }
        let report = call(ui, |context| status::status(context, &request))?;
        if self.json { ui.json(&report) } else { ui.print(self.view(&report)) }?;
        Ok(Exit::Done)
    }
}
