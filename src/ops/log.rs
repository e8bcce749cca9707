//! Showing what a soldier said and did.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use crate::context::Context;
use crate::os::watch::Watch;
use crate::progress;
use crate::store::TaskId;
use crate::task::supervision::liveness;

const PIECE: u64 = 64 << 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub task: String,
    /// Only so many lines from the end.
    pub tail: Option<usize>,
    /// Leave all output out.
    pub brief: bool,
    /// Go on until the task has settled.
    pub follow: bool,
}

#[derive(Serialize)]
pub struct Response {
    id: TaskId,
    log: String,
}

pub fn read(context: &Context, request: &Request) -> Result<Response> {
    let mut log = String::new();
    let id = stream(context, request, |piece| {
        log.push_str(piece);
        Ok(())
    })?;
    Ok(Response { id, log })
}

/// Hands the log to `show` piece by piece.
pub fn stream(
    context: &Context,
    request: &Request,
    mut show: impl FnMut(&str) -> Result<()>,
) -> Result<TaskId> {
    let target = Tasks::to_read(context)?.find(&request.task)?;
    let (records, id) = (target.records(), target.task.id);
    let log = records.log(id);
    let mut log = BufReader::new(if request.brief { log.brief_reader() } else { log.reader() }?);
    if let Some(count) = request.tail {
        show(&String::from_utf8_lossy(&last_lines(&mut log, count)?))?;
    }
    if request.follow {
        let mut watch = Watch::new();
        watch.add(records.store.run(id).path());
        watch.add(&records.store.tasks());
        while liveness::refresh(&records, records.get(id)?)?.status().is_active() {
            show_new(&mut log, &mut show)?;
            progress::refuse_cancelled(context.progress)?;
            watch.wait(Duration::from_secs(1));
        }
    }
    if request.follow || request.tail.is_none() {
        show_new(&mut log, &mut show)?;
    }
    Ok(id)
}

fn last_lines(log: &mut impl BufRead, count: usize) -> Result<Vec<u8>> {
    let mut lines = VecDeque::new();
    loop {
        let mut line = Vec::new();
        if log.read_until(b'\n', &mut line).context("cannot read the log")? == 0 {
            return Ok(lines.into_iter().flatten().collect());
        }
        lines.push_back(line);
        lines.drain(..lines.len().saturating_sub(count));
    }
}

/// Gives whole lines where it can, so that no colour code is cut in two.
fn show_new(log: &mut impl BufRead, show: &mut impl FnMut(&str) -> Result<()>) -> Result<()> {
    loop {
        let mut piece = Vec::new();
        log.take(PIECE).read_to_end(&mut piece).context("cannot read the log")?;
        log.take(PIECE).read_until(b'\n', &mut piece).context("cannot read the log")?;
        if piece.is_empty() {
            return Ok(());
        }
        show(&String::from_utf8_lossy(&piece))?;
    }
}
