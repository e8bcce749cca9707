//! Ending tasks, and clearing their camps and branches.

use std::collections::BTreeMap;

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use super::outcome::as_message;
use super::warm::keep_camps_ready;
use crate::context::Context;
use crate::landing::restack::{self, Restacked};
use crate::landing::{self, pull_request};
use crate::project::Gone;
use crate::task::storage::lookup;
use crate::task::strike;
pub use crate::task::strike::{Options, Struck};
use crate::task::{Status, Target, Targets, companion};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// With none, every task whose work is in its base.
    pub tasks: Option<Vec<String>>,
    pub options: Options,
}

#[derive(Default, Serialize)]
pub struct Response {
    pub dry_run: bool,
    pub struck: Vec<Struck>,
    pub refused: Vec<Refused>,
    pub restacked: Vec<Restacked>,
}

#[derive(Serialize)]
pub struct Refused {
    /// As the request has it.
    task: String,
    #[serde(serialize_with = "as_message")]
    pub error: Error,
}

pub fn strike(context: &Context, request: &Request) -> Result<Response> {
    let (tasks, options) = (Tasks::to_change(context, "strike")?, request.options);
    let mut targets = Targets::seen_from(&tasks.project);
    let queries =
        request.tasks.clone().map_or_else(|| landed(context, &tasks, &mut targets), Ok)?;
    let mut response = Response { dry_run: options.dry_run, ..Response::default() };
    let mut emptied = Vec::new();
    for query in queries {
        let outcome = lookup::find(&tasks.records(), &query).and_then(|(records, task)| {
            match targets.of(&records, task.clone()) {
                Ok(target) => {
                    pull_request::refresh(&target.project, &target.task, context);
                    if !options.dry_run {
                        landing::try_to_clear_up(&target, context);
                    }
                    let struck = strike::strike(&target, options, context)?;
                    emptied.push(target);
                    Ok(struck)
                }
                Err(gone) if gone.is::<Gone>() => strike::strike_without_repository(
                    (&records, &task),
                    &gone,
                    options,
                    context.progress,
                ),
                Err(error) => Err(error),
            }
        });
        match outcome {
            Ok(struck) => response.struck.push(struck),
            Err(error) => response.refused.push(Refused { task: query, error }),
        }
    }
    if !options.dry_run {
        response.restacked = after_strikes(context, &emptied);
    }
    Ok(response)
}

/// Moves the children of the `struck` along, and has their camps made ready for others.
pub(super) fn after_strikes(context: &Context, struck: &[Target]) -> Vec<Restacked> {
    let mut projects: BTreeMap<_, &Target> = BTreeMap::new();
    for target in struck {
        let known = projects.entry(&target.project.key).or_insert(target);
        if !known.task.is_in_stack() {
            *known = target;
        }
    }
    let see_to = |target @ Target { project, task }: &Target| {
        keep_camps_ready(context, project, &task.camp_base);
        restack::around(target, context)
    };
    projects.into_values().flat_map(see_to).collect()
}

/// The ids of the tasks whose work is in, here or by a merged pull request.
fn landed(context: &Context, tasks: &Tasks, targets: &mut Targets) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for (records, task) in tasks.unstruck()?.0 {
        let mut is_in = || {
            let mut target = targets.of(&records, task.clone())?;
            pull_request::refresh(&target.project, &target.task, context);
            target.task = records.get(task.id)?;
            strike::is_landed(&target)
        };
        let is_in = task.status() == Status::Landed
            || is_in().inspect_err(|error| context.progress.warn_of(error)).unwrap_or(false);
        if is_in {
            match companion::refuse_needed(&context.home, &task, true) {
                Ok(()) => ids.push(task.id.to_string()),
                Err(kept) => context.progress.warn_of(&kept),
            }
        }
    }
    Ok(ids)
}
