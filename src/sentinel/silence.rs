//! Noticing that a running task's log has stopped growing, whether its soldier, its set-up or its
//! supervisor is what hangs.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;

use crate::progress::LONG_SILENCE;
use crate::store::TaskId;
use crate::task::activity::Doing;
use crate::task::{Activity, Records, Silence, State, Task, Transition};

/// Each task's last activity, and when that was first seen. An [`Instant`] stands still while the
/// laptop is shut, so a night's sleep is no silence.
#[derive(Default)]
pub struct Silences(HashMap<TaskId, (Option<Timestamp>, Instant)>);

impl Silences {
    /// Wakes the commander once for each silence, and takes that back when it ends.
    pub fn check(&mut self, records: &Records, task: &Task, now: Instant) -> Result<()> {
        let was_told = *task.state() == State::Running(Activity::Silent(Silence::NoOutput));
        // Any other state, such as a pause, or a step with a time limit accounts for the quiet.
        if !was_told && (*task.state() != State::WORKING || Doing::of(records, task).may_be_silent)
        {
            self.0.remove(&task.id);
            return Ok(());
        }
        let activity = records.log(task.id).last_activity();
        let (seen, since) = self.0.entry(task.id).or_insert((activity, now));
        let is_active_again = *seen != activity;
        if is_active_again {
            (*seen, *since) = (activity, now);
        }
        let is_due = now.duration_since(*since) >= LONG_SILENCE;
        if (was_told && is_active_again) || (!was_told && is_due) {
            records.update(task.id, |latest| match was_told {
                _ if latest.internal.epoch != task.internal.epoch => Ok(()),
                true => latest.apply(Transition::Work),
                false => latest.apply(Transition::FallSilent(Silence::NoOutput)),
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::queue::{self, Batch};
    use super::*;
    use crate::store::Home;
    use crate::task::Status;

    const NOTICE: &str = "it has shown no sign of life for 15 minutes";

    #[test]
    fn the_commander_is_woken_once_for_each_silence_and_the_task_stays_running() {
        let folder = tempfile::tempdir().unwrap();
        let records = Records::new(&Home::at(folder.path()), &"app-0123abcd".parse().unwrap());
        let (name, base) = ("quiet".parse().unwrap(), "main".parse().unwrap());
        let mut task = Task::new(TaskId::random(), name, String::new(), base, folder.path().into());
        task.apply(Transition::Admit).unwrap();
        records.lock_unstruck().unwrap().add(&task).unwrap();
        let (mut silences, start) = (Silences::default(), Instant::now());
        let mut wakes_at = |minute| {
            let latest = records.get(task.id).unwrap();
            silences.check(&records, &latest, start + Duration::from_mins(minute)).unwrap();
            let waiting = queue::waiting(&records.store).unwrap();
            let batch = Batch::claim(&records.home, &records.store, &waiting, usize::MAX).unwrap();
            let text = batch.text();
            batch.confirm().unwrap();
            text
        };

        assert_eq!([0, 14].map(&mut wakes_at), ["", ""]);
        assert!(
            wakes_at(15)
                .contains(&format!("is silent: {NOTICE}\n  next: look with `vx log quiet`"))
        );
        assert_eq!(wakes_at(90), "");
        assert_eq!(records.get(task.id).unwrap().status(), Status::Running);

        records.log(task.id).note("alive");
        assert_eq!([100, 114].map(&mut wakes_at), ["", ""]);
        assert_eq!(records.get(task.id).unwrap().state().reason(), None);
        assert!(wakes_at(115).contains("is silent"));
    }
}
