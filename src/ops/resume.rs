//! Going on with an interrupted or failed task, in the same camp and conversation.

use anyhow::{Error, Result, bail};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use crate::context::Context;
use crate::refusal::refusal;
use crate::task::lifecycle::steer::{refuse_struck, start_turn};
use crate::task::{ShownTask, Status};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// With none, every task that is interrupted or failed.
    pub task: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Response {
    pub tasks: Vec<ShownTask>,
    /// Of every task, those that could not be resumed.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

pub fn resume(context: &Context, request: &Request) -> Result<Response> {
    let (tasks, mut response) = (Tasks::to_change(context, "resume")?, Response::default());
    if let Some(query) = &request.task {
        response.tasks.push(resume_one(context, &tasks, query)?);
        return Ok(response);
    }
    for (_, task) in tasks.unstruck()?.0.iter().filter(|(_, task)| task.status().is_resumable()) {
        match resume_one(context, &tasks, &task.id.to_string()) {
            Ok(task) => response.tasks.push(task),
            Err(error) => {
                response.errors.push(error.context(format!("cannot resume {}", task.name)))
            }
        }
    }
    Ok(response)
}

fn resume_one(context: &Context, tasks: &Tasks, query: &str) -> Result<ShownTask> {
    let (target, _lock) = tasks.lock_for_turn(query)?;
    let task = start_turn(&target.records(), &target.task, context, |task| {
        refuse_struck(task)?;
        if !task.status().is_resumable() {
            let refusal = refusal!(
                "{} is {}, and only an interrupted or failed task resumes",
                task.name,
                task.status()
            );
            bail!(match task.status() {
                Status::Blocked => refusal
                    .hint(format!("answer it with `{}`", task.next_command().unwrap_or_default())),
                _ => refusal.hint(format!("tell it more with `{} TEXT`", task.command("prompt"))),
            });
        }
        task.attempt.orders.resume();
        Ok(())
    })?;
    Ok(target.records().show(task))
}
