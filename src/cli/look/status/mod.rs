mod view;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result};
use jiff::Timestamp;
use serde::Serialize;

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::os::watch::Watch;
use crate::project::Project;
use crate::sentinel;
use crate::store::Home;
use crate::task::lifecycle::stop;
use crate::task::pending_decisions::{self, PendingDecision};
use crate::task::storage::lookup;
use crate::task::{Records, Task};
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

/// What one look has found.
#[derive(Default)]
struct StatusReport {
    project_root: Option<PathBuf>,
    tasks: Vec<(Records, Task)>,
    pending: Vec<PendingDecision>,
    damaged: Vec<Error>,
}

#[derive(Serialize)]
struct Json<'a> {
    generated_at: Timestamp,
    project_root: &'a Option<PathBuf>,
    tasks: Vec<&'a Task>,
    pending: &'a [PendingDecision],
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let home = Home::locate()?;
        let here = (!self.all_projects).then(Project::current).transpose()?;
        if self.watch {
            return self.keep_watch(ui, &home, here.as_ref());
        }
        let report = self.report(&home, here.as_ref())?;
        ui.warn_of_each(&report.damaged);
        if here.as_ref().is_some_and(|project| project.repo.has_cut_off_landing()) {
            ui.warn("a landing was killed, and may have left half a mission in your checkout");
            ui.hint("`vx doctor --fix` takes that back, as does the next `vx land`");
        }
        if self.json {
            let tasks = report.tasks.iter().map(|(_, task)| task).collect();
            let StatusReport { project_root, pending, .. } = &report;
            ui.json(&Json { generated_at: Timestamp::now(), project_root, tasks, pending })?;
        } else {
            ui.print(self.view(&report))?;
        }
        Ok(Exit::Done)
    }

    fn keep_watch(&self, ui: &Ui, home: &Home, here: Option<&Project>) -> Result<Exit> {
        let (mut watch, mut screen) = (Watch::new(), ui.screen());
        loop {
            let report = self.report(home, here)?;
            for folder in report
                .tasks
                .iter()
                .map(|(records, _)| records.store.tasks())
                .collect::<std::collections::BTreeSet<_>>()
            {
                watch.add(&folder);
            }
            let warnings = report.damaged.iter().map(|error| format!("\nwarning: {error:#}"));
            screen.show(&warnings.fold(self.view(&report), |view, warning| view + warning))?;
            sentinel::ensure(home)?;
            watch.wait(Duration::from_secs(1));
        }
    }

    fn report(&self, home: &Home, here: Option<&Project>) -> Result<StatusReport> {
        let mut report = StatusReport {
            project_root: here.map(|project| project.root.clone()),
            ..StatusReport::default()
        };
        if let Some((query, here)) = self.task.as_ref().zip(here) {
            let (records, task) = lookup::find(&Records::of(here), query)?;
            let task = stop::refresh(&records, task)?;
            report.tasks.push((records, task));
            return Ok(report);
        }
        for key in here.map_or_else(|| home.projects(), |project| Ok(vec![project.key.clone()]))? {
            let records = Records::new(home, &key);
            let (tasks, pending) =
                (lookup::list_tasks(&records, self.all)?, pending_decisions::list(&records.store)?);
            // Among all projects, a task that was sent into another project shows under its own.
            report.tasks.extend(
                tasks.found.into_iter().filter(|(its, _)| here.is_some() || its.key == key),
            );
            report.pending.extend(pending.found);
            report.damaged.extend(tasks.damaged.into_iter().chain(pending.damaged));
        }
        report.tasks.sort_by_cached_key(|(_, task)| (task.status(), task.created_at));
        Ok(report)
    }
}
