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
    use crate::progress::{Phase, Progress, Unheard};
    use crate::store::Home;
    use crate::task::activity::{ActivityFile, TaskProgress};
    use crate::task::{Outcome, Status};

    const NOTICE: &str = "it has shown no sign of life for 15 minutes";

    fn running_task() -> (tempfile::TempDir, Records, Task) {
        let folder = tempfile::tempdir().unwrap();
        let records = Records::new(&Home::at(folder.path()), &"app-0123abcd".parse().unwrap());
        let (name, base) = ("quiet".parse().unwrap(), "main".parse().unwrap());
        let mut task = Task::new(TaskId::random(), name, String::new(), base, folder.path().into());
        task.apply(Transition::Admit).unwrap();
        records.lock_unstruck().unwrap().add(&task).unwrap();
        std::fs::create_dir_all(records.store.run(task.id).path()).unwrap();
        (folder, records, task)
    }

    fn take_wakes(records: &Records) -> String {
        let waiting = queue::waiting(&records.home, &records.store).unwrap();
        let batch = Batch::claim(&records.home, &records.store, &waiting, usize::MAX).unwrap();
        let text = batch.text();
        batch.confirm().unwrap();
        text
    }

    #[test]
    fn the_commander_is_woken_once_for_each_silence_and_the_task_stays_running() {
        let (_folder, records, task) = running_task();
        let (mut silences, start) = (Silences::default(), Instant::now());
        let mut wakes_at = |minute| {
            let latest = records.get(task.id).unwrap();
            silences.check(&records, &latest, start + Duration::from_mins(minute)).unwrap();
            take_wakes(&records)
        };

        assert_eq!([0, 14].map(&mut wakes_at), ["", ""]);
        assert!(
            wakes_at(15)
                .contains(&format!("is silent: {NOTICE}\n  next: look with `vx log quiet --brief"))
        );
        assert_eq!(wakes_at(90), "");
        assert_eq!(records.get(task.id).unwrap().status(), Status::Running);

        records.log(task.id).note("alive");
        assert_eq!([100, 114].map(&mut wakes_at), ["", ""]);
        assert_eq!(records.get(task.id).unwrap().state().reason(), None);
        assert!(wakes_at(115).contains("is silent"));
    }

    #[test]
    fn a_silent_step_wakes_the_commander_unless_it_has_a_time_limit() {
        let (_folder, records, task) = running_task();
        let step = TaskProgress::new(&Unheard, ActivityFile::of(&records, task.id));
        let (mut silences, start) = (Silences::default(), Instant::now());
        let mut wakes_at = |minute| {
            silences.check(&records, &task, start + Duration::from_mins(minute)).unwrap();
            take_wakes(&records)
        };
        step.enter(Phase::Checking);
        step.step("Checking: make lint");
        step.allow_silence();
        assert_eq!([0, 90].map(&mut wakes_at), ["", ""]);

        step.step("Checking: make test");
        assert_eq!(wakes_at(91), "");
        assert!(wakes_at(106).contains("step: Checking: make test"));
    }

    #[test]
    fn a_silent_step_of_a_landing_wakes_the_commander_too() {
        let (_folder, records, task) = running_task();
        let done = Transition::EndTurn(Outcome::Done { summary: String::new() });
        records.update(task.id, |task| task.apply(done)).unwrap();
        take_wakes(&records);
        let file = ActivityFile::take(&records, task.id, Some(Phase::Checking)).unwrap();
        let step = TaskProgress::new(&Unheard, file);
        step.step("Checking: make test");

        step.fell_silent();

        let wake = take_wakes(&records);
        assert!(
            wake.contains("printed nothing for 15 minutes\n  step: Checking: make test"),
            "{wake}"
        );
        assert!(wake.contains("`vx stop quiet` ends it"), "{wake}");
    }
}
