//! Telling the general what needs them.

mod notifiers;
mod state;

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

pub use self::notifiers::{DESKTOP, DESKTOP_PROGRAM};
pub use self::state::NotifyState;
use crate::context::{Commander, Context};
use crate::excerpt;
use crate::project::{NotifyEvent, NotifySetting, Project};
use crate::store::{Document, ProjectKey, TaskId};
use crate::task::pending_decisions::PendingDecision;
use crate::task::storage::lookup;
use crate::task::storage::news::News;
use crate::task::tries::Group;
use crate::task::{NewsKind, Records, ShownTask, Status, Task, TaskName};
use crate::words::counted;

/// How long a live commander has to deal with a task, or to send the next.
const COMMANDERS_TURN: Duration = Duration::from_mins(1);

/// How long a task that has waited for a place takes to start.
const ADMISSION: Duration = Duration::from_secs(3);

/// What a notifier gets on stdin. Programs rely on each field.
#[derive(Serialize)]
struct Message {
    event: NotifyEvent,
    project: PathBuf,
    task: Option<TaskId>,
    name: Option<TaskName>,
    status: Option<Status>,
    summary: String,
    next: Option<String>,
}

pub fn tell(context: &Context, project: &ProjectKey, news: &News) -> Result<()> {
    let records = Records::new(&context.home, project);
    match news {
        News::Decision(id) => tell_of_decision(context, &records, id),
        &News::Stopped { task, epoch, at } => {
            let has_commander = records.get(task)?.commander.is_some_and(Commander::lives);
            let wait_out = |time: Duration| {
                let passed = Timestamp::now().duration_since(at).unsigned_abs();
                thread::sleep(time.saturating_sub(passed));
            };
            let unchanged = || {
                Ok::<_, anyhow::Error>(records.load(task)?.filter(|it| it.internal.epoch == epoch))
            };
            let event = unchanged()?.as_ref().and_then(event_of);
            if has_commander && matches!(event, Some(NotifyEvent::Blocked | NotifyEvent::Failed)) {
                wait_out(COMMANDERS_TURN);
            }
            let is_held = |task: &Task| {
                let group = Group::of(&records, task).ok().flatten();
                group.is_some_and(|group| task.waits_for_rival(group.tries.iter()))
            };
            // Of rival tries, the last tells that there is something to compare.
            let task =
                unchanged()?.filter(|task| event != Some(NotifyEvent::Done) || !is_held(task));
            if let Some((event, task)) = event.zip(task) {
                notifiers::send(context, &Message::of_task(event, &records.show(task)))?;
            }
            if NotifySetting::load(&context.home)?.wants(NotifyEvent::Idle) {
                wait_out(if has_commander { COMMANDERS_TURN } else { ADMISSION });
                tell_if_idle(context, &records, at)?;
            }
            Ok(())
        }
    }
}

fn event_of(task: &Task) -> Option<NotifyEvent> {
    let news = task.pull_request_news().first().map(|news| news.kind);
    match task.status() {
        _ if task.resumes_at().is_some() => None,
        _ if task.is_over_budget() => Some(NotifyEvent::Budget),
        _ if matches!(news, Some(NewsKind::Landed | NewsKind::Merged | NewsKind::Ready)) => {
            Some(NotifyEvent::Done)
        }
        Status::Shipped | Status::Landed if news.is_some() => Some(NotifyEvent::Blocked),
        Status::Done if task.pull_request_need().is_some() => Some(NotifyEvent::Blocked),
        // A task that is under way has a wake only if it is stuck.
        Status::Blocked | Status::Pending | Status::Running => Some(NotifyEvent::Blocked),
        Status::Failed | Status::Interrupted | Status::Unconfirmed => Some(NotifyEvent::Failed),
        Status::Done => Some(NotifyEvent::Done),
        Status::Shipped | Status::Landed | Status::Struck => None,
    }
}

fn tell_of_decision(context: &Context, records: &Records, id: &str) -> Result<()> {
    let Some(decision) = PendingDecision::load(&records.store.pending_decision(id))? else {
        return Ok(());
    };
    let message =
        Message::of_project(NotifyEvent::Decision, records, &decision.text, "vx pending list")?;
    notifiers::send(context, &message)
}

/// Once for all tasks that had stopped by the time that it is told.
fn tell_if_idle(context: &Context, records: &Records, stopped_at: Timestamp) -> Result<()> {
    let tasks = lookup::list_tasks(records, false)?.found;
    let runs = |task: &Task| task.goes_on() && task.status() != Status::Pending;
    if tasks.iter().any(|(_, task)| runs(task))
        || !NotifyState::note_idle(&context.home, &records.key, stopped_at)?
    {
        return Ok(());
    }
    let waiting = tasks.iter().filter(|(_, task)| task.status() != Status::Landed).count();
    let summary =
        format!("nothing runs any more, with {} left to see to", counted(waiting, "task"));
    notifiers::send(
        context,
        &Message::of_project(NotifyEvent::Idle, records, &summary, "vx digest")?,
    )
}

impl Message {
    fn of_task(event: NotifyEvent, task: &ShownTask) -> Self {
        let parts =
            [Some(task.state().to_string()), task.checks_in_brief(), task.pull_request_in_brief()];
        Self {
            event,
            project: task.checkout.clone(),
            task: Some(task.id),
            name: Some(task.name.clone()),
            status: Some(task.status()),
            summary: parts.into_iter().flatten().collect::<Vec<_>>().join("; "),
            next: task.next_command(),
        }
    }

    fn of_project(
        event: NotifyEvent,
        records: &Records,
        summary: &str,
        next: &str,
    ) -> Result<Self> {
        let (project, summary) =
            (Project::open(&records.home, &records.key)?.root, excerpt::start(summary, 500));
        Ok(Self {
            event,
            project,
            task: None,
            name: None,
            status: None,
            summary,
            next: Some(next.into()),
        })
    }

    /// "app: fix-login".
    fn title(&self) -> String {
        let project = self.project.file_name().unwrap_or_default().display();
        match (&self.name, self.event) {
            (Some(name), _) => format!("{project}: {name}"),
            (None, NotifyEvent::Decision) => format!("{project}: a decision is yours"),
            (None, _) => format!("{project} is idle"),
        }
    }
}
