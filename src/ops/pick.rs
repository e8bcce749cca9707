//! Keeping one of several tries, and striking the others.

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;

use super::guards::Tasks;
use super::strike::after_strikes;
use crate::context::Context;
use crate::landing;
use crate::landing::restack::Restacked;
use crate::refusal::refusal;
use crate::task::lifecycle::steer::refuse_struck;
use crate::task::remote;
use crate::task::strike::{self, Struck};
use crate::task::tries::Group;
use crate::task::{ShownTask, Status, Target, Task, companion};
use crate::words::{listed, local_time};

#[derive(Serialize)]
pub struct Response {
    pub picked: ShownTask,
    pub struck: Vec<Struck>,
    pub restacked: Vec<Restacked>,
}

/// A refusal strikes none. After a kill, the same pick strikes the rest.
pub fn pick(context: &Context, task: &str) -> Result<Response> {
    let tasks = Tasks::to_change(context, "pick")?;
    let target @ Target { project, task } = &tasks.find(task)?;
    let records = target.records();
    let mut group = Group::of(&records, task)?.with_context(|| {
        refusal!("{} is not one of several tries", task.name)
            .hint("`vx dispatch --tries 3` sends some")
    })?;
    let as_target = |task: &Task| Target { project: project.clone(), task: task.clone() };
    group.unstruck().for_each(|it| landing::try_to_clear_up(&as_target(it), context));

    // In the order of their ids, so that two picks never wait for each other.
    let mut in_order: Vec<_> = group.tries.iter().collect();
    in_order.sort_by_key(|task| task.id);
    let locks = in_order.into_iter().map(|task| records.lock(task, context.progress));
    let locks = locks.collect::<Result<Vec<_>>>()?;
    group
        .unstruck()
        .try_for_each(|it| remote::fetch_changes(project, it.clone(), context).map(drop))?;
    group.refresh()?;
    if group.landed().is_none_or(|landed| landed.id != task.id) {
        refuse_struck(&records.get(task.id)?)?;
    }
    refuse_unsettled(&group, task)?;

    let others: Vec<_> = group.unstruck().filter(|it| it.id != task.id).map(as_target).collect();
    others.iter().try_for_each(|it| companion::refuse_needed(&context.home, &it.task, true))?;
    let options = strike::Options { discard: true, force: true, dry_run: false };
    let struck = others.iter().map(|other| strike::strike_locked(other, options, context));
    let struck = struck.collect::<Result<_>>()?;
    drop(locks);
    let restacked = after_strikes(context, &others);
    Ok(Response { picked: records.show(records.get(task.id)?), struck, restacked })
}

fn refuse_unsettled(group: &Group, picked: &Task) -> Result<()> {
    let running = group.tries.iter().filter(|task| task.soldier_goes_on());
    let describe = |task: &Task| match task.resumes_at() {
        Some(time) => format!("{} (it goes on at {})", task.name, local_time(time)),
        None => task.name.to_string(),
    };
    let running: Vec<_> = running.map(describe).collect();
    ensure!(
        running.is_empty(),
        refusal!("not all tries of {} have stopped: {}", group.name, listed(&running)).hint(
            format!(
                "`vx wait {}` waits for them, and `vx stop TASK` ends one",
                group.name.quoted()
            )
        )
    );
    for other in group.tries.iter().filter(|task| task.id != picked.id) {
        if other.state_before_strike().status() == Status::Landed {
            bail!(
                refusal!("{} has landed, so it is the one that was kept", other.name)
                    .hint(format!("`{}` strikes the others", other.command("pick")))
                    .hint(format!("`{}` lands this one too", picked.command("land")))
            );
        } else if let Some(url) =
            other.open_pull_request().filter(|_| other.status() != Status::Struck)
        {
            bail!(refusal!("{} is shipped, as {url}", other.name).hint(format!(
                "close that, and run `{}` first",
                other.command("strike --discard")
            )));
        }
        remote::refuse_work_over_there(other)?;
    }
    Ok(())
}
