//! Bringing missions into their base.

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use super::outcome::{FixableFailure, Named, Refused};
use super::warm::keep_camps_ready;
use crate::context::Context;
use crate::landing::{DryRun, queue};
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
    /// Only say what would land.
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Response {
    pub dry_run: bool,
    pub landed: Vec<Named<Finished>>,
    pub would_land: Vec<Named<Landed>>,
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
    WouldLand(&'a Landed),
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
    if request.dry_run {
        return Ok(dry_run(&targets, &request.options, response, observe));
    }
    queue::run(&targets, &request.options, request.fix, context, |target, event| {
        let task = &target.task;
        match event {
            queue::Event::Fixing(failure) => observe(task, Event::Fixing(failure)),
            queue::Event::Stopped(error) => response.refuse(task, error, &mut observe),
            queue::Event::Landed(landed) => {
                let strike = || strike::strike(target, strike::Options::default(), context);
                let outcome = request.strike.then(strike);
                response.has_other_failure |= matches!(outcome, Some(Err(_)));
                let struck = matches!(outcome, Some(Ok(_)));
                observe(task, Event::Landed(&landed, outcome));
                response.landed.push(Named::new(task, Finished { landed, struck }));
            }
        }
    });
    let base_of =
        |id| response.landed.iter().find(|it| it.id == id).map(|it| &it.outcome.landed.base);
    let mut bases: Vec<_> =
        targets.iter().filter_map(|it| Some((&it.project, base_of(it.task.id)?))).collect();
    bases.dedup_by_key(|(project, base)| (&project.key, *base));
    for (project, base) in bases {
        keep_camps_ready(context, project, base);
    }
    Ok(response)
}

fn dry_run(
    targets: &[Target],
    options: &Options,
    mut response: Response,
    mut observe: impl FnMut(&Task, Event),
) -> Response {
    let mut dry_run = DryRun::new(options);
    for target @ Target { task, .. } in targets {
        match dry_run.land(target) {
            Ok(landed) => {
                observe(task, Event::WouldLand(&landed));
                response.would_land.push(Named::new(task, landed));
            }
            Err(error) => response.refuse(task, error, &mut observe),
        }
    }
    Response { dry_run: true, ..response }
}

impl Response {
    pub fn is_success(&self) -> bool {
        self.refused.is_empty() && !self.has_other_failure
    }

    fn refuse(&mut self, task: &Task, error: Error, observe: impl FnOnce(&Task, Event)) {
        let refused = Refused::new(task, &error);
        observe(task, Event::Refused(&refused, error));
        self.refused.push(Named::new(task, refused));
    }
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
