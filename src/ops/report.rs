//! Reading a scout's report.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::guards::Tasks;
use crate::context::Context;
use crate::refusal::{ErrorKind, refusal};
use crate::store::{TaskId, input};
use crate::task::Kind;
use crate::task::storage::lookup;

#[derive(Serialize)]
pub struct Response {
    id: TaskId,
    path: PathBuf,
    pub report: String,
}

/// It outlives a strike, and the task's repository.
pub fn report(context: &Context, task: &str) -> Result<Response> {
    let (records, task) = lookup::find(&Tasks::to_read(context)?.records(), task)?;
    let path = task.report_file(&records.store);
    let bytes = input::bytes(&path)?.filter(|bytes| !bytes.is_empty()).with_context(|| {
        let refusal = match task.kind {
            Kind::Mission => refusal!("{} is a mission, and has written no report", task.name)
                .hint(format!("`{}` shows its work", task.command("diff"))),
            Kind::Scout => refusal!("{} is {}, and has no report", task.name, task.status())
                .hint(format!("`{} --brief` shows what it has done", task.command("log"))),
        };
        refusal.of_kind(ErrorKind::NotFound)
    })?;
    Ok(Response { id: task.id, path, report: encoding_rs::UTF_8.decode(&bytes).0.into_owned() })
}
