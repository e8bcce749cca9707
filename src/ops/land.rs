//! Bringing missions into their base.

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use super::outcome::{FixableFailure, Named, Refused};
use crate::context::Context;
use crate::landing::queue;
pub use crate::landing::{Landed, Options};
use crate::store::Listing;
use crate::task::strike::{self, Struck};
use crate::task::{Kind, Status, Target, Targets, Task};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// With none, every mission that is done and has no pull request, oldest first.
    pub tasks: Option<Vec<String>>,
    pub options: Options,
    /// Have the soldiers fix what they can, and try again.
    pub fix: bool,
    /// Strike each mission once it has landed.
    pub strike: bool,
}

#[derive(Default, Serialize)]
pub struct Response {
    pub landed: Vec<Named<Finished>>,
    pub refused: Vec<Named<Refused>>,
    /// Whether a record could not be read, or a landed mission not struck.
    #[serde(skip)]
    pub has_other_failure: bool,
}

#[derive(Serialize)]
pub struct Finished {
    #[serde(flatten)]
    landed: Landed,
    struck: bool,
}

/// What has become of a mission, as soon as it is known.
pub enum Event<'a> {
    /// The failure goes to its soldier.
    Fixing(&'a FixableFailure),
    Refused(&'a Refused, Error),
    /// With its strike, if that was asked for.
    Landed(&'a Landed, Option<Result<Struck>>),
}

/// One mission that cannot land stops no other.
pub fn land(
    context: &Context,
    request: &Request,
    mut observe: impl FnMut(&Task, Event),
) -> Result<Response> {
    let (tasks, mut response) = (Tasks::to_change(context, "land")?, Response::default());
    let targets = match &request.tasks {
        Some(queries) => named(&tasks, queries)?,
        None => all_done(context, &tasks, &mut response)?,
    };
    queue::run(&targets, &request.options, request.fix, context, |target, event| {
        let task = &target.task;
        match event {
            queue::Event::Fixing(failure) => observe(task, Event::Fixing(failure)),
            queue::Event::Stopped(error) => {
                let refused = Refused::new(task, &error);
                observe(task, Event::Refused(&refused, error));
                response.refused.push(Named::new(task, refused));
            }
            queue::Event::Landed(landed) => {
                let strike =
                    || strike::strike(target, strike::Options::default(), context.progress);
                let outcome = request.strike.then(strike);
                response.has_other_failure |= matches!(outcome, Some(Err(_)));
                let struck = matches!(outcome, Some(Ok(_)));
                observe(task, Event::Landed(&landed, outcome));
                response.landed.push(Named::new(task, Finished { landed, struck }));
            }
        }
    });
    Ok(response)
}

/// Each once.
fn named(tasks: &Tasks, queries: &[String]) -> Result<Vec<Target>> {
    let (mut targets, mut finder) = (Vec::<Target>::new(), Targets::seen_from(&tasks.project));
    for query in queries {
        let target = finder.find(query)?;
        if targets.iter().all(|other| other.task.id != target.task.id) {
            targets.push(target);
        }
    }
    Ok(targets)
}

fn all_done(context: &Context, tasks: &Tasks, response: &mut Response) -> Result<Vec<Target>> {
    let (unstruck, all_readable) = tasks.unstruck()?;
    let done = unstruck.into_iter().filter(|(_, task)| {
        task.kind == Kind::Mission
            && task.status() == Status::Done
            && task.open_pull_request().is_none()
    });
    let mut finder = Targets::seen_from(&tasks.project);
    let listing: Listing<_> =
        done.map(|(records, task)| finder.of(&records, task).map(Some)).collect();
    context.warn_of_each(&listing.damaged);
    response.has_other_failure = !all_readable || !listing.damaged.is_empty();
    Ok(listing.found)
}
