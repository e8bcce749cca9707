//! `--with`: a task that uses the camp of another, its companion, in this project or any other.

use anyhow::{Result, ensure};

use super::storage::lookup;
use super::{Records, Status, Task};
use crate::project::Settings;
use crate::refusal::refusal;
use crate::store::{Checkout, Home};
use crate::words::listed;

impl Task {
    /// The settings of the checkout that it was dispatched in, with its companion's camp.
    pub fn settings(&self, home: &Home) -> Result<Settings> {
        let mut settings = Settings::load(home, &Checkout::at(&self.checkout))?;
        settings.other_camp = of(home, self)?.and_then(|(_, companion)| companion.camp_path);
        Ok(settings)
    }
}

pub fn of(home: &Home, task: &Task) -> Result<Option<(Records, Task)>> {
    let Some(companion) = &task.internal.companion else { return Ok(None) };
    let records = Records::new(home, &companion.project);
    Ok(records.load(companion.id)?.map(|task| (records, task)))
}

/// The tasks that still need the camp of `companion`.
fn needed_by(home: &Home, companion: &Task) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for &id in &companion.internal.companion_of {
        tasks.extend(lookup::anywhere(home, id)?.map(|(_, task)| task));
    }
    tasks.retain(|task| !matches!(task.status(), Status::Landed | Status::Struck));
    Ok(tasks)
}

/// Refuses to take the camp away from under a soldier, or with `is_strict` from any task that needs it.
pub fn refuse_needed(home: &Home, companion: &Task, is_strict: bool) -> Result<()> {
    let mut tasks = needed_by(home, companion)?;
    tasks.retain(|task| is_strict || task.status() == Status::Running);
    let names: Vec<_> = tasks.iter().map(|task| task.name.to_string()).collect();
    let way_out = if is_strict { "land or strike that first" } else { "stop that first" };
    ensure!(
        names.is_empty(),
        refusal!("the camp of {} is kept for {}, as $VX_WITH", companion.name, listed(&names))
            .hint(way_out)
    );
    Ok(())
}
