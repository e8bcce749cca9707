//! Ending tasks, and clearing their camps and branches.

use std::collections::BTreeMap;

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use super::outcome::as_message;
use super::warm::keep_camps_ready;
use crate::context::Context;
use crate::landing::{self, pull_request};
use crate::project::Gone;
use crate::task::storage::lookup;
use crate::task::strike;
pub use crate::task::strike::{Options, Struck};
use crate::task::{Status, Target, Targets};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// With none, every task whose work is in its base.
    pub tasks: Option<Vec<String>>,
    pub options: Options,
}

#[derive(Serialize)]
pub struct Response {
    pub dry_run: bool,
    pub struck: Vec<Struck>,
    pub refused: Vec<Refused>,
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
    let mut response =
        Response { dry_run: options.dry_run, struck: Vec::new(), refused: Vec::new() };
    let mut emptied = BTreeMap::new();
    for query in queries {
        let outcome = lookup::find(&tasks.records(), &query).and_then(|(records, task)| {
            match targets.of(&records, task.clone()) {
                Ok(target) => {
                    pull_request::refresh(&target.project, &target.task, context);
                    if !options.dry_run {
                        landing::try_to_clear_up(&target, context);
                    }
                    let struck = strike::strike(&target, options, context)?;
                    emptied.insert(records.key.clone(), target);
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
    for Target { project, task } in emptied.values().filter(|_| !options.dry_run) {
        keep_camps_ready(context, project, &task.camp_base);
    }
    Ok(response)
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
        if task.status() == Status::Landed
            || is_in().inspect_err(|error| context.progress.warn_of(error)).unwrap_or(false)
        {
            ids.push(task.id.to_string());
        }
    }
    Ok(ids)
}
