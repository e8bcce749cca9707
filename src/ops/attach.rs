//! Going to where a soldier works.

use anyhow::{Context as _, Result, bail, ensure};

use super::guards::Tasks;
use crate::camp::{CampRunner, Pool};
use crate::context::Context;
use crate::exec::{Invocation, Mark};
use crate::harness;
use crate::refusal::refusal;
use crate::task::supervision::liveness;
use crate::task::turn::environment;
use crate::task::{Target, Task};

pub enum Attachment {
    /// Its pane has been brought before the general.
    Pane,
    /// What opens its conversation in the harness, which needs a terminal.
    Conversation(Box<Task>, Invocation),
}

pub fn attach(context: &Context, task: &str) -> Result<Attachment> {
    let tasks = Tasks::to_change(context, "attach")?;
    let target @ Target { project, task } = &tasks.find(task)?;
    let records = &target.records();
    let (name, status) = (&task.name, task.status());
    let watch = format!("watch it with `{} --follow`", task.command("log"));
    if let Some(machine) = task.machine() {
        let shell = format!("or open a shell there with `{}`", task.command("exec"));
        bail!(refusal!("{name} works on {machine}, where it has no pane").hint(watch).hint(shell));
    }
    if let Some(pane) =
        task.internal.pane.as_ref().filter(|_| liveness::is_supervised(records, task.id))
    {
        pane.focus(&context.environment).with_context(|| format!("cannot attach to {name}"))?;
        return Ok(Attachment::Pane);
    }
    ensure!(!task.needs_supervisor(), refusal!("{name} is {status}, and has no pane").hint(watch));
    ensure!(
        task.resumes_at().is_none(),
        refusal!("{name} will go on by itself, and would end your conversation")
            .hint(format!("`{}` keeps it from that", task.command("stop")))
    );

    let camp = task.camp()?;
    let harness = harness::get(task.attempt.harness, &context.home)?;
    let conversation = task.attempt.conversation.as_deref();
    let Some(args) = conversation.and_then(|conversation| harness.reopen(conversation)) else {
        bail!(
            refusal!("{name} has no conversation to open")
                .hint(format!("`{}` shows what it did", task.command("log")))
        );
    };
    let program = harness::locate(task.attempt.harness, context)?;
    let caller = environment::without_session(&context.environment);
    let (settings, ready) =
        (task.settings(&context.home)?, Pool::of(project).ready_camp_of(task.id)?);
    ensure!(
        ready.is_some() || !task.is_sandboxed(),
        refusal!("the camp of {name} is not in order").hint("run `vx doctor`")
    );
    let runner = ready.map(|camp| environment::runner((project, task, &camp), &settings, &caller));
    let mut environment = runner.as_ref().map_or(Ok(caller), CampRunner::environment)?;
    // With these marks it is ended before a next turn, so that the camp never has two agents.
    for mark in [Mark::attached(task.id), Mark::task(task.id)] {
        mark.put_on(&mut environment);
    }
    let mut invocation = Invocation::new(program, args, camp, &environment);
    if let Some(runner) = runner {
        invocation = runner.confined(invocation, Some(task.attempt.harness))?;
    }
    Ok(Attachment::Conversation(task.clone().into(), invocation))
}
