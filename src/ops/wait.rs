//! Blocking until tasks have settled.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::guards::{Tasks, keep_sentinel};
use crate::context::Context;
use crate::os::watch::{Deadline, Watch};
use crate::progress;
use crate::sentinel::{self, Batch, Until};
use crate::task::storage::lookup;
use crate::task::tries::Group;
use crate::task::{Records, ShownTask, Task, Viewer};
use crate::words::counted;

/// What does not fit waits for the next call.
const MOST_WAKE_BYTES: usize = 8000;

/// How soon a cancellation, or a task that was stopped by hand, is noticed.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// With none, all that are not struck.
    pub tasks: Vec<String>,
    /// Return as soon as one has settled.
    pub any: bool,
    pub timeout: Option<Duration>,
}

#[derive(Serialize)]
pub struct Response {
    pub timed_out: bool,
    /// Those that have settled, or after a time-out all.
    pub tasks: Vec<ShownTask>,
    /// Whether each of them is done or further, and no record was damaged.
    #[serde(skip)]
    pub succeeded: bool,
}

/// It takes no wake.
pub fn wait(context: &Context, request: &Request) -> Result<Response> {
    let here = Tasks::to_read(context)?;
    let (mut awaited, all_readable) = awaited(&here, request)?;
    context.progress.step(&format!("Waiting for {}", counted(awaited.len(), "task")));
    let until = match (request.any, &request.tasks[..]) {
        (false, _) => Until::AllSettle,
        (true, []) => Until::AnyWakes,
        (true, _) => Until::AnySettles,
    };
    let timed_out = !sentinel::wait(&mut awaited, until, request.timeout, context.progress)?;
    let shown = awaited.into_iter().filter(|(_, task)| timed_out || !task.is_unsettled());
    Ok(Response::new(shown, timed_out, all_readable))
}

/// As [`wait`], for a caller that nothing else wakes, and so claims its wakes too. With no task named
/// it returns at the first news: a wake, or a task that settles.
pub fn wait_for_wakes(context: &Context, request: &Request) -> Result<(Response, Batch)> {
    let here = Tasks::to_read(context)?;
    let claim = || {
        let drain = || sentinel::drain(&here.project, context.commander(), MOST_WAKE_BYTES);
        if context.is_soldier() { Ok(Batch::default()) } else { drain() }
    };
    if !request.tasks.is_empty() {
        return Ok((wait(context, request)?, claim()?));
    }
    let (deadline, mut watch) = (Deadline::after(request.timeout), Watch::new());
    here.project.register()?;
    let mut were_active = Vec::new();
    loop {
        sentinel::watch_wakes(&here.project, &mut watch);
        // Read first, so that the wake of a task that has settled is in the queue by now.
        let tasks = here.unstruck()?.0;
        let batch = claim()?;
        let goes_on = |(_, task): &&(Records, Task)| {
            task.goes_on() || task.waits_for_rival(tasks.iter().map(|(_, it)| it))
        };
        let active = tasks.iter().filter(goes_on);
        let active: Vec<_> = active.map(|(_, task)| task.id).collect();
        let is_news = |id| {
            (were_active.contains(&id) && !active.contains(&id))
                || batch.notices.iter().any(|notice| notice.id == Some(id))
        };
        let has_news = !batch.notices.is_empty() || were_active.iter().copied().any(is_news);
        let left = deadline.left().filter(|_| !has_news && !active.is_empty());
        let Some(left) = left else {
            let tasks = if has_news { here.unstruck()?.0 } else { tasks };
            let shown = tasks.into_iter().filter(|(_, task)| !has_news || is_news(task.id));
            return Ok((Response::new(shown, !has_news && !active.is_empty(), true), batch));
        };
        context.progress.step(&format!("Waiting for {}", counted(active.len(), "task")));
        were_active = active;
        keep_sentinel(context);
        watch.wait(left.min(POLL_INTERVAL));
        progress::refuse_cancelled(context.progress)?;
    }
}

impl Response {
    fn new(
        tasks: impl Iterator<Item = (Records, Task)>,
        timed_out: bool,
        all_readable: bool,
    ) -> Self {
        let mut viewer = Viewer::default();
        let tasks: Vec<_> = tasks.map(|(records, task)| viewer.show(&records, task)).collect();
        let succeeded = all_readable
            && tasks.iter().all(|task| task.state_before_strike().status().is_success());
        Self { timed_out, tasks, succeeded }
    }
}

/// The tasks, and whether no other was damaged.
fn awaited(here: &Tasks, request: &Request) -> Result<(Vec<(Records, Task)>, bool)> {
    if !request.tasks.is_empty() {
        let found = request.tasks.iter().map(|query| named(&here.records(), query));
        return Ok((found.collect::<Result<Vec<_>>>()?.concat(), true));
    }
    let (mut tasks, all_readable) = here.unstruck()?;
    let is_news =
        |(records, task): &(Records, Task)| task.is_unsettled() || records.has_waiting_wake(task);
    if request.any && tasks.iter().any(is_news) {
        tasks.retain(is_news);
    }
    Ok((tasks, all_readable))
}

/// One task, or the tries of a group.
fn named(here: &Records, query: &str) -> Result<Vec<(Records, Task)>> {
    lookup::find(here, query).map(|found| vec![found]).or_else(|error| {
        let Some(group) = Group::named(here, query)? else { return Err(error) };
        Ok(group.unstruck().map(|task| (group.records.clone(), task.clone())).collect())
    })
}
