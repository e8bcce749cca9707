//! Running an operation in a process that outlives its caller, and hearing how it goes.

use std::io::{BufReader, Read};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::os::environment::Environment;
use crate::os::{daemon, socket};
use crate::progress::{Progress, refuse_cancelled};

/// One line from that process.
#[derive(Serialize, Deserialize)]
enum Report<Outcome> {
    Step(String),
    Warning(String),
    Outcome(Outcome),
}

/// Has `vx COMMAND` [`serve`] the request. None, if that was killed.
pub fn run<Outcome: DeserializeOwned>(
    command: &str,
    request: &impl Serialize,
    environment: &Environment,
    progress: &dyn Progress,
) -> Result<Option<Outcome>> {
    let reports = daemon::outliving(command, &serde_json::to_vec(request)?, environment)?;
    for report in socket::receive_from(BufReader::new(reports)) {
        match report {
            Report::Step(step) => progress.step(&step),
            Report::Warning(warning) => progress.warn(&warning),
            Report::Outcome(outcome) => return Ok(Some(outcome)),
        }
        refuse_cancelled(progress)?;
    }
    Ok(None)
}

/// The other side of [`run`].
pub fn serve<Request: DeserializeOwned, Outcome: Serialize>(
    input: impl Read,
    print: &Print,
    work: impl FnOnce(Request, &dyn Progress) -> Result<Outcome>,
) -> Result<()> {
    let reporter = Reporter(print);
    reporter.report(&Report::Outcome(work(serde_json::from_reader(input)?, &reporter)?));
    Ok(())
}

/// Prints one line.
pub type Print<'a> = dyn Fn(&[u8]) -> Result<()> + Sync + 'a;

struct Reporter<'a>(&'a Print<'a>);

impl Reporter<'_> {
    fn report(&self, report: &Report<impl Serialize>) {
        // With nobody to read it, the work still goes on.
        let _ = (self.0)(serde_json::json!(report).to_string().as_bytes());
    }
}

impl Progress for Reporter<'_> {
    fn step(&self, what: &str) {
        self.report(&Report::<()>::Step(what.into()));
    }

    fn warn(&self, warning: &str) {
        self.report(&Report::<()>::Warning(warning.into()));
    }
}
