//! Bringing missions into their base.

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use super::outcome::{FixableFailure, Named, Refused};
use super::warm::keep_camps_ready;
use crate::context::Context;
use crate::landing::restack::Restacked;
use crate::landing::together::held_up_by;
use crate::landing::together::journal::{self, HALF_DONE, Held};
use crate::landing::{DryRun, prerequisites, queue};
pub use crate::landing::{Landed, Options};
use crate::store::Listing;
use crate::task::storage::lookup;
use crate::task::strike::{self, Struck};
use crate::task::tries::Group;
use crate::task::{Kind, Records, Status, Target, Targets, Task, TaskName};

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
    pub restacked: Vec<Restacked>,
    /// The groups of tries that were left out, since none of theirs is picked.
    pub unpicked: Vec<TaskName>,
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
    let targets = prerequisites::put_first(match &request.tasks {
        Some(queries) => named(&tasks, queries, request.options.together)?,
        None => all_done(context, &tasks, &mut response)?,
    });
    if request.dry_run {
        if journal::any_is_cut_off(&tasks.project) {
            context.progress.warn(&format!("{HALF_DONE}, which a real landing would finish first"));
        }
        return Ok(dry_run(&targets, &request.options, response, observe));
    }
    let half_done = journal::cut_off(&tasks.project)?;
    for Held { journal, .. } in &half_done {
        context.progress.warn(&format!("{HALF_DONE}, so this finishes it"));
        let mut rest = journal.unlanded(&context.home);
        // Those that were asked for land as was asked.
        rest.retain(|it| targets.iter().all(|asked| asked.task.id != it.task.id));
        let (options, mut finished) = (journal.options()?, Response::default());
        run(
            context,
            &Request { options, ..Request::default() },
            &rest,
            &mut finished,
            &mut observe,
        );
        // A refusal among the others has been told of, and is no failure of this request.
        response.landed.extend(finished.landed);
        response.restacked.extend(finished.restacked);
    }
    run(context, request, &targets, &mut response, &mut observe);
    half_done.into_iter().try_for_each(|it| it.end_unless_half_done(&context.home).map(drop))?;
    Ok(response)
}

fn run(
    context: &Context,
    request: &Request,
    targets: &[Target],
    response: &mut Response,
    observe: &mut impl FnMut(&Task, Event),
) {
    let (mut bases, mut still_needed) = (Vec::new(), Vec::new());
    let restacked = queue::run(targets, &request.options, request.fix, context, |target, event| {
        let task = &target.task;
        match event {
            queue::Event::Fixing(failure) => observe(task, Event::Fixing(failure)),
            queue::Event::Stopped(error) => response.refuse(task, error, &mut *observe),
            queue::Event::Landed(landed) => {
                bases.push((target.project.clone(), landed.base.clone()));
                // Those that need its camp may be the next to land.
                if request.strike && !task.internal.companion_of.is_empty() {
                    still_needed.push((task.id, landed));
                } else {
                    response.finish(target, landed, (request.strike, context), &mut *observe);
                }
            }
        }
    });
    for (id, landed) in still_needed.into_iter().rev() {
        let target = targets.iter().find(|it| it.task.id == id).expect("it was in the queue");
        response.finish(target, landed, (true, context), &mut *observe);
    }
    response.restacked.extend(restacked);
    bases.dedup_by(|one, other| (&one.0.key, &one.1) == (&other.0.key, &other.1));
    for (project, base) in bases {
        keep_camps_ready(context, &project, &base);
    }
}

fn dry_run(
    targets: &[Target],
    options: &Options,
    mut response: Response,
    mut observe: impl FnMut(&Task, Event),
) -> Response {
    let mut dry_run = DryRun::new(options);
    let outcomes: Vec<_> = targets.iter().map(|it| (&it.task, dry_run.land(it))).collect();
    let culprit = outcomes.iter().find(|(_, it)| options.together && it.is_err()).map(|it| it.0);
    for (task, outcome) in outcomes {
        match outcome.and_then(|landed| culprit.map_or(Ok(landed), |it| Err(held_up_by(it)))) {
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

    fn finish(
        &mut self,
        target: &Target,
        landed: Landed,
        (strikes, context): (bool, &Context),
        observe: impl FnOnce(&Task, Event),
    ) {
        let outcome = strikes.then(|| strike::strike(target, strike::Options::default(), context));
        self.has_other_failure |= matches!(outcome, Some(Err(_)));
        let struck = matches!(outcome, Some(Ok(_)));
        observe(&target.task, Event::Landed(&landed, outcome));
        self.landed.push(Named::new(&target.task, Finished { landed, struck }));
    }

    fn refuse(&mut self, task: &Task, error: Error, observe: impl FnOnce(&Task, Event)) {
        let refused = Refused::new(task, &error);
        observe(task, Event::Refused(&refused, error));
        self.refused.push(Named::new(task, refused));
    }
}

/// Each once.
fn named(tasks: &Tasks, queries: &[String], in_any_project: bool) -> Result<Vec<Target>> {
    let (mut targets, mut finder) = (Vec::<Target>::new(), Targets::seen_from(&tasks.project));
    for query in queries {
        let target = if in_any_project {
            let (records, task) = lookup::find_anywhere(&tasks.records(), query)?;
            finder.of(&records, task)?
        } else {
            finder.find(query)?
        };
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
    let unless_unpicked = |(records, task): (Records, Task)| {
        let Some(group) = undecided_group(&records, &task)? else {
            return finder.of(&records, task).map(Some);
        };
        if !response.unpicked.contains(&group.name) {
            response.unpicked.push(group.name);
        }
        Ok(None)
    };
    let listing: Listing<_> = done.map(unless_unpicked).collect();
    context.warn_of_each(&listing.damaged);
    response.has_other_failure = !all_readable || !listing.damaged.is_empty();
    Ok(listing.found)
}

/// That of the task, or of a mission under it, without which it cannot land.
fn undecided_group(records: &Records, task: &Task) -> Result<Option<Group>> {
    match (Group::of(records, task)?.filter(Group::is_undecided), task.parent()) {
        (None, Some(parent)) => {
            records.load(parent.id)?.map_or(Ok(None), |it| undecided_group(records, &it))
        }
        (group, _) => Ok(group),
    }
}
