//! Naming the folder of a task's camp.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::guards::Tasks;
use crate::context::Context;
use crate::store::TaskId;

#[derive(Serialize)]
pub struct Response {
    id: TaskId,
    pub camp_path: PathBuf,
}

pub fn path(context: &Context, task: &str) -> Result<Response> {
    let task = Tasks::to_read(context)?.find(task)?.task;
    Ok(Response { id: task.id, camp_path: task.camp()?.to_owned() })
}
