//! Telling home how a turn goes: its log, its work, and then its state.

use std::fs;
use std::io::Cursor;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::guest_task::{GuestTask, Link};
use crate::git::CommitId;
use crate::machine::PodStay;
use crate::store::input;
use crate::store::log::{Form, Position};
use crate::task::activity::Doing;
use crate::task::remote::protocol::Reply;
use crate::task::work::proof;
use crate::task::{SoldiersPart, Task};

/// How often uncommitted work is sent during a turn.
const UNCOMMITTED_WORK_INTERVAL: Duration = Duration::from_mins(2);
const LOG_PIECE_BYTES: u64 = 256 << 10;

/// The end of a turn waits for this many pieces of its log, which is more than a whole log has. A server
/// that was left running may write to it without end.
const MOST_PIECES_AFTER_END: u32 = 300;

/// Holds what was last sent.
pub struct Reporter {
    log: [(Form, Position); 2],
    pieces_after_end: u32,
    soldier: Option<SoldiersPart>,
    doing: Doing,
    report_written: Option<SystemTime>,
    /// How things stood when the camp was last looked at, and when that was.
    looked: Option<(Situation, Instant)>,
}

/// When any of this changes, the work in the camp is sent at once.
#[derive(PartialEq)]
struct Situation {
    tip: Option<CommitId>,
    soldier_digest: String,
    are_checks_due: bool,
    is_pod_ending: bool,
}

impl Reporter {
    pub fn new(log: [(Form, Position); 2]) -> Self {
        Self {
            log,
            pieces_after_end: 0,
            soldier: None,
            doing: Doing::default(),
            report_written: None,
            looked: None,
        }
    }

    /// Sends what is new, and says whether there is more.
    pub fn report(&mut self, guest: &mut GuestTask, link: &mut Link) -> Result<bool> {
        // The state is read first and sent last, so that home has all that led to it.
        let task = guest.task()?;
        let (part, mut has_more) = (SoldiersPart::of(&task), false);
        let log = guest.records.log(guest.id);
        for (form, position) in &mut self.log {
            let bytes = log.read_on(*form, position, LOG_PIECE_BYTES)?;
            if !bytes.is_empty() {
                has_more = true;
                link.send_with(&Reply::Log(*form, *position), Cursor::new(bytes))?;
            }
        }
        self.pieces_after_end = if part.is_final() { self.pieces_after_end + 1 } else { 0 };
        if has_more && (1..MOST_PIECES_AFTER_END).contains(&self.pieces_after_end) {
            return Ok(true);
        }
        self.send_work_if_due(guest, &task, &part, link)?;
        self.send_report(guest, &task, link)?;
        let doing = Doing::of(&guest.records, &task);
        if self.doing != doing {
            self.doing = doing.clone();
            link.send(&Reply::Doing(doing))?;
        }
        if self.soldier.as_ref() != Some(&part) {
            let first_port = guest.pool().ready_camp_of(guest.id)?.map(|camp| camp.port);
            link.send(&Reply::Soldier { part: part.clone().into(), first_port })?;
            self.soldier = Some(part);
        }
        Ok(has_more)
    }

    /// It is due with each commit, at each turn's end, every few minutes, and when the pod is told to end.
    fn send_work_if_due(
        &mut self,
        guest: &mut GuestTask,
        task: &Task,
        part: &SoldiersPart,
        link: &mut Link,
    ) -> Result<()> {
        let now = Situation {
            tip: proof::tip(&guest.project.repo, task).ok().flatten(),
            soldier_digest: part.digest(),
            are_checks_due: part.are_checks_due(),
            is_pod_ending: PodStay::is_over(&guest.context.environment),
        };
        if let Some((before, at)) = &self.looked
            && *before == now
            && at.elapsed() < UNCOMMITTED_WORK_INTERVAL
        {
            return Ok(());
        }
        self.looked = Some((now, Instant::now()));
        match guest.send_work(link) {
            // The soldier may be changing the files meanwhile. The next look makes up for this one.
            Err(error) if !part.is_final() => {
                guest.context.progress.warn_of(&error.context("cannot look at its camp"));
                Ok(())
            }
            sent => sent,
        }
    }

    fn send_report(&mut self, guest: &GuestTask, task: &Task, link: &mut Link) -> Result<()> {
        let path = task.report_file(&guest.project.store);
        let written = fs::metadata(&path).and_then(|file| file.modified()).ok();
        if std::mem::replace(&mut self.report_written, written) == written {
            return Ok(());
        }
        let Some(report) = input::bytes(&path)? else { return Ok(()) };
        link.send_with(&Reply::Report, Cursor::new(report))
    }
}
