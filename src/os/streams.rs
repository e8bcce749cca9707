//! A child's input and output, in ways that never block on the child.
//!
//! Most go by way of files. Unlike a pipe, a file never fills up, is not held open by a job that the
//! child leaves behind, and does not kill the child once we are gone.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Sender};
use std::thread;

use anyhow::{Context, Result};

use crate::excerpt::Tail;

/// Taken in advance, or a child could not say that the disk is full.
const RESERVE: [u8; 8 << 10] = [0; _];

/// A stdin that holds `bytes`.
pub fn input(bytes: &[u8]) -> Result<File> {
    let write = || -> io::Result<File> {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        file.rewind()?;
        Ok(file)
    };
    write().context("cannot write a temporary file")
}

/// A file for a child to write to.
struct Capture(File);

impl Capture {
    fn new() -> Result<Self> {
        input(&RESERVE).map(Self)
    }

    fn stream(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    /// The end of what was written.
    fn text(&self) -> io::Result<String> {
        // Not up to our offset, which a script's `>/dev/stderr` does not move.
        let (mut file, mut said) = (&self.0, Tail::default());
        let length = file.metadata()?.len();
        file.rewind()?;
        io::copy(&mut file.take(length), &mut said)?;
        Ok(said.text().replace('\0', ""))
    }
}

/// Runs `command`, and gives the end of what it wrote to stdout and stderr.
pub fn capture(command: &mut Command) -> Result<(ExitStatus, String)> {
    capture_noting(command, |_| {})
}

/// As [`capture`], and tells `started` the child's process id.
pub fn capture_noting(
    command: &mut Command,
    started: impl FnOnce(u32),
) -> Result<(ExitStatus, String)> {
    let output = Capture::new()?;
    let child = command.stdout(output.stream()?).stderr(output.stream()?).spawn();
    let mut child =
        child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    started(child.id());
    Ok((child.wait()?, output.text()?))
}

/// Writes each line from a thread, since the reader may be slow while its own output needs reading.
/// `done` gets the sink when the sender has been dropped, or the reader has gone.
pub fn line_writer<W: Write + Send + 'static>(mut sink: W, done: fn(W)) -> Sender<String> {
    let (sender, lines) = mpsc::channel::<String>();
    thread::spawn(move || {
        let _ = lines.iter().try_for_each(|line| sink.write_all((line + "\n").as_bytes()));
        done(sink);
    });
    sender
}
