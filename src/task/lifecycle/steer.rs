//! Telling a soldier more: a follow-up, an answer, or to go on.
//!
//! Each of these needs the task's [lock](Records::lock), which its caller holds.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::{admission, stop};
use crate::harness::{self, Answer};
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::record::orders::Order;
use crate::task::supervisor::{self, SupervisorLock};
use crate::task::turn::environment::Environment;
use crate::task::turn::verdict;
use crate::task::work::proof::Proof;
use crate::task::{
    Amendment, AmendmentSource, Commander, Decision, DecisionKind, Records, Status, Task,
    Transition, attach,
};

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// The soldier was idle, and has been given it.
    Delivered,
    /// The soldier is mid-turn or has yet to start, and gets it next.
    Queued,
}

/// A follow-up in the same conversation.
pub fn prompt(
    records: &Records,
    task: &Task,
    text: &str,
    source: AmendmentSource,
) -> Result<(Task, Delivery)> {
    let mut delivery = Delivery::Delivered;
    let task = start_turn(records, task, |task| {
        let status = task.status();
        refuse_struck(task)?;
        ensure!(
            status != Status::Blocked,
            refusal!("{} is blocked, and waits for an answer first", task.name)
                .hint(format!("give it with `{} ANSWER`", task.command("decide")))
        );
        if !task.has_started() || (status.is_active() && !task.state().is_paused()) {
            delivery = Delivery::Queued;
        }
        let orders = &mut task.attempt.orders;
        let joins_brief = status != Status::Running && orders.holds(&Order::Brief);
        if !joins_brief {
            orders.add(Order::FollowUp { amendment: task.amendments.len() });
        }
        task.amendments.push(Amendment::new(text.to_owned(), source));
        Ok(())
    })?;
    Ok((task, delivery))
}

/// Answers a question or a permission request.
pub fn decide(records: &Records, task: &Task, answer: &str) -> Result<Task> {
    start_turn(records, task, |task| {
        let decision = open_decision(task)?;
        let answer = chosen(decision, answer)?;
        if decision.kind == DecisionKind::Permission {
            permission(&answer)?;
        }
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

/// Leaves what the soldier asked unanswered, and settles the task by its proof.
pub fn dismiss(project: &Project, task: &Task) -> Result<Task> {
    let records = Records::of(project);
    let task = records.update(task.id, |task| {
        let decision = open_decision(task)?;
        decision.dismissed = true;
        if decision.kind == DecisionKind::Permission {
            stop::end_processes(task.id)?;
        }
        let proof = Proof::of(&project.repo, task)?;
        let outcome = verdict::by_proof(task.kind, proof.as_ref(), None);
        let has_follow_ups = task.attempt.orders.next().is_some();
        task.apply(Transition::Dismiss { outcome, has_follow_ups })
    })?;
    // Follow-ups that were queued behind the question are still owed to the soldier.
    if task.attempt.orders.next().is_some() {
        start_turn(&records, &task, |_| Ok(()))
    } else {
        Ok(task)
    }
}

/// Goes on with an interrupted or failed task, in the same camp and conversation.
pub fn resume(records: &Records, task: &Task) -> Result<Task> {
    start_turn(records, task, |task| {
        refuse_struck(task)?;
        if !task.status().is_resumable() {
            let refusal = refusal!(
                "{} is {}, and only an interrupted or failed task resumes",
                task.name,
                task.status()
            );
            bail!(match task.status() {
                Status::Blocked =>
                    refusal.hint(format!("answer it with `{} ANSWER`", task.command("decide"))),
                _ => refusal.hint(format!("tell it more with `{} TEXT`", task.command("prompt"))),
            });
        }
        task.attempt.orders.resume();
        Ok(())
    })
}

/// Makes `change`, which leaves the soldier something to do, and sees that a supervisor acts on it.
pub(in crate::task) fn start_turn(
    records: &Records,
    task: &Task,
    change: impl FnOnce(&mut Task) -> Result<()>,
) -> Result<Task> {
    let (mut supervisor_lock, mut order) = (None, None);
    let task = records.update(task.id, |task| {
        stop::detect_lost_supervisor(records, task)?;
        let (was, earlier_orders) = (task.status(), task.attempt.orders.clone());
        change(task)?;
        order = task.attempt.orders.added_since(&earlier_orders).cloned();
        task.commander = Commander::current().or(task.commander);
        if was.is_active() {
            return Ok(());
        }
        admission::refuse_impossible(&records.home, task)?;
        if was.is_resumable() {
            // Whatever is left of the last soldier goes first, so that a camp never has two.
            stop::end_processes(task.id)?;
        } else {
            attach::detach(task)?;
        }
        supervisor_lock = SupervisorLock::take(records, task.id)?;
        if supervisor_lock.is_some() {
            harness::locate(task.attempt.harness)?;
        }
        task.apply(Transition::Continue { has_started: task.has_started() })
    })?;
    match supervisor_lock {
        Some(supervisor_lock) => supervisor_lock.start()?,
        None => {
            supervisor::notify(records, task.id, order.map(|order| (order, Environment::current())))
        }
    }
    Ok(task)
}

pub(in crate::task) fn refuse_struck(task: &Task) -> Result<()> {
    ensure!(
        task.status() != Status::Struck,
        refusal!("{} has been struck", task.name)
            .hint(format!("`{}` brings it back", task.command("restore")))
    );
    Ok(())
}

fn open_decision(task: &mut Task) -> Result<&mut Decision> {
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

/// The two options of a permission request.
pub(in crate::task) const PERMISSION_OPTIONS: [&str; 2] = ["allow", "deny"];

/// Reads the answer to a permission request. One that is not plainly either is refused.
pub(in crate::task) fn permission(answer: &str) -> Result<Answer> {
    let (word, reason) = answer.trim().split_once([':', ',', ' ']).unwrap_or((answer.trim(), ""));
    match (word.to_lowercase().as_str(), reason.trim()) {
        ("allow" | "yes", "") => Ok(Answer::Allow),
        ("deny" | "no", reason) => {
            Ok(Answer::Deny(format!("Your commander refused this. {reason}").trim().to_owned()))
        }
        _ => bail!(
            refusal!("{answer:?} does not answer a permission request")
                .hint("say `allow`, `deny`, or `deny: <the reason>`")
        ),
    }
}
