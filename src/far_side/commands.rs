//! Running a step, or a command of the user's, in the camp of another machine's task.

use std::ffi::OsString;
use std::io::Cursor;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Error, Result};

use super::guest_task::{GuestTask, Link};
use crate::camp::{CampRunner, FailedStep, Output, Pool};
use crate::context::Context;
use crate::exec::{End, Invocation, Mark};
use crate::ops::exec;
use crate::os::environment::Environment;
use crate::os::{daemon, shell, socket};
use crate::progress::{CANCELLATION_POLL, Progress};
use crate::project::Step;
use crate::store::TaskId;
use crate::task::Records;
use crate::task::remote::protocol::Reply;
use crate::task::turn::environment;

impl GuestTask<'_> {
    /// The step is ended if the connection is.
    pub fn run_step(
        &mut self,
        run: String,
        timeout: Option<Duration>,
        link: &mut Link,
    ) -> Result<Reply> {
        let (step, id) = (Step { run, timeout, ..Step::default() }, self.id);
        let (pieces, printed) = mpsc::sync_channel(4);
        let cancellation = Cancellation::default();
        let context = self.context.reporting_to(&cancellation);
        let ran = thread::scope(|scope| {
            let running = scope.spawn(|| run_after_set_up(&context, id, &step, pieces));
            let mut pass_on = || loop {
                match printed.recv_timeout(CANCELLATION_POLL) {
                    Ok(piece) => link.send_with(&Reply::Output, Cursor::new(piece))?,
                    // Home sends nothing during a step, so this only notices that it has gone.
                    Err(RecvTimeoutError::Timeout) => drop(link.receive_within(Duration::ZERO)?),
                    Err(RecvTimeoutError::Disconnected) => return anyhow::Ok(()),
                }
            };
            let passed_on = pass_on();
            cancellation.0.store(true, Ordering::Relaxed);
            drop(printed);
            passed_on.and(running.join().expect("a step does not panic"))
        })?;
        self.send_work(link).map(|()| Reply::Ran(ran))
    }

    /// Gives the command's mark, and a script that runs it. Home runs that over a second connection, which
    /// can have a terminal. The script fetches the command from a socket, so no variable shows in `ps`.
    pub fn ready_command(&self, command: Vec<OsString>) -> Result<(Mark, String)> {
        let request = exec::Request { task: self.id.to_string(), command };
        let mut invocation = exec::exec(&self.context, &request)?.invocation;
        let mark = Mark::one_run();
        mark.put_on(&mut invocation.environment);
        let folder = tempfile::tempdir_in(&self.folder)?;
        let path = folder.path().join("socket");
        let listener = socket::listen(&path)?;
        thread::spawn(move || {
            let _folder = folder;
            listener.accept().and_then(|(stream, _)| socket::send(&stream, &invocation))
        });
        let words =
            [daemon::own_binary()?.into(), "remote".into(), "readied".into(), OsString::from(path)];
        Ok((mark, format!("exec {}", shell::line(words))))
    }
}

/// Runs the command that waits at `socket`, in place of this process.
pub fn run_readied(socket: &Path, own: &Environment) -> Error {
    let fetch = || {
        socket::receive::<Invocation>(&socket::connect(socket)?)
            .next()
            .context("the connection has closed")
    };
    match fetch() {
        Ok(mut invocation) => {
            if let Some(term) = own.get("TERM") {
                invocation.environment.set("TERM", term);
            }
            invocation.replace_process()
        }
        Err(error) => error,
    }
}

/// A camp in a new pod has had no set-up yet. Gives how the step ended, unless its time ran out.
fn run_after_set_up(
    context: &Context,
    id: TaskId,
    asked: &Step,
    pieces: SyncSender<Vec<u8>>,
) -> Result<Option<End>> {
    let (project, progress) = (&context.project()?, context.progress);
    let (records, camp) = (Records::of(project), Pool::of(project).ready_camp_of(id)?);
    let (task, camp) = (records.get(id)?, camp.context("its camp is gone")?);
    let settings = task.settings(&project.home)?;
    let runner = environment::runner((project, &task, &camp), &settings, &context.environment);
    let runner = CampRunner { output: Output::Stream(pieces), ..runner };
    if !task.internal.set_up {
        runner.set_up(&settings.setup, progress).context("the set-up has failed")?;
        records.change(id, |task| task.internal.set_up = true)?;
    }
    // A step of the set-up that names its inputs may be skipped.
    let skippable = settings.setup.iter().find(|it| it.run == asked.run && it.inputs.is_some());
    let ran = match skippable {
        Some(step) => runner.set_up([step], progress),
        None => runner.run("step", asked, progress),
    };
    match ran {
        Ok(()) => Ok(Some(End::Exited(0))),
        Err(error) => Ok(error.downcast::<FailedStep>()?.end),
    }
}

#[derive(Default)]
struct Cancellation(AtomicBool);

impl Progress for Cancellation {
    fn step(&self, _what: &str) {}
    fn warn(&self, _warning: &str) {}

    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
