//! A live conversation with one process of a harness.
//!
//! A session reads and writes nothing itself. It is given what the harness said, and gives back
//! [`Event`]s, among them what to [send](Event::Send).

use serde_json::{Value, json};

use super::{Channel, Event, Request};

pub trait Session {
    /// What it sends first. The turn's message is among that, or follows the handshake.
    fn open(&mut self) -> Vec<Event> {
        Vec::new()
    }

    /// Whatever it does not know, it passes over.
    fn read(&mut self, event: &Value) -> Vec<Event>;

    /// Gives the soldier another message, which begins a turn if there is none. [`Event::Took`] follows.
    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event>;

    /// Replies to a request that [`read`](Self::read) gave.
    fn answer(&mut self, request: &Request, answer: &Answer) -> Vec<Event>;

    /// The most that [`tell`](Self::tell) can do.
    fn reach(&self) -> Reach {
        Reach::Steers
    }

    /// Whether the soldier hears why a request was refused, and goes on. If not, it has to be told.
    fn passes_on_refusals(&self) -> bool {
        false
    }

    /// The step of the handshake that the harness has yet to answer.
    fn awaited(&self) -> Option<&'static str> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// It joins the next request to the model.
    NextRequest,
    /// The running tool or request is ended first.
    Now,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A message needs a new process.
    None,
    /// Every message is as urgent as [`Urgency::Now`].
    Interrupts,
    Steers,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Allow,
    /// With what the soldier is told.
    Deny(String),
}

/// The order that has an extension of ours give the soldier a message.
pub(super) fn tell_by_link(text: &str, urgency: Urgency) -> Event {
    Event::Send(
        Channel::Link,
        json!({ "type": "tell", "text": text, "now": urgency == Urgency::Now }),
    )
}
