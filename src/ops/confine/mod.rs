//! Running one command in a camp's sandbox. All that `vx` runs in a sandboxed camp comes through here.

mod camp;
mod refusals;

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use self::camp::ConfinedCamp;
pub use self::camp::Request;
use crate::camp::Pool;
use crate::exec::End;
use crate::os::environment::Environment;
use crate::progress::{Progress, Unheard};
use crate::sandbox::outer::{self, Run};
use crate::sandbox::{self, Logins};
use crate::task::Records;
use crate::task::work::sandboxed;

/// How long a commit that could not be brought out is left alone.
const AFTER_FAILURE: Duration = Duration::from_secs(10);

/// Runs the command with no network.
pub fn confine_offline(caller: &Environment, request: &Request) -> Result<End> {
    outer::run_offline(&ConfinedCamp::open(caller, request)?.policy()?, &request.command)
}

/// `caller` has the command's variables [wrapped](sandbox::wrap) in it.
pub fn confine(caller: &Environment, request: &Request) -> Result<End> {
    let confined = ConfinedCamp::open(caller, request)?;
    let (pool, mut policy) = (Pool::of(&confined.project), confined.policy()?);
    let git =
        pool.private_git(confined.slot)?.context("the camp is not a worktree that vx made")?;
    let log = confined.task.as_ref().map(|task| Records::of(&confined.project).log(task.id));
    let log = log.as_ref().map_or(&Unheard as &dyn Progress, |log| log);
    confined.prepare(&mut policy, &git, log)?;

    let mut logins = Logins::lend(&policy)?;
    let run = Run {
        command: &request.command,
        variables: &sandbox::meant_for_inside(caller),
        ports: pool.camp(confined.slot)?.ports(),
        on_refusal: match &confined.task {
            Some(task) => {
                Box::new(refusals::reporter(Records::of(&confined.project), task.id, policy.needs))
            }
            None => Box::new(drop),
        },
    };
    // What fails here is tried again by whoever needs the work next, who can also say so.
    let mut next_try = Instant::now();
    let end = outer::run(&policy, run, || {
        let _ = logins.keep_in_step();
        if Instant::now() >= next_try && git.has_moved() && git.reconcile(log).is_err() {
            next_try = Instant::now() + AFTER_FAILURE;
        }
    })?;
    logins.take_back().unwrap_or_else(|error| log.warn_of(&error));
    let _ =
        confined.task.as_ref().map(|task| sandboxed::collect_files(&confined.project.store, task));
    let _ = git.reconcile(log);
    Ok(end)
}
