//! Listing the pool.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::camp::{self, Pool, Slot};
use crate::context::Context;
use crate::git::BranchName;
use crate::store::TaskId;
use crate::task::{Records, TaskName};

#[derive(Serialize)]
pub struct ListedCamp {
    pub number: u32,
    pub state: State,
    pub leased_by: Option<TaskId>,
    pub task_name: Option<TaskName>,
    pub branch: Option<BranchName>,
    pub path: PathBuf,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Idle,
    Leased,
    Preparing,
    Clearing,
    SetAside,
}

pub fn list(context: &Context) -> Result<Vec<ListedCamp>> {
    let project = context.project()?;
    let (pool, records) = (Pool::of(&project), Records::of(&project));
    let listed = |slot: Slot| ListedCamp {
        number: slot.number,
        state: match slot.state {
            camp::State::Ready if slot.is_idle() => State::Idle,
            camp::State::Ready => State::Leased,
            camp::State::Preparing => State::Preparing,
            camp::State::Clearing => State::Clearing,
            camp::State::SetAside => State::SetAside,
        },
        leased_by: slot.leased_by,
        task_name: slot.leased_by.and_then(|id| Some(records.load(id).ok()??.name)),
        path: pool.path(slot.number),
        branch: slot.branch,
    };
    Ok(pool.slots()?.into_iter().map(listed).collect())
}
