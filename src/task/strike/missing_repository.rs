//! Striking a task whose repository is gone.

use anyhow::{Error, Result, bail};

use super::{Options, Shelved, Struck};
use crate::camp::{self, CampOutcome};
use crate::progress::Progress;
use crate::refusal::{Refusal, refusal};
use crate::task::lifecycle::stop;
use crate::task::supervision::liveness;
use crate::task::{Records, Status, Task, Transition};

/// With no git to ask, its camp goes to salvage as it is. `gone` is why its project cannot be opened.
pub fn strike_without_repository(
    (records, task): (&Records, &Task),
    gone: &Error,
    options: Options,
    progress: &dyn Progress,
) -> Result<Struck> {
    let _lock = records.lock(task, progress)?;
    let task = liveness::refresh(records, records.get(task.id)?)?;
    let already = task.status() == Status::Struck;
    // The repository may only have moved.
    if !(options.discard || already || task.status() == Status::Landed) {
        let hint =
            format!("`{}` strikes it, and keeps its files", task.command("strike --discard"));
        let hints = Refusal::hints_of(gone).into_iter().take(1).chain([hint]);
        bail!(hints.fold(refusal!("{gone:#}"), Refusal::hint));
    }
    let mut shelved = Shelved::default();
    if !options.dry_run {
        stop::interrupt(records, task.id, progress)?;
        shelved.salvage = camp::salvage_without_repository(&records.store, &records.key, task.id)?;
        shelved.camp = shelved.salvage.is_some().then_some(CampOutcome::Removed);
        records.update(task.id, |task| {
            (task.camp_slot, task.camp_path) = (None, None);
            task.forget_remote_turn();
            if !already {
                task.apply(Transition::Strike { note: Some("its repository is gone".into()) })?;
            }
            Ok(())
        })?;
    }
    Ok(Struck {
        id: task.id,
        name: task.name,
        already,
        discarded: Vec::new(),
        children: Vec::new(),
        shelved,
    })
}
