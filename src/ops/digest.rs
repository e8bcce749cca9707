//! What has happened while the general was away, and what waits for them.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::status::{self, ListedTask};
use super::usage::sheets_since;
use crate::context::Context;
use crate::task::pending_decisions::PendingDecision;
use crate::task::spending::ledger;
use crate::task::{Status, Usage};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// How far back. What still waits is told of however old it is.
    pub since: Duration,
    pub all_projects: bool,
}

#[derive(Default, Serialize)]
pub struct Digest {
    pub since: Timestamp,
    pub landed: Vec<ListedTask>,
    /// Struck without having landed, as a scout is.
    pub struck: Vec<ListedTask>,
    pub waiting: Vec<ListedTask>,
    pub failed: Vec<ListedTask>,
    /// Those that need nobody: they run, or will.
    pub under_way: Vec<ListedTask>,
    pub pending: Vec<PendingDecision>,
    pub usage: Usage,
}

pub fn digest(context: &Context, &Request { since, all_projects }: &Request) -> Result<Digest> {
    let report =
        status::status(context, &status::Request { task: None, with_struck: true, all_projects })?;
    let (since, mut sheets) = sheets_since(context, since)?;
    sheets.retain(|sheet| all_projects || report.tasks.iter().any(|it| it.task.id == sheet.task));

    let mut digest =
        Digest { since, usage: ledger::sum(&sheets), pending: report.pending, ..Digest::default() };
    for listed in report.tasks {
        let task = &listed.task;
        let is_old = task.internal.landed_at.unwrap_or(task.updated_at) < since;
        let section = match task.status() {
            Status::Landed | Status::Struck if is_old => continue,
            _ if task.state_before_strike().status() == Status::Landed => &mut digest.landed,
            Status::Struck => &mut digest.struck,
            _ if task.needs_user_to_start() => &mut digest.waiting,
            _ if task.goes_on() => &mut digest.under_way,
            Status::Failed | Status::Interrupted => &mut digest.failed,
            _ => &mut digest.waiting,
        };
        section.push(listed);
    }
    Ok(digest)
}
