//! What `OpenCode` and our plugin in it say.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::harness::acp::{AcpSession, Dialect};
use crate::harness::action::action;
use crate::harness::event::conversation;
use crate::harness::json::{count, items, text};
use crate::harness::session::tell_by_link;
use crate::harness::{Answer, Channel, Event, Request, Session, Turn, Urgency, UsageTotals};

/// The protocol tells only of a turn's last request, so the plugin tells of each.
pub struct Headless {
    protocol: AcpSession,
    used: UsageTotals,
}

impl Headless {
    pub fn new(turn: &Turn) -> Self {
        Self { protocol: AcpSession::new(Dialect::Opencode, turn), used: UsageTotals::default() }
    }
}

impl Session for Headless {
    fn open(&mut self) -> Vec<Event> {
        self.protocol.open()
    }

    fn read(&mut self, event: &Value) -> Vec<Event> {
        match text(&event["type"]) {
            "step_finish" => vec![count_step(&mut self.used, &event["part"])],
            _ => self.protocol.read(event),
        }
    }

    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event> {
        self.protocol.tell(text, urgency)
    }

    fn answer(&mut self, request: &Request, answer: &Answer) -> Vec<Event> {
        self.protocol.answer(request, answer)
    }

    fn awaited(&self) -> Option<&'static str> {
        self.protocol.awaited()
    }
}

#[derive(Default)]
pub struct InPane {
    /// The action of each open request, by its id.
    requests: HashMap<String, String>,
    used: UsageTotals,
}

impl Session for InPane {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        let (part, state) = (&event["part"], &event["part"]["state"]);
        match text(&event["type"]) {
            "began" => {
                conversation(&event["sessionID"]).into_iter().chain([Event::Began]).collect()
            }
            "took" => vec![Event::Took(text(&event["text"]).into())],
            "step_start" => vec![Event::Answered],
            "step_finish" => vec![count_step(&mut self.used, part)],
            "text" => vec![Event::Said(text(&part["text"]).into())],
            "tool_start" => vec![Event::Did(action(text(&part["tool"]), &state["input"]))],
            "tool_end" => {
                vec![Event::Saw(state["error"].as_str().unwrap_or(text(&state["output"])).into())]
            }
            "permission_asked" => {
                let patterns: Vec<_> = items(&event["patterns"]).iter().map(text).collect();
                let action = format!("{}: {}", text(&event["permission"]), patterns.join(", "));
                self.requests.insert(text(&event["id"]).into(), action.clone());
                let ticket = json!({ "id": event["sessionID"], "permissionID": event["id"] });
                vec![Event::Asks(Request { action, ticket })]
            }
            "permission_replied" => {
                let action = self.requests.remove(text(&event["requestID"]));
                action.map(Event::RequestWithdrawn).into_iter().collect()
            }
            "error" => vec![error(&event["error"])],
            "idle" => vec![Event::TurnEnded],
            _ => Vec::new(),
        }
    }

    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event> {
        vec![tell_by_link(text, urgency)]
    }

    fn answer(&mut self, Request { ticket, .. }: &Request, answer: &Answer) -> Vec<Event> {
        self.requests.remove(text(&ticket["permissionID"]));
        let response = if *answer == Answer::Allow { "once" } else { "reject" };
        let order = json!({ "type": "permit", "path": ticket, "response": response });
        vec![Event::Send(Channel::Link, order)]
    }
}

fn count_step(used: &mut UsageTotals, part: &Value) -> Event {
    let tokens = &part["tokens"];
    *used += UsageTotals {
        input: count(&tokens["input"]),
        output: count(&tokens["output"]).saturating_add(count(&tokens["reasoning"])),
        cache_read: count(&tokens["cache"]["read"]),
        cache_write: count(&tokens["cache"]["write"]),
        cost_usd: part["cost"].as_f64(),
    };
    Event::Used(*used)
}

fn error(error: &Value) -> Event {
    if error["name"] == "MessageAbortedError" {
        return Event::Aborted;
    }
    let message = error["data"]["message"].as_str().unwrap_or(text(&error["name"]));
    Event::error(error["data"]["statusCode"].as_u64(), message)
}
