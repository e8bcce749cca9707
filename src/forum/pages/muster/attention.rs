//! What needs the general, with a button for each thing that they may say.

use maud::{Markup, html};
use serde_json::{Value, json};

use super::{Muster, section};
use crate::excerpt;
use crate::forum::pages::{age, badge, target, tone};
use crate::store::short_hash;
use crate::task::pending_decisions::PendingDecision;
use crate::task::{CheckState, Decision, DecisionKind, Kind, ShownTask, Status, Task};

impl Muster {
    /// The tasks that wait for somebody, with questions first and work to land next.
    pub(super) fn needing_attention(&self) -> Vec<&ShownTask> {
        let waits = |task: &&ShownTask| {
            task.status() <= Status::Done && task.phase.is_none() && !task.goes_on()
        };
        let mut tasks: Vec<_> = self.all().filter(waits).collect();
        tasks.sort_by_key(|task| (task.status() != Status::Blocked, task.status() != Status::Done));
        tasks
    }

    pub(super) fn attention(&self) -> Markup {
        let (asking, others): (Vec<_>, Vec<_>) =
            self.needing_attention().into_iter().partition(|task| task.status() == Status::Blocked);
        let card = |task| self.card(task);
        let cards =
            asking.into_iter().map(card).chain(self.pending_decisions.iter().map(decision_card));
        section("attention", "Needs you", cards.chain(others.into_iter().map(card)))
    }

    fn card(&self, task: &ShownTask) -> Markup {
        let name = &task.name;
        let act = |label, action, prompt: String| {
            button(label, &prompt, &json!({ "task": task.id, "action": action }))
        };
        let conflicts =
            self.radar.conflicts.iter().any(|conflict| conflict.tasks.contains(&task.id));
        let words = task
            .open_decision()
            .map(|decision| decision.question.clone())
            .or(task.state().reason());
        html! {
            article.(if task.fails_checks() { "bad" } else { tone(task.status()) }) id={ "task-" (task.id) } data-forum-target=(target(task)) {
                header {
                    h3 { (name) } (badge(task.status()))
                    (checks_badge(task))
                    @if conflicts { a.badge.bad href="#conflicts" { "conflicts" } }
                    (age(task.updated_at))
                }
                p.words { (excerpt::start(words.as_deref().unwrap_or_default(), 2000)) }
                @if let Some(checks) = task.checks.as_ref().filter(|_| task.fails_checks()) {
                    details id={ "checks-" (task.id) } {
                        summary { "Checks " (checks.describe()) }
                        pre { (checks.output.as_deref().unwrap_or_default()) }
                    }
                }
                div.choices role="group" aria-label=(name) {
                    @match (task.open_decision(), task.status(), task.kind) {
                        (Some(decision), ..) => (answers(task, decision)),
                        (_, Status::Done, Kind::Mission) => {
                            @if task.fails_checks() {
                                (act("Have it fixed", "fix", format!("Have the soldier of {name} fix its failing checks.")))
                            } @else if task.open_pull_request().is_some() {
                                (act("Update the pull request", "ship", format!("Ship {name} again.")))
                            } @else {
                                (act("Land and strike", "land", format!("Land {name}, then strike it.")))
                                (act("Open a pull request", "ship", format!("Ship {name} as a pull request.")))
                            }
                            (act("Review the change", "review", format!("Show me the change of {name}.")))
                        }
                        (_, Status::Done, Kind::Scout) => {
                            (act("Read the report", "review", format!("Show me the report of {name}.")))
                            (act("Clear it away", "strike", format!("Strike {name}.")))
                        }
                        (_, status, _) => {
                            @if status.is_resumable() { (act("Resume", "resume", format!("Resume {name}."))) }
                            (act("Look into it", "explain", format!("Tell me why {name} is {status}.")))
                        }
                    }
                }
            }
        }
    }
}

fn checks_badge(task: &ShownTask) -> Markup {
    let tone = task.checks.as_ref().map(|checks| match checks.state {
        CheckState::Passed if !checks.flaky => "good",
        CheckState::Passed | CheckState::Stale => "warn",
        CheckState::Failed => "bad",
    });
    html! { @if let Some((tone, brief)) = tone.zip(task.checks_in_brief()) { span.badge.(tone) { (brief) } } }
}

fn answers(task: &Task, decision: &Decision) -> Markup {
    // By the time that an answer is sent, the soldier may be asking something else.
    let about = json!({
        "task": task.id,
        "action": "decide",
        "question": excerpt::start(&decision.question, 500),
        "asked_at": decision.asked_at,
        "request": decision.id(),
    });
    let answer = |label: &str, answer: &str| {
        let mut about = about.clone();
        about["answer"] = answer.into();
        button(label, &format!("Answer {}: {label}", task.name), &about)
    };
    html! {
        @if decision.kind == DecisionKind::Permission {
            (answer("Allow", "allow")) (answer("Always", "always")) (answer("Deny", "deny"))
        } @else if decision.options.is_empty() {
            (answer_form(task.name.as_str(), &about))
        } @else {
            @for option in &decision.options { (answer(option, option)) }
        }
    }
}

fn decision_card(decision: &PendingDecision) -> Markup {
    let PendingDecision { id, options, recommend, .. } = decision;
    let question = excerpt::start(&decision.text, 200);
    html! {
        article.warn id={ "decision-" (id) } data-forum-target=(json!({ "decision": id })) {
            header { h3 { "The commander asks" } span.badge.warn { "decision" } (age(decision.created_at)) }
            p.words { (excerpt::start(&decision.text, 2000)) }
            div.choices role="group" aria-label=(question) {
                @for option in options {
                    @let about = json!({ "decision": id, "action": "settle", "answer": excerpt::start(option, 500) });
                    (button(option, &format!("I decide: {option}"), &about))
                }
                @if options.is_empty() { (answer_form(&question, &json!({ "decision": id, "action": "settle" }))) }
                @if let Some(option) = recommend { span.faint { "Recommended: " (option) } }
            }
        }
    }
}

fn button(label: &str, prompt: &str, about: &Value) -> Markup {
    html! { button data-forum-prompt=(prompt) data-forum-target=(about) { (label) } }
}

fn answer_form(label: &str, about: &Value) -> Markup {
    // An id for each question, or a reload would restore one answer into the next question.
    html! {
        form id={ "answer-" (short_hash(about.to_string())) } aria-label=(label) data-forum-target=(about) {
            input name="answer" aria-label="Answer" placeholder="Your answer" required;
            button { "Add to queue" }
        }
    }
}
