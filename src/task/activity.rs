//! What is going on in a task's camp right now, and the way to stop a command that works there.
//!
//! This changes with every tool call, so it has a small file of its own, which is not synced. For a
//! running task the supervisor writes it. For any other it counts only while a command holds its lock.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::excerpt;
use crate::exec::Mark;
use crate::progress::{self, CANCELLATION_POLL, Phase, Progress};
use crate::store::{Lock, RunDir, TaskId, atomic};
use crate::task::{Activity, Records, RemoteNotes, State, Task, WakeCause};

/// Each write has this size, and so replaces the last in one step.
const SIZE: usize = 512;
const MOST_TEXT: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Doing {
    pub phase: Option<Phase>,
    /// The present step, or the soldier's last tool call.
    pub activity: Option<String>,
    /// Whether silence is no cause for a wake: the step has a time limit, or waits for another task.
    pub may_be_silent: bool,
}

impl Doing {
    pub fn of(records: &Records, task: &Task) -> Self {
        let path = records.store.run(task.id).activity();
        let written = || serde_json::from_slice(&fs::read(&path).ok()?).ok();
        let only = |phase, activity| Self { phase: Some(phase), activity, may_be_silent: false };
        if let Some(outage) = task.internal.remote.as_ref().and_then(RemoteNotes::describe_outage) {
            return Self { phase: None, activity: Some(outage), may_be_silent: true };
        }
        match task.state() {
            State::Running(Activity::Paused { why, .. }) => only(Phase::Paused, Some(why.clone())),
            State::Running(_) => written().unwrap_or_else(|| only(Phase::Working, None)),
            State::Struck { .. } => Self::default(),
            _ => Lock::is_held(&path).then(written).flatten().unwrap_or_default(),
        }
    }
}

pub struct ActivityFile {
    records: Records,
    id: TaskId,
    run: RunDir,
    doing: Mutex<Doing>,
    /// A command's. A supervisor needs none, and is stopped by other means.
    lock: Option<Lock>,
}

impl ActivityFile {
    pub fn of(records: &Records, id: TaskId) -> Self {
        let (run, doing) = (records.store.run(id), Mutex::default());
        Self { records: records.clone(), id, run, doing, lock: None }
    }

    /// For a command that holds the task's lock. `vx stop` reaches it until this is dropped.
    pub fn take(records: &Records, id: TaskId, phase: Option<Phase>) -> Result<Self> {
        let mut file = Self::of(records, id);
        atomic::remove(&file.run.stop_request())?;
        file.write(|doing| doing.phase = phase);
        file.lock = Lock::try_acquire(&file.run.activity())?;
        Ok(file)
    }

    pub fn begin_turn(&self, needs_setup: bool) {
        self.enter(if needs_setup { Phase::Setup } else { Phase::Working });
    }

    pub fn enter(&self, phase: Phase) {
        self.write(|doing| *doing = Doing { phase: Some(phase), ..Doing::default() });
    }

    pub fn note(&self, activity: &str) {
        let line = one_line(activity);
        self.write(|doing| (doing.activity, doing.may_be_silent) = (Some(line), false));
    }

    /// Shows what is going on in its camp on another machine.
    pub fn mirror(&self, Doing { phase, activity, may_be_silent }: Doing) {
        let activity = activity.as_deref().map(one_line);
        self.write(|doing| *doing = Doing { phase, activity, may_be_silent });
    }

    /// It only serves a display, so a full disk need not stop the work.
    fn write(&self, change: impl FnOnce(&mut Doing)) {
        let mut doing = self.doing.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut doing);
        let mut bytes = serde_json::to_vec(&*doing).unwrap_or_default();
        bytes.resize(SIZE, b' ');
        let file =
            File::options().create(true).write(true).truncate(false).open(self.run.activity());
        let _ = file.and_then(|file| file.write_all_at(&bytes, 0));
    }

    fn is_asked_to_stop(&self) -> bool {
        let request = self.run.stop_request();
        let is_asked = self.lock.is_some() && request.exists();
        if is_asked {
            // `vx stop` holds this while it ends processes, and would also end the git that clears up next.
            Lock::await_release(&request);
        }
        is_asked
    }

    /// The sentinel does this for a running task.
    fn wake_for_silence(&self) -> Result<()> {
        let wake = |task: &mut Task| task.internal.unposted_wake = Some(WakeCause::Silent);
        if self.lock.is_some() { self.records.change(self.id, wake).map(drop) } else { Ok(()) }
    }
}

fn one_line(activity: &str) -> String {
    excerpt::start(activity, MOST_TEXT).replace(char::is_control, " ")
}

impl Drop for ActivityFile {
    /// Whoever shows the tasks watches their folder, and would not see that the command has let go.
    fn drop(&mut self) {
        if self.lock.take().is_some() {
            let folder = File::open(self.records.store.tasks());
            let _ = folder.and_then(|folder| folder.set_modified(SystemTime::now()));
        }
    }
}

/// Ends the command that is at work in the task's camp, and gives what that was doing.
pub fn stop_command(
    records: &Records,
    task: &Task,
    progress: &dyn Progress,
) -> Result<Option<Doing>> {
    let (run, doing) = (records.store.run(task.id), Doing::of(records, task));
    if task.needs_supervisor() || !Lock::is_held(&run.activity()) {
        return Ok(None);
    }
    let what = Lock::describe_wait(&run.operation_lock(), "the command to let go");
    progress::waiting(progress, &what, || {
        // Another command that has waited for the task takes the request away, and gets its own.
        while Lock::is_held(&run.activity()) {
            if !run.stop_request().exists() {
                let _request = Lock::acquire(&run.stop_request())?;
                Mark::checks(task.id).end_processes()?;
            }
            progress::refuse_cancelled(progress)?;
            std::thread::sleep(CANCELLATION_POLL / 10);
        }
        atomic::remove(&run.stop_request()).map(|()| Some(doing))
    })
}

/// Passes progress on, and shows it as the activity of one task, or of all in a batch.
#[derive(Clone)]
pub struct TaskProgress<'a> {
    listener: &'a dyn Progress,
    tasks: Vec<Arc<ActivityFile>>,
}

impl<'a> TaskProgress<'a> {
    pub fn new(listener: &'a dyn Progress, file: impl Into<Arc<ActivityFile>>) -> Self {
        Self { listener, tasks: vec![file.into()] }
    }

    /// For work that is done for `other` as well.
    #[must_use]
    pub fn with(mut self, other: &Self) -> Self {
        self.tasks.extend_from_slice(&other.tasks);
        self
    }
}

impl Progress for TaskProgress<'_> {
    fn step(&self, what: &str) {
        self.tasks.iter().for_each(|task| task.note(what));
        self.listener.step(what);
    }

    fn enter(&self, phase: Phase) {
        self.tasks.iter().for_each(|task| task.enter(phase));
    }

    fn allow_silence(&self) {
        self.tasks.iter().for_each(|task| task.write(|doing| doing.may_be_silent = true));
    }

    fn fell_silent(&self) {
        self.listener.fell_silent();
        if let Some(Err(error)) = self.tasks.first().map(|task| task.wake_for_silence()) {
            self.warn_of(&error);
        }
    }

    fn count(&self, done: u64, total: u64) {
        self.listener.count(done, total);
    }

    fn held_up(&self, what: &str) {
        self.listener.held_up(what);
    }

    fn warn(&self, warning: &str) {
        self.listener.warn(warning);
    }

    fn warn_of(&self, error: &Error) {
        self.listener.warn_of(error);
    }

    fn is_cancelled(&self) -> bool {
        self.tasks.iter().any(|task| task.is_asked_to_stop()) || self.listener.is_cancelled()
    }
}
