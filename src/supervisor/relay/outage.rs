//! A machine that is out of reach, or that has lost a task's camp.

use std::time::Duration;

use anyhow::{Error, Result};
use jiff::Timestamp;

use super::has_work_for_relay;
use crate::machine::{Machine, OutOfReach};
use crate::progress::LONG_SILENCE;
use crate::project::Project;
use crate::supervisor::Supervisor;
use crate::task::remote::Lost;
use crate::task::remote::work::{Agreement, HomeCamp};
use crate::task::{Activity, Outage, Outcome, Silence, Stage, State, Status, Task, Transition};
use crate::{excerpt, words};

const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Supervisor<'_> {
    /// Waits an outage out, and tells of a loss. Any other `error` is given back.
    pub(super) fn handle_outage_or_loss(&mut self, project: &Project, error: Error) -> Result<()> {
        let task = self.task()?;
        if let Some(Lost(what)) = error.downcast_ref() {
            return self.note_lost(project, what);
        }
        // For a task that has never been there, a cluster that does not answer is likelier a wrong setting.
        let machine =
            task.machine().map(|name| Machine::open(name, &project.home, &self.turn_environment));
        let is_cluster = matches!(machine, Some(Ok(machine)) if machine.cluster().is_some());
        let has_pod = task.internal.remote.as_ref().is_some_and(|notes| notes.pod.is_some());
        match error.downcast_ref() {
            Some(OutOfReach(why)) if has_pod || !is_cluster || task.internal.set_up => {
                self.wait_to_reconnect(why)
            }
            _ => Err(error),
        }
    }

    fn wait_to_reconnect(&mut self, why: &str) -> Result<()> {
        let (now, mut lasted, mut is_news) = (Timestamp::now(), Duration::ZERO, false);
        let task = self.update(|task| {
            let Some(notes) = &mut task.internal.remote else { return Ok(()) };
            is_news = notes.outage.is_none();
            let since = notes.outage.as_ref().map_or(now, |outage| outage.since);
            notes.outage = Some(Outage { since, last_tried: now, why: excerpt::start(why, 200) });
            notes.turn.iter_mut().for_each(|turn| turn.deaths = 0);
            lasted = now.duration_since(since).try_into().unwrap_or_default();
            if lasted >= LONG_SILENCE
                && task.status() == Status::Running
                && !is_told_of_outage(task)
            {
                task.apply(Transition::FallSilent(Silence::OutOfReach))?;
            } else if lasted >= LONG_SILENCE && task.resumes_at().is_some_and(|time| time < now) {
                task.give_up_resuming();
            }
            Ok(())
        })?;
        if let Some(machine) = task.machine().filter(|_| is_news) {
            self.log.note(&format!("{machine} is out of reach: {why}"));
        }
        self.listen((lasted / 4).clamp(SHORTEST_WAIT, LONGEST_WAIT));
        Ok(())
    }

    /// Only news of the soldier counts, since a connection may break again and again before any comes.
    pub(super) fn note_reached(&self) -> Result<()> {
        let mut was_out = false;
        let task = self.update(|task| {
            was_out = task.internal.remote.as_mut().and_then(|notes| notes.outage.take()).is_some();
            if is_told_of_outage(task) {
                if let Some(turn) = task.remote_turn_mut() {
                    turn.mark_outdated();
                }
                task.apply(Transition::Work)?;
            }
            Ok(())
        })?;
        if let Some(machine) = task.machine().filter(|_| was_out) {
            self.log.note(&format!("{machine} is in reach again"));
        }
        Ok(())
    }

    fn note_lost(&mut self, project: &Project, what: &str) -> Result<()> {
        let task = self.task()?;
        let has_begun = task.remote_turn().is_some();
        HomeCamp::lock(project, &task)?.finish_arrival(&self.log)?;
        let cause = match Agreement::of(project, self.id).filter(|_| has_begun) {
            Some(Agreement { at, .. }) => {
                format!(
                    "{what}; its work is here as it stood at {}, and any since is missing",
                    words::local_time(at)
                )
            }
            None => what.to_owned(),
        };
        self.log.note(&cause);
        let lose = |task: &mut Task| {
            // After a recall, it may be on to its next turn.
            let was_followed = task.remote_turn().is_none_or(|turn| turn.stage == Stage::Followed);
            task.forget_remote_turn();
            if was_followed && task.needs_supervisor() {
                task.apply(Transition::EndTurn(Outcome::Interrupted { cause: cause.clone() }))?;
            } else if was_followed && task.resumes_at().is_some() {
                task.give_up_resuming();
            }
            Ok(())
        };
        self.update_and_maybe_unlock(lose, has_work_for_relay).map(drop)
    }
}

fn is_told_of_outage(task: &Task) -> bool {
    *task.state() == State::Running(Activity::Silent(Silence::OutOfReach))
}
