//! Each order has a process of its own, as its command would. So git, its hooks and `gh` get the
//! caller's variables, `vx stop` reaches what it runs, and it outlives the server.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::carry_out::carry_out;
use super::order::Order;
use crate::context::{Context, outliving};
use crate::forum::ids::SessionId;
use crate::forum::review::Review;
use crate::os::environment::Environment;
use crate::progress::Progress;
use crate::refusal::Refusal;
use crate::task::storage::board_notes;

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub review: SessionId,
    pub folder: PathBuf,
    pub order: Order,
}

#[derive(Serialize, Deserialize)]
enum Outcome {
    Done(String),
    Refused { error: String, hints: Vec<String> },
}

impl Request {
    /// Says what was done.
    pub fn run(&self, environment: &Environment, progress: &dyn Progress) -> Result<String> {
        match outliving::run("forum-order", self, environment, progress)? {
            Some(Outcome::Done(done)) => Ok(done),
            Some(Outcome::Refused { error, hints }) => {
                bail!(hints.into_iter().fold(Refusal::new(error), Refusal::hint))
            }
            None => bail!(
                Refusal::new("the order's process was killed")
                    .hint("no work is lost: give it again")
            ),
        }
    }

    fn run_here(self, environment: Environment, progress: &dyn Progress) -> Result<String> {
        let context = Context::new(environment, Some(self.folder), progress)?;
        let review = Review::new(&context.home, self.review);
        let project = review.session()?.project(&context.home)?;
        let target = self.order.target(&project)?;
        let done = carry_out(&context, &review, &self.order.action, target.as_ref())?;
        board_notes::add(&context.home.project(&project.key), done.clone())
            .unwrap_or_else(|error| progress.warn_of(&error));
        Ok(done)
    }
}

/// The other side of [`Request::run`].
pub fn serve(input: impl Read, environment: Environment, print: &outliving::Print) -> Result<()> {
    outliving::serve(input, print, |request: Request, progress| {
        Ok(match request.run_here(environment, progress) {
            Ok(done) => Outcome::Done(done),
            Err(error) => {
                Outcome::Refused { error: format!("{error:#}"), hints: Refusal::hints_of(&error) }
            }
        })
    })
}
