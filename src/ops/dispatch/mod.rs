//! Sending a soldier, or several that try the same.

mod draft;
mod request;
mod start;
mod starting_point;
mod warnings;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use self::request::Request;
use self::start::Start;
use self::starting_point::StartingPoint;
use super::guards::Tasks;
use crate::context::Context;
use crate::project::Project;
use crate::refusal::refusal;
use crate::sentinel;
use crate::store::build;
use crate::task::{Records, ShownTask, Task, TaskName, TryNotes, commander_panes};

/// Each has a camp, and costs what a task does.
const MOST_TRIES: usize = 16;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Dispatched {
    One(Box<ShownTask>),
    Tries { group: TaskName, tasks: Vec<ShownTask> },
}

/// Records the task, leases its camp and starts its supervisor. A failure leaves nothing behind, but
/// for tries that are under way by then.
pub fn dispatch(context: &Context, request: &Request) -> Result<Dispatched> {
    let tasks = Tasks::to_change(context, "dispatch")?;
    let here = &tasks.project;
    let open = |folder| Project::discover(context.home.clone(), &context.resolve(folder)?);
    let other_project = request.project.as_deref().map(open).transpose()?;
    let project = other_project.as_ref().unwrap_or(here);
    let settings = project.settings()?;
    let choices = draft::soldiers(request, project, &profiles(request)?)?;
    let point = StartingPoint::choose(context, request, &tasks, project)?;
    let mut drafts = draft::tasks(context, request, (project, &settings), &point, choices)?;

    let listening_in = listening_project(context, here);
    let origin = Some(listening_in.as_ref().unwrap_or(here)).filter(|it| it.key != project.key);
    let start = Start { context, project, origin, settings: &settings, point: &point };
    let group = start.prepare(&mut drafts, request.name.is_some())?;
    if let Some(group) = &group {
        make_rivals(&mut drafts, group)?;
    }
    let started = start.all(drafts, request.name.is_some() || group.is_some())?;

    // The soldiers are on their way, so nothing from here on may look like a failed dispatch.
    let chores = [build::repair_link(&context.home), commander_panes::record(here, context)];
    context.warn_of_each(&chores.into_iter().filter_map(Result::err).collect::<Vec<_>>());
    for warning in warnings::of(context, (project, &settings), &started, &point) {
        context.progress.warn(&warning);
    }
    let records = Records::of(project);
    let mut tasks: Vec<_> = started.into_iter().map(|task| records.show(task)).collect();
    Ok(match group {
        Some(group) => Dispatched::Tries { group, tasks },
        None => Dispatched::One(tasks.remove(0).into()),
    })
}

/// One for each task that is to be sent.
fn profiles(request: &Request) -> Result<Vec<Option<&str>>> {
    let own = request.try_profiles.iter().map(|profile| Some(profile.as_str()));
    let count = request.tries.or(Some(own.len()).filter(|&count| count > 0));
    ensure!(
        count.is_none_or(|count| (2..=MOST_TRIES).contains(&count)),
        refusal!("there can be from 2 to {MOST_TRIES} tries")
            .hint("give `--tries N`, or `--try` for each")
    );
    let usual = std::iter::repeat(request.profile.as_deref());
    Ok(own.chain(usual).take(count.unwrap_or(1)).collect())
}

fn make_rivals(tasks: &mut [Task], group: &TaskName) -> Result<()> {
    let notes = TryNotes::new(group.clone(), tasks.iter().map(|task| task.id).collect());
    for (number, task) in (1..).zip(tasks) {
        (task.name, task.internal.as_try) = (group.of_try(number)?, Some(notes.clone()));
    }
    Ok(())
}

/// A commander that has come `here` by `cd` or `-C` still listens where its hook runs.
fn listening_project(context: &Context, here: &Project) -> Option<Project> {
    let key = sentinel::listening_project(&context.home, context.commander()?)?;
    (key != here.key).then(|| Project::open(&context.home, &key).ok())?
}
