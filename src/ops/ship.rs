//! Opening a pull request for a mission, after checks and a review.

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use super::outcome::{FixableFailure, Named, Refused};
use crate::context::Context;
pub use crate::landing::PullRequestOptions;
use crate::landing::restack::Restacked;
use crate::landing::ship;
pub use crate::landing::ship::{Options, Shipped};
use crate::task::Task;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub task: String,
    pub options: Options,
}

/// It is either shipped or refused.
#[derive(Default, Serialize)]
pub struct Response {
    pub shipped: Option<Named<Shipped>>,
    pub refused: Option<Named<Refused>>,
    pub restacked: Vec<Restacked>,
}

pub enum Event<'a> {
    /// The failure goes to its soldier.
    Fixing(&'a FixableFailure),
    Refused(&'a Refused, Error),
    Shipped(&'a Shipped),
}

pub fn ship(
    context: &Context,
    request: &Request,
    mut observe: impl FnMut(&Task, Event),
) -> Result<Response> {
    let tasks = Tasks::to_change(context, "ship")?;
    let target = tasks.find(&request.task)?;
    let task = &target.task;
    let fixing = |failure: &FixableFailure| observe(task, Event::Fixing(failure));
    let (shipped, restacked) = ship::ship(&target, &request.options, context, fixing);
    let mut response = Response { restacked, ..Response::default() };
    match shipped {
        Ok(shipped) => {
            observe(&target.reread()?.task, Event::Shipped(&shipped));
            response.shipped = Some(Named::new(task, shipped));
        }
        Err(error) => {
            let refused = Refused::new(task, &error);
            observe(task, Event::Refused(&refused, error));
            response.refused = Some(Named::new(task, refused));
        }
    }
    Ok(response)
}
