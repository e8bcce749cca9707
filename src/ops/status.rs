//! Showing the tasks, with what needs somebody first.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::guards::{keep_sentinel, revive_followers};
use crate::context::Context;
use crate::landing::together::journal;
use crate::os::watch::Watch;
use crate::progress;
use crate::project::Project;
use crate::refusal::{Refusal, refusal};
use crate::store::ProjectKey;
use crate::task::pending_decisions::{self, PendingDecision};
use crate::task::storage::lookup;
use crate::task::supervision::liveness;
use crate::task::{Records, ShownTask, Status, Task, Usage, Viewer};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// Only this one.
    pub task: Option<String>,
    pub with_struck: bool,
    pub all_projects: bool,
}

#[derive(Default, Serialize)]
pub struct Report {
    generated_at: Timestamp,
    project_root: Option<PathBuf>,
    pub tasks: Vec<ListedTask>,
    pub pending: Vec<PendingDecision>,
    /// Of these tasks together.
    pub usage: Usage,
    #[serde(skip)]
    pub damaged: Vec<Error>,
}

#[derive(Serialize)]
pub struct ListedTask {
    #[serde(flatten)]
    pub task: ShownTask,
    #[serde(skip)]
    pub project: ProjectKey,
    /// When a running task's soldier was last heard from.
    #[serde(skip)]
    pub last_activity: Option<Timestamp>,
}

pub fn status(context: &Context, request: &Request) -> Result<Report> {
    let here = request.project(context)?;
    let report = report(context, request, here.as_ref())?;
    context.warn_of_each(&report.damaged);
    if here.as_ref().is_some_and(journal::any_is_cut_off) {
        let warning = Refusal::new(journal::HALF_DONE).hint(journal::HOW_TO_FINISH);
        context.progress.warn_of(&warning.into());
    }
    if here.is_some_and(|project| project.repo.has_cut_off_landing()) {
        let warning =
            refusal!("a landing was killed, and may have left half a mission in your checkout")
                .hint("`vx doctor --fix` takes that back, as does the next `vx land`");
        context.progress.warn_of(&warning.into());
    }
    Ok(report)
}

/// Hands `show` a new report whenever there may be news, until it fails or is cancelled.
pub fn watch(
    context: &Context,
    request: &Request,
    mut show: impl FnMut(&Report) -> Result<()>,
) -> Result<Infallible> {
    let (here, mut watch) = (request.project(context)?, Watch::new());
    loop {
        let report = report(context, request, here.as_ref())?;
        for key in report.tasks.iter().map(|listed| &listed.project).collect::<BTreeSet<_>>() {
            watch.add(&context.home.project(key).tasks());
        }
        show(&report)?;
        progress::refuse_cancelled(context.progress)?;
        watch.wait(Duration::from_secs(1));
    }
}

impl Request {
    fn project(&self, context: &Context) -> Result<Option<Project>> {
        let here = (!self.all_projects).then(|| context.project()).transpose()?;
        Ok(here.inspect(|project| revive_followers(context, project)))
    }
}

fn report(context: &Context, request: &Request, here: Option<&Project>) -> Result<Report> {
    let mut report = Report {
        generated_at: Timestamp::now(),
        project_root: here.map(|project| project.root.clone()),
        ..Report::default()
    };
    let filled = match request.task.as_ref().zip(here) {
        Some((query, here)) => report.add_one(here, query),
        None => report.add_all(context, here, request.with_struck),
    };
    report.usage = report.tasks.iter().filter_map(|it| it.task.usage.as_ref()).sum();
    keep_sentinel(context);
    filled.map(|()| report)
}

impl Report {
    fn add_one(&mut self, here: &Project, query: &str) -> Result<()> {
        let (records, task) = lookup::find(&Records::of(here), query)?;
        let task = liveness::refresh(&records, task)?;
        self.tasks.push(ListedTask::new((records, task), &mut Viewer::default()));
        Ok(())
    }

    fn add_all(
        &mut self,
        context: &Context,
        here: Option<&Project>,
        with_struck: bool,
    ) -> Result<()> {
        let mut viewer = Viewer::default();
        for key in
            here.map_or_else(|| context.home.projects(), |project| Ok(vec![project.key.clone()]))?
        {
            let records = Records::new(&context.home, &key);
            let (tasks, pending) = (
                lookup::list_tasks(&records, with_struck)?,
                pending_decisions::list(&records.store)?,
            );
            // Among all projects, a task that was sent into another project shows under its own.
            let shown = tasks.found.into_iter().filter(|(its, _)| here.is_some() || its.key == key);
            self.tasks.extend(shown.map(|found| ListedTask::new(found, &mut viewer)));
            self.pending.extend(pending.found);
            self.damaged.extend(tasks.damaged.into_iter().chain(pending.damaged));
        }
        self.tasks.sort_by_cached_key(|ListedTask { task, .. }| (task.status(), task.created_at));
        Ok(())
    }
}

impl ListedTask {
    fn new((records, task): (Records, Task), viewer: &mut Viewer) -> Self {
        let is_running = task.status() == Status::Running;
        let last_activity = is_running.then(|| records.log(task.id).last_activity()).flatten();
        Self { task: viewer.show(&records, task), project: records.key, last_activity }
    }
}
