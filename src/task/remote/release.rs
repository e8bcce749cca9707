//! Giving up what a task has on its machine, once all of its work is here.

use anyhow::{Result, bail};

use super::arrival;
use super::connection::Connection;
use super::pods::SparePod;
use super::protocol::Request;
use super::steps::fetch_or_warn;
use super::work::{Agreement, HomeCamp, Winner};
use crate::context::Context;
use crate::exec::Mark;
use crate::machine::Machine;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::atomic;
use crate::task::{Records, RemoteNotes, Task};

/// What may be only on its machine, in words.
pub fn work_over_there(project: &Project, task: &Task) -> Option<String> {
    let machine = task.machine()?;
    if task.remote_turn().is_some() {
        return Some(format!("whatever its soldier has done on {machine} that has not come home"));
    }
    if task.internal.remote.as_ref()?.has_unfetched_changes {
        return Some(format!("whatever has changed on {machine} that has not come home"));
    }
    let has_nested = Agreement::of(project, task.id)?.there.has_nested_work;
    has_nested.then(|| format!("a repository inside its camp on {machine}, which cannot come home"))
}

/// A failure is only a warning, since [`work_over_there`] then tells of it.
pub fn fetch_changes(project: &Project, task: Task, context: &Context) -> Result<Task> {
    let task = arrival::try_to_finish(project, task, context.progress)?;
    if !task.internal.remote.as_ref().is_some_and(|notes| notes.has_unfetched_changes) {
        return Ok(task);
    }
    fetch_or_warn(project, task.id, context);
    Records::of(project).get(task.id)
}

pub fn refuse_work_over_there(task: &Task) -> Result<()> {
    let Some(notes) = task.internal.remote.as_ref().filter(|_| task.may_have_work_over_there())
    else {
        return Ok(());
    };
    let refusal = refusal!("some work of {} may be only on {}", task.name, notes.machine);
    let refusal = match notes.describe_outage() {
        _ if notes.turn.is_none() => refusal.hint("try again once that can be reached"),
        _ if !task.needs_relay() => {
            refusal.hint(format!("`{}` tries again to fetch it", task.command("resume")))
        }
        Some(outage) => refusal.hint(format!("it comes home by itself, but {outage}")),
        None => refusal.hint("it is on its way, so try again"),
    };
    let discard = task.command("strike --discard");
    bail!(
        refusal.hint(format!(
            "`{discard}` gives that up, and `vx restore` then brings back what is here"
        ))
    )
}

/// What cannot be cleared there now is left to `vx camp gc`.
pub fn release(project: &Project, task: &Task, context: &Context) -> Result<()> {
    let Some(notes) = &task.internal.remote else { return Ok(()) };
    let (records, machine) = (Records::of(project), &notes.machine);
    // First, so that no relay is started again.
    let task = &records.change(task.id, Task::forget_remote_turn)?;
    if notes.turn.is_some() {
        Mark::task(task.id).end_processes()?;
    }
    let has_been_there = notes.turn.is_some() || Agreement::of(project, task.id).is_some();
    if (has_been_there || notes.pod.is_some())
        && let Err(error) = clear(project, task, notes, context)
    {
        let left =
            refusal!("its camp on {machine} is not cleared").hint("`vx camp gc` does that later");
        context.progress.warn_of(&error.context(left));
    }
    atomic::remove(&project.store.run(task.id).remote_agreement())?;
    records
        .change(task.id, |task| task.internal.remote = Some(RemoteNotes::on(machine.clone())))
        .map(drop)
}

fn clear(project: &Project, task: &Task, notes: &RemoteNotes, context: &Context) -> Result<()> {
    let progress = context.progress;
    let machine = Machine::open(&notes.machine, &project.home, &context.environment)?;
    let pod = notes.pod.clone();
    progress.step(&format!("Clearing its camp on {}", notes.machine));
    let Some(channel) = Connection::channel_to(&machine, pod.as_ref(), progress)? else {
        return machine.cluster().zip(pod).map_or(Ok(()), |(cluster, pod)| cluster.delete(&[pod]));
    };
    let mut connection = Connection { machine, pod, channel };
    // The snapshot has been taken, so a late change there is kept beside it.
    if let Some(work) = connection.open(project, task, progress)?.work {
        let kept = HomeCamp::lock(project, task)?.receive(work, Winner::Here, progress);
        // What a turn has left only there was given up by the caller.
        kept.or_else(|error| if notes.turn.is_some() { Ok(()) } else { Err(error) })?;
    }
    connection.ask(&Request::Release, progress)?;
    let pod = connection.machine.cluster().zip(connection.pod);
    pod.map_or(Ok(()), |(cluster, pod)| SparePod::add(cluster, project, pod))
}
