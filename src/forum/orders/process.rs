//! Each order has a process of its own, as its command would. So git, its hooks and `gh` get the
//! caller's variables, `vx stop` reaches what it runs, and it outlives the server.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::carry_out::carry_out;
use super::order::Order;
use crate::context::Context;
use crate::forum::ids::SessionId;
use crate::forum::review::Review;
use crate::os::environment::Environment;
use crate::os::{daemon, socket};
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
enum Report {
    Step(String),
    Warning(String),
    Done(String),
    Refused { error: String, hints: Vec<String> },
}

impl Request {
    /// Says what was done.
    pub fn run(&self, environment: &Environment, progress: &dyn Progress) -> Result<String> {
        let reports = daemon::outliving("forum-order", &serde_json::to_vec(self)?, environment)?;
        for report in socket::receive_from(BufReader::new(reports)) {
            match report {
                Report::Step(step) => progress.step(&step),
                Report::Warning(warning) => progress.warn(&warning),
                Report::Done(done) => return Ok(done),
                Report::Refused { error, hints } => {
                    bail!(hints.into_iter().fold(Refusal::new(error), Refusal::hint))
                }
            }
        }
        bail!(Refusal::new("the order's process was killed").hint("no work is lost: give it again"))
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
pub fn serve(
    input: impl Read,
    environment: Environment,
    print: impl Fn(&[u8]) + Sync,
) -> Result<()> {
    let request: Request = serde_json::from_reader(input)?;
    let reporter = Reporter(print);
    reporter.report(&match request.run_here(environment, &reporter) {
        Ok(done) => Report::Done(done),
        Err(error) => {
            Report::Refused { error: format!("{error:#}"), hints: Refusal::hints_of(&error) }
        }
    });
    Ok(())
}

struct Reporter<Print>(Print);

impl<Print: Fn(&[u8])> Reporter<Print> {
    fn report(&self, report: &Report) {
        (self.0)(serde_json::json!(report).to_string().as_bytes());
    }
}

impl<Print: Fn(&[u8]) + Sync> Progress for Reporter<Print> {
    fn step(&self, what: &str) {
        self.report(&Report::Step(what.into()));
    }

    fn warn(&self, warning: &str) {
        self.report(&Report::Warning(warning.into()));
    }
}
