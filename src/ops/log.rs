//! Showing what a soldier said and did.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::guards::Tasks;
use crate::context::Context;
use crate::os::watch::Watch;
use crate::progress;
use crate::store::TaskId;
use crate::task::supervision::liveness;

#[derive(Serialize)]
pub struct Response {
    id: TaskId,
    log: String,
}

pub fn read(context: &Context, task: &str) -> Result<Response> {
    let target = Tasks::to_read(context)?.find(task)?;
    let (id, mut bytes) = (target.task.id, Vec::new());
    target.records().log(id).reader()?.read_to_end(&mut bytes).context("cannot read the log")?;
    Ok(Response { id, log: String::from_utf8_lossy(&bytes).into_owned() })
}

/// Hands the log to `show` piece by piece, and to `follow` it goes on until the task has settled.
pub fn stream(
    context: &Context,
    task: &str,
    follow: bool,
    mut show: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let target = Tasks::to_read(context)?.find(task)?;
    let (records, id) = (target.records(), target.task.id);
    let mut log = BufReader::new(records.log(id).reader()?);
    if follow {
        let mut watch = Watch::new();
        watch.add(records.store.run(id).path());
        watch.add(&records.store.tasks());
        while liveness::refresh(&records, records.get(id)?)?.status().is_active() {
            show_new(&mut log, &mut show)?;
            progress::refuse_cancelled(context.progress)?;
            watch.wait(Duration::from_secs(1));
        }
    }
    show_new(&mut log, &mut show)
}

/// Gives whole lines where it can, so that no colour code is cut in two.
fn show_new(log: &mut impl BufRead, show: &mut impl FnMut(&str) -> Result<()>) -> Result<()> {
    const PIECE: u64 = 64 << 10;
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
