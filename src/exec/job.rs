//! Running a command to its end: a set-up command, a check or a reviewer.

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::child::{self, ChildEvent, End, Pipes};
use super::{Invocation, Mark};
use crate::excerpt::Tail;
use crate::os::daemon;
use crate::os::watch::Deadline;
use crate::progress::{CANCELLATION_POLL, Cancelled, LONG_SILENCE, Progress};
use crate::store::Log;
use crate::words;

pub struct Job {
    invocation: Invocation,
    log: Option<Log>,
    stream: Option<SyncSender<Vec<u8>>>,
    timeout: Option<Duration>,
    keeps_stderr_apart: bool,
}

pub struct Finished {
    /// None, if its time ran out.
    pub end: Option<End>,
    timeout: Duration,
    /// The end of what it printed.
    pub output: Tail,
    /// Empty unless it was [kept apart](Job::with_stderr_apart).
    pub stderr: Tail,
}

impl Job {
    pub fn new(invocation: Invocation) -> Self {
        Self { invocation, log: None, stream: None, timeout: None, keeps_stderr_apart: false }
    }

    pub fn logged_to(self, log: Log) -> Self {
        Self { log: Some(log), ..self }
    }

    pub fn streamed_to(self, pieces: SyncSender<Vec<u8>>) -> Self {
        Self { stream: Some(pieces), ..self }
    }

    pub fn with_timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// Otherwise both streams are one, so that the output stays in its order.
    pub fn with_stderr_apart(self) -> Self {
        Self { keeps_stderr_apart: true, ..self }
    }

    /// Runs it. On a time-out or a cancellation, all that it has started is ended with it.
    pub fn run(mut self, progress: &dyn Progress) -> Result<Finished> {
        let (mark, deadline) = (Mark::one_run(), Deadline::after(self.timeout));
        mark.put_on(&mut self.invocation.environment);
        let events = self.start()?;
        let timeout = self.timeout;
        let mut finished = Finished::new(None, timeout, Tail::default());
        let mut silence = Silence::new(timeout.is_none());
        if timeout.is_some() {
            progress.allow_silence();
        }
        while let Some(left) = deadline.left() {
            let event = events.recv_timeout(left.min(CANCELLATION_POLL));
            if progress.is_cancelled() {
                mark.end_processes()?;
                bail!(Cancelled);
            }
            let (tail, bytes) = match event {
                Ok(ChildEvent::Stdout(bytes)) => (&mut finished.output, bytes),
                Ok(ChildEvent::Stderr(bytes)) => (&mut finished.stderr, bytes),
                Ok(ChildEvent::Ended(end)) => return Ok(Finished { end: Some(end), ..finished }),
                Err(_) => {
                    silence.report_once(Instant::now(), progress);
                    continue;
                }
            };
            silence = Silence::new(timeout.is_none());
            if let Some(log) = &self.log {
                log.append(&bytes);
            }
            tail.push(&bytes);
            if let Some(pieces) = &self.stream {
                let _ = pieces.send(bytes);
            }
        }
        mark.end_processes().map(|()| finished)
    }

    fn start(&self) -> Result<Receiver<ChildEvent>> {
        let mut command = self.invocation.piped_command(Stdio::null())?;
        let mut joined = None;
        if !self.keeps_stderr_apart {
            let (reader, writer) = io::pipe()?;
            command.stdout(writer.try_clone()?).stderr(writer);
            joined = Some(reader.into());
        }
        let mut process = command.spawn().map_err(|error| self.invocation.cannot_run(error))?;
        drop(command);
        let pipes = Pipes::of(&mut process);
        let pipes = Pipes { stdout: joined.or(pipes.stdout), ..pipes };
        let ((sender, events), log) = (mpsc::sync_channel(4), self.log.clone());
        let report = move |event| drop(sender.send(event));
        child::follow(process, pipes, report, move |pipe| keep_reading(pipe, log.as_ref()))?;
        Ok(events)
    }
}

/// When a job last printed something, until its silence has been reported.
pub struct Silence(Option<Instant>);

impl Silence {
    pub fn new(is_watched: bool) -> Self {
        Self(is_watched.then(Instant::now))
    }

    pub fn report_once(&mut self, now: Instant, progress: &dyn Progress) {
        if self.0.take_if(|since| now - *since >= LONG_SILENCE).is_some() {
            progress.fell_silent();
        }
    }
}

/// Lets a server that the job has left running go on writing, also after this process has ended.
fn keep_reading(pipe: File, log: Option<&Log>) {
    let sink = log.and_then(|log| log.file().ok()).map_or_else(Stdio::null, Stdio::from);
    let mut cat = Command::new("cat");
    daemon::leave_session(cat.current_dir("/").stdin(pipe).stdout(sink).stderr(Stdio::null()));
    let _ = daemon::start(&mut cat);
}

impl Finished {
    /// Of a job that has run elsewhere.
    pub fn new(end: Option<End>, timeout: Option<Duration>, output: Tail) -> Self {
        Self { end, timeout: timeout.unwrap_or_default(), output, stderr: Tail::default() }
    }

    pub fn is_success(&self) -> bool {
        self.end == Some(End::Exited(0))
    }

    /// "exited with status 1".
    pub fn ending(&self) -> String {
        let out_of_time = || format!("ran out of time after {}", words::duration(self.timeout));
        self.end.map_or_else(out_of_time, |end| end.to_string())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::os::environment::Environment;
    use crate::os::processes;

    /// Cancels once the file exists.
    struct CancelsOn<'a>(&'a Path);

    impl Progress for CancelsOn<'_> {
        fn step(&self, _what: &str) {}
        fn warn(&self, _warning: &str) {}
        fn is_cancelled(&self) -> bool {
            self.0.exists()
        }
    }

    fn run(script: &str, folder: &Path, timeout: Duration) -> Result<Finished> {
        let job = Job::new(Invocation::shell(script, folder, &Environment::of_process()));
        job.with_timeout(Some(timeout)).run(&CancelsOn(&folder.join("cancel")))
    }

    #[test]
    fn output_keeps_its_order_and_another_child_keeps_its_exit_status() {
        let folder = tempfile::tempdir().unwrap();
        let mut other = Command::new("sh").args(["-c", "exit 7"]).spawn().unwrap();
        let script = "echo a; echo b >&2; sleep 0.2; echo c; exit 3";
        let finished = run(script, folder.path(), Duration::from_mins(1)).unwrap();

        assert_eq!((finished.end, &*finished.output.text()), (Some(End::Exited(3)), "a\nb\nc\n"));
        assert_eq!(other.wait().unwrap().code(), Some(7));
    }

    #[test]
    fn a_time_out_ends_the_job() {
        let folder = tempfile::tempdir().unwrap();
        let finished = run("sleep 60", folder.path(), Duration::from_millis(50)).unwrap();
        assert_eq!(finished.ending(), "ran out of time after 50ms");
    }

    #[test]
    fn a_long_silence_is_reported_once_unless_there_is_a_time_limit() {
        struct Warnings(std::sync::Mutex<usize>);
        impl Progress for Warnings {
            fn step(&self, _what: &str) {}
            fn warn(&self, _warning: &str) {
                *self.0.lock().unwrap() += 1;
            }
        }
        for (is_watched, expected) in [(true, [0, 1, 1]), (false, [0, 0, 0])] {
            let (mut silence, warnings) = (Silence::new(is_watched), Warnings(0.into()));
            let counts = [14, 15, 90].map(|minutes| {
                silence.report_once(Instant::now() + Duration::from_mins(minutes), &warnings);
                *warnings.0.lock().unwrap()
            });
            assert_eq!(counts, expected);
        }
    }

    #[test]
    fn a_cancellation_ends_all_that_the_job_has_started() {
        let folder = tempfile::tempdir().unwrap();
        let script = "(sleep 60 & echo $! >pid); touch cancel; sleep 60";
        let error = run(script, folder.path(), Duration::from_mins(1)).err().unwrap();

        assert!(error.is::<Cancelled>());
        let orphan = std::fs::read_to_string(folder.path().join("pid")).unwrap();
        assert_eq!(processes::started(orphan.trim().parse().unwrap()), None);
    }
}
