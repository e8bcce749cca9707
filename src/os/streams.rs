//! A child's input and output by way of files. Unlike a pipe, a file never fills up, is not held open
//! by a job that the child leaves behind, and does not kill the child once we are gone.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus};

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

/// Runs `command`, and gives the end of what it wrote to stdout and stderr.
pub fn capture(command: &mut Command) -> Result<(ExitStatus, String)> {
    let mut output = input(&RESERVE)?;
    let status = command.stdout(output.try_clone()?).stderr(output.try_clone()?).status();
    let status =
        status.with_context(|| format!("cannot run {}", command.get_program().display()))?;

    // Not up to our offset, which a script's `>/dev/stderr` does not move.
    let (length, mut said) = (output.metadata()?.len(), Tail::default());
    output.rewind()?;
    io::copy(&mut output.take(length), &mut said)?;
    Ok((status, said.text().replace('\0', "")))
}
