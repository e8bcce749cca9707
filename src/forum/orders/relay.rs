//! Passing an order to the commander, as an item of feedback.

use anyhow::{Result, bail};
use serde_json::json;

use super::carry_out::denial;
use super::order::{Action, Order};
use crate::excerpt;
use crate::forum::ids::Uid;
use crate::forum::item::{Author, Item};
use crate::forum::review::Review;
use crate::task::Target;

/// All of it is in the item's prompt.
const MAX_TARGET_TEXT: usize = 2000;

/// Says what the card is to show.
pub fn to_commander(
    review: &Review,
    uid: &Uid,
    order: &Order,
    target: Option<&Target>,
) -> Result<String> {
    let mut order = order.clone();
    if let Action::Deny { request, text } = &order.action {
        order.action = Action::Decide { request: request.clone(), answer: denial(text) };
    }
    let mut about = json!(order);
    for key in ["text", "answer"] {
        if let Some(text) = about[key].as_str() {
            about[key] = excerpt::start(text, MAX_TARGET_TEXT).into();
        }
    }
    if let Some(fields) = about.as_object_mut() {
        fields.retain(|key, _| key != "epoch");
    }
    if let Some(target) = target {
        order.action.refuse_outdated(target)?;
    }
    if let Action::Decide { request, .. } | Action::Dismiss { request } = &order.action
        && let Some(Target { task, .. }) = target
    {
        let Some(asked) = task.open_decision().filter(|it| it.id() == *request) else {
            bail!("{} no longer asks that", task.name)
        };
        about["question"] = excerpt::start(&asked.question, 500).into();
        about["asked_at"] = json!(asked.asked_at);
    }

    let name = target.map(|it| it.task.name.as_str()).unwrap_or_default();
    let item = Item {
        tag: "feedback".into(),
        queued_by: Some(Author::Page),
        target: Some(about),
        ..Item::message(uid.clone(), in_words(&order.action, name)?)
    };
    review.change(|session| {
        let unread = review.unread(session)?;
        let is_same = |other: &Item| (&other.prompt, &other.target) == (&item.prompt, &item.target);
        if !unread.iter().any(is_same) {
            review.post(session, item);
        }
        Ok(())
    })?;
    Ok(match order.action {
        Action::Settle { answer, .. } => format!("Sent to the commander: {}", excerpt::start(&answer, 100)),
        Action::Explain => "The commander is asked.".into(),
        _ => "Not done yet: this went to the commander. After `vx muster`, buttons act at once again.".into(),
    })
}

fn in_words(action: &Action, name: &str) -> Result<String> {
    Ok(match action {
        Action::Decide { answer, .. } => format!("Answer {name}: {answer}"),
        Action::Dismiss { .. } => format!("Settle {name} by what it has."),
        Action::Prompt { text, .. } => format!("Tell {name}: {text}"),
        Action::Stop => format!("Stop {name}."),
        Action::Resume => format!("Resume {name}."),
        Action::Verify { .. } => format!("Run the checks of {name}."),
        Action::Land { with, .. } if !with.is_empty() => {
            format!("Land {name} together with the missions that it needs, then strike them.")
        }
        Action::Pick { .. } => format!("Pick {name}."),
        Action::Land { .. } => format!("Land {name}, then strike it."),
        Action::Ship { .. } => format!("Ship {name} as a pull request."),
        Action::Strike => format!("Strike {name}."),
        Action::Discard { .. } => format!("Strike {name}, and discard its work."),
        Action::Restore => format!("Restore {name}."),
        Action::Dispatch { text, kind, .. } => format!("Dispatch a {kind}: {text}"),
        Action::Settle { answer, .. } => format!("I decide: {answer}"),
        Action::Explain => format!("Tell me what has gone wrong with {name}."),
        Action::Comments { .. } | Action::Deny { .. } => {
            bail!(
                "the soldier can be reached only after `vx review` has run again; Send goes to the commander"
            )
        }
    })
}
