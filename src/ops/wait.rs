//! Blocking until tasks have settled.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use crate::context::Context;
use crate::sentinel::{self, Until};
use crate::task::storage::lookup;
use crate::task::{Records, ShownTask, Task, Viewer};
use crate::words::counted;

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
    let until = if request.any { Until::AnySettles } else { Until::AllSettle };
    let timed_out = !sentinel::wait(&mut awaited, until, request.timeout, context.progress)?;

    let mut viewer = Viewer::default();
    let tasks = awaited.into_iter().map(|(records, task)| viewer.show(&records, task));
    let tasks: Vec<_> = tasks.filter(|task| timed_out || !task.status().is_active()).collect();
    let succeeded =
        all_readable && tasks.iter().all(|task| task.state_before_strike().status().is_success());
    Ok(Response { timed_out, tasks, succeeded })
}

/// The tasks, and whether no other was damaged.
fn awaited(here: &Tasks, request: &Request) -> Result<(Vec<(Records, Task)>, bool)> {
    if !request.tasks.is_empty() {
        let found = request.tasks.iter().map(|query| lookup::find(&here.records(), query));
        return Ok((found.collect::<Result<_>>()?, true));
    }
    let (mut tasks, all_readable) = here.unstruck()?;
    let is_news = |(records, task): &(Records, Task)| {
        task.status().is_active() || records.has_waiting_wake(task)
    };
    if request.any && tasks.iter().any(is_news) {
        tasks.retain(is_news);
    }
    Ok((tasks, all_readable))
}
