//! The buttons that give orders, and the line that tells how the last one went.

use maud::{Markup, html};
use serde_json::{Value, json};

use crate::forum::orders::{Action, CardId, Order, Outcome, Outcomes, Stage};
use crate::git::CommitId;
use crate::store::{TaskId, short_hash};
use crate::task::Task;

pub struct Button<'a> {
    label: &'a str,
    order: Order,
    is_primary: bool,
    /// The field of the order that gets the words typed on the card, and whether it needs some.
    words: Option<(&'static str, bool)>,
    /// What the general is asked first.
    question: Option<String>,
}

impl<'a> Button<'a> {
    pub fn new(label: &'a str, task: Option<TaskId>, action: Action) -> Self {
        Self {
            label,
            order: Order { task, action },
            is_primary: false,
            words: None,
            question: None,
        }
    }

    /// For a try whose work was shown at `commit`.
    pub fn pick(task: &Task, commit: Option<CommitId>) -> Self {
        let question =
            format!("Keep {}, and strike the other tries? Restore brings one back.", task.name);
        Self::new("Pick", Some(task.id), Action::Pick { commit }).primary().asking(question)
    }

    pub fn primary(self) -> Self {
        Self { is_primary: true, ..self }
    }

    pub fn needing_words(self, field: &'static str) -> Self {
        Self { words: Some((field, true)), ..self }
    }

    pub fn taking_words(self, field: &'static str) -> Self {
        Self { words: Some((field, false)), ..self }
    }

    pub fn asking(self, question: String) -> Self {
        Self { question: Some(question), ..self }
    }
}

impl maud::Render for Button<'_> {
    fn render(&self) -> Markup {
        let order = json!(self.order).to_string();
        // With another order it is another element, so no press that has begun can end on it.
        html! {
            button.primary[self.is_primary] type="button" id={ "order-" (short_hash(format!("{}{order}", self.label))) }
                data-order=(order) data-words=[self.words.map(|(field, _)| field)]
                data-needs-words[self.words.is_some_and(|(_, is_needed)| is_needed)]
                data-ask=[&self.question] { (self.label) }
        }
    }
}

/// A button that changes these fields of the tab's [`Look`](super::Look).
pub fn look_button(label: &str, change: &Value, is_on: bool) -> Markup {
    html! { button type="button" data-look=(change) aria-pressed=(is_on) { (label) } }
}

/// That of the task's last order, while it is news.
pub fn outcome_for<'a>(outcomes: &'a Outcomes, task: &Task) -> Option<&'a Outcome> {
    let is_news = |it: &&Outcome| it.epoch.is_none_or(|epoch| epoch == task.internal.epoch);
    outcomes.get(&CardId::Task(task.id)).filter(is_news)
}

pub fn outcome(outcome: Option<&Outcome>) -> Markup {
    let tone = |outcome: &Outcome| match outcome.stage {
        Stage::Running => "note",
        Stage::Done => "good",
        Stage::Relayed => "warn",
        Stage::Refused => "bad",
    };
    html! {
        div.outcome.(outcome.map_or("", tone)) role="status" {
            @if let Some(outcome) = outcome {
                p { @if outcome.stage == Stage::Refused { b { "Refused: " } } (with_code(&outcome.text)) }
                @for note in &outcome.notes { p.faint { (with_code(note)) } }
            }
        }
    }
}

/// Shows what stands between backticks as code.
pub fn with_code(text: &str) -> Markup {
    html! { @for (at, piece) in text.split('`').enumerate() { @if at % 2 == 1 { code { (piece) } } @else { (piece) } } }
}
