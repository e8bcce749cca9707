//! Answering what a blocked soldier has asked, or dismissing it.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use super::guards::Tasks;
use crate::context::Context;
use crate::exec::Mark;
use crate::refusal::{Refusal, refusal};
use crate::store::input;
use crate::task::lifecycle::steer::start_turn;
use crate::task::lifecycle::stop::await_recall;
use crate::task::spending::budget;
use crate::task::turn::permission::Permission;
use crate::task::turn::verdict;
use crate::task::work::proof::Proof;
use crate::task::{
    Amendment, AmendmentSource, Decision, DecisionKind, Order, ShownTask, Status, Target, Task,
    Transition,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub task: String,
    pub reply: Reply,
    /// The id of the decision that the reply is meant for.
    pub decision: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    /// In words, or an option's number.
    Answer(String),
    Dismiss,
}

pub fn decide(context: &Context, request: &Request) -> Result<ShownTask> {
    let tasks = Tasks::to_change(context, "decide")?;
    let (target, _lock) = tasks.lock_for_turn(&request.task)?;
    let meant = request.decision.as_deref();
    let task = match &request.reply {
        Reply::Answer(text) => answer(context, &target, meant, text),
        Reply::Dismiss => dismiss(context, &target, meant),
    };
    Ok(target.records().show(task?))
}

fn answer(context: &Context, target: &Target, meant: Option<&str>, answer: &str) -> Result<Task> {
    input::require_message("the answer", answer)?;
    start_turn(&target.records(), &target.task, context, |task| {
        let decision = open_decision(task, meant)?;
        let answer = chosen(decision, answer)?;
        match decision.kind {
            DecisionKind::Permission => note_permission(task, &answer.parse()?, meant.is_some())?,
            DecisionKind::Budget => grant_more(context, task, &answer)?,
            DecisionKind::Question => {}
        }
        let decision = open_decision(task, meant)?;
        decision.answer = Some(answer.clone());
        decision.answered_at = Some(Timestamp::now());
        if decision.kind == DecisionKind::Question {
            let settled = format!("Asked: {}\nAnswered: {answer}", decision.question);
            task.amendments.push(Amendment::new(settled, AmendmentSource::Decide));
            task.attempt.orders.put_first(Order::Answer { text: answer });
        }
        Ok(())
    })
}

fn note_permission(task: &mut Task, permission: &Permission, is_by_id: bool) -> Result<()> {
    let is_ambiguous = std::mem::take(&mut task.internal.soldier.request_needs_id) && !is_by_id;
    ensure!(
        !is_ambiguous,
        asks_another(
            task,
            "an earlier request was answered in its pane or withdrawn, and you may mean that one"
        )
    );
    ensure!(
        *permission != Permission::Always || task.internal.soldier.always_allow_open_request(),
        refusal!("{} was started by an older vx, which knows no `always`", task.name)
            .hint("say `allow`")
    );
    Ok(())
}

fn grant_more(context: &Context, task: &mut Task, answer: &str) -> Result<()> {
    ensure!(
        answer.trim().eq_ignore_ascii_case("more"),
        refusal!("{answer:?} does not answer a task that has reached a budget")
            .hint("say `more` to grant as much again")
            .hint("or pass `--dismiss` to keep what it has so far")
    );
    task.attempt.orders.resume();
    budget::grant_more(&context.home, task)
}

fn asks_another(task: &Task, why: &str) -> Refusal {
    refusal!("nothing was decided for {}: {why}", task.name).hint(format!(
        "`{}` shows what it asks now, and how to answer that",
        task.command("status")
    ))
}

/// Leaves what the soldier asked unanswered, and settles the task by its proof.
fn dismiss(
    context: &Context,
    target @ Target { project, task }: &Target,
    meant: Option<&str>,
) -> Result<Task> {
    let (records, mut has_follow_ups) = (target.records(), false);
    let task = records.update(task.id, |task| {
        let decision = open_decision(task, meant)?;
        decision.dismissed = true;
        if decision.kind == DecisionKind::Permission {
            Mark::task(task.id).end_processes()?;
        }
        let proof = Proof::of(&project.repo, task)?;
        let outcome = verdict::by_proof(task.kind, proof.as_ref(), None);
        // With its budget spent, they stay in the queue.
        has_follow_ups = task.attempt.orders.next().is_some() && !task.is_over_budget();
        task.apply(Transition::Dismiss { outcome, has_follow_ups })
    })?;
    let task = await_recall(&records, task, context.progress)?;
    // Follow-ups that were queued behind the question are still owed to the soldier.
    if has_follow_ups { start_turn(&records, &task, context, |_| Ok(())) } else { Ok(task) }
}

fn open_decision<'a>(task: &'a mut Task, meant: Option<&str>) -> Result<&'a mut Decision> {
    if let Some(meant) = meant.filter(|id| task.open_decision().is_some_and(|it| it.id() != *id)) {
        bail!(asks_another(task, &format!("request {meant} is no longer the open one")));
    }
    let status = task.status();
    let refusal = refusal!("{} is {status}, and has asked nothing", task.name)
        .hint(format!("tell it more with `{} TEXT`", task.command("prompt")));
    Ok(task.attempt.decision.as_mut().filter(|_| status == Status::Blocked).ok_or(refusal)?)
}

/// The answer itself, or the option that it gives the number of.
fn chosen(decision: &Decision, answer: &str) -> Result<String> {
    let options = &decision.options;
    let number = answer.trim().parse::<usize>().ok();
    // Where an option is itself that number, it is what was meant.
    let Some(number) =
        number.filter(|_| !options.is_empty() && !options.iter().any(|option| option == answer))
    else {
        return Ok(answer.to_owned());
    };
    let unknown = || {
        refusal!("there is no option {number}")
            .hint(format!("choose from 1 to {}, or answer in words", options.len()))
    };
    Ok(number.checked_sub(1).and_then(|index| options.get(index)).ok_or_else(unknown)?.clone())
}
