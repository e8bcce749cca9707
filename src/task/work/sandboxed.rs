//! Bringing what a sandboxed soldier has made to where the rest of `vx` looks for it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::camp::Pool;
use crate::project::Project;
use crate::store::{ProjectStore, SandboxDir, UntrustedFolder, atomic};
use crate::task::{Records, Task};

const REPORT: &str = "report.md";
const PAUSE: &str = "pause.md";

/// The files that a task's soldier is told to write.
pub struct SoldiersFiles {
    pub report: PathBuf,
    pub pause: PathBuf,
}

impl SoldiersFiles {
    /// A sandbox must not see other soldiers' files, and a link in its own must lead nowhere. So it
    /// writes into an outbox, from which they are copied.
    pub fn of(store: &ProjectStore, task: &Task) -> Self {
        match sandbox_of(store, task) {
            Some(dir) => {
                Self { report: dir.outbox().join(REPORT), pause: dir.outbox().join(PAUSE) }
            }
            None => Self { report: task.report_file(store), pause: store.pause(&task.agent()) },
        }
    }
}

pub fn sandbox_of(store: &ProjectStore, task: &Task) -> Option<SandboxDir> {
    task.camp_slot.filter(|_| task.is_sandboxed()).map(|slot| store.sandbox(slot))
}

/// Brings its report, its pause and its commits out, and what has changed outside in.
pub fn catch_up(project: &Project, task: &Task) -> Result<()> {
    if !task.is_sandboxed() || task.machine().is_some() {
        return Ok(());
    }
    let Some(git) = Pool::of(project).private_git_of(task.id)? else { return Ok(()) };
    collect_files(&project.store, task)?;
    let log = Records::of(project).log(task.id);
    // A kill inside the sandbox cannot be told from a failure, so either is tried twice more.
    git.reconcile(&log).or_else(|_| git.reconcile(&log)).or_else(|_| git.reconcile(&log))
}

/// As [`catch_up`], for a caller that must go on. The next one tries again.
pub fn try_to_catch_up(records: &Records, task: &Task) {
    let attempt = || catch_up(&Project::open(&records.home, &records.key)?, task);
    if let Some(Err(error)) = task.is_sandboxed().then(attempt) {
        records.log(task.id).note(&format!("{error:#}"));
    }
}

pub fn collect_files(store: &ProjectStore, task: &Task) -> Result<()> {
    let Some(dir) = sandbox_of(store, task) else { return Ok(()) };
    let outbox = UntrustedFolder::open(&dir.outbox())?;
    copy_out(&outbox, REPORT, &task.report_file(store))?;
    copy_out(&outbox, PAUSE, &store.pause(&task.agent()))
}

/// The copy has the original's time, from which a pause is counted and a new report told.
fn copy_out(outbox: &UntrustedFolder, name: &str, to: &Path) -> Result<()> {
    let Some(written) = outbox.file(name).and_then(|it| it.metadata().ok()?.modified().ok()) else {
        return Ok(());
    };
    if fs::metadata(to).and_then(|copy| copy.modified()).is_ok_and(|it| it == written) {
        return Ok(());
    }
    let Some(bytes) = outbox.read(name) else { return Ok(()) };
    atomic::write(to, &bytes)?;
    Ok(File::open(to)?.set_modified(written)?)
}

/// A restored scout goes on with the report that it had.
pub fn give_report(store: &ProjectStore, task: &Task) -> Result<()> {
    let Some(dir) = sandbox_of(store, task) else { return Ok(()) };
    let (outbox, report) = (UntrustedFolder::open(&dir.outbox())?, task.report_file(store));
    if report.exists() && outbox.file(REPORT).is_none() {
        outbox.copy_from(&report, REPORT)
    } else {
        Ok(())
    }
}

pub fn remove_pause(store: &ProjectStore, task: &Task) -> Result<()> {
    if let Some(dir) = sandbox_of(store, task) {
        UntrustedFolder::open(&dir.outbox())?.remove(PAUSE)?;
    }
    atomic::remove(&store.pause(&task.agent()))
}
