//! What comes from a soldier and is dealt with alike in a turn, between two, and during the checks.

use std::fs::File;

use anyhow::Result;

use super::Supervisor;
use super::control_socket::Incoming;
use super::soldier::Soldier;
use super::workplace::Workplace;
use crate::exec::ChildEvent;
use crate::harness::{Event, UsageTotals};
use crate::store::UntrustedFolder;
use crate::task::Task;
use crate::task::spending::ledger;

impl Supervisor<'_> {
    pub(super) fn take_in(&self, incoming: Incoming, soldier: &mut Soldier, place: &mut Workplace) {
        match incoming {
            Incoming::Hook(event, hook) => soldier.read(&event, Some(hook)),
            Incoming::Linked(link) => soldier.note_linked(link),
            Incoming::Link(link, event) => soldier.read_link(&link, event),
            Incoming::Child(ChildEvent::Stdout(bytes)) => soldier.read_stdout(&bytes, &self.log),
            Incoming::Child(ChildEvent::Stderr(bytes)) => soldier.read_stderr(&bytes, &self.log),
            Incoming::Child(ChildEvent::Ended(end)) => {
                (soldier.process.pid, soldier.end) = (None, Some(end))
            }
            Incoming::Started(pid) => soldier.process.pid = Some(pid),
            Incoming::PaneClosed => {
                soldier.process.pid = None;
                place.runner.note_pane_closed();
            }
            Incoming::Notify(_) => {}
        }
    }

    /// Acts on an event that means the same between two turns.
    pub(super) fn note_event(&self, event: Event, soldier: &mut Soldier) -> Result<()> {
        match event {
            Event::Conversation(id) => soldier.conversation = Some(id),
            Event::Journal(path)
                if soldier.journal.as_ref().is_none_or(|(its, _)| *its != path) =>
            {
                let home = self.sandbox_home(&self.task()?);
                let journal = path.clone();
                let open = move || match &home {
                    Some(home) => {
                        UntrustedFolder::open(home).ok()?.file(path.strip_prefix(home).ok()?)
                    }
                    None => File::open(&path).ok(),
                };
                soldier.journal = Some((journal, self.socket.follow_journal(open)))
            }
            Event::LimitResets(time) => soldier.limit_resets_at = Some(time),
            Event::Note(note) => self.log.note(&note),
            Event::Warning(warning) => self.warn(&warning)?,
            Event::Used(total) => self.count_usage(soldier, total)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn count_usage(&self, soldier: &mut Soldier, total: UsageTotals) -> Result<()> {
        let counted = std::mem::replace(&mut soldier.counted, total);
        if counted == total {
            return Ok(());
        }
        self.change_usage(|task| task.recount_usage(counted, total))
    }

    /// The ledger follows the record, and so never counts a change that was not made.
    pub(super) fn change_usage(&self, mut change: impl FnMut(&mut Task)) -> Result<()> {
        let mut before = UsageTotals::default();
        let task = self.change(|task| {
            before = task.used();
            change(task);
        })?;
        match ledger::catch_up(&self.records, &task, before) {
            // A relay calls this even when nothing has changed, and a warning each time would fill the log.
            Err(error) if task.used() != before => self.warn(&format!(
                "its usage is missing from `vx usage` and the daily budget: {error}"
            )),
            _ => Ok(()),
        }
    }
}
