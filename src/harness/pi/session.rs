//! Pi's events. Headless they come on stdout, and in a pane from our extension, which takes the
//! messages in both.

use std::mem;

use serde_json::{Value, json};

use crate::harness::action::action;
use crate::harness::errors::describe_error;
use crate::harness::event::conversation;
use crate::harness::json::{count, items, text, words};
use crate::harness::session::tell_by_link;
use crate::harness::{Answer, Channel, Event, Request, Session, Turn, Urgency, UsageTotals};

pub struct PiSession {
    opening: String,
    in_pane: bool,
    has_begun: bool,
    /// The action of an open request that Pi gives up by itself, without a word.
    timed_request: Option<String>,
    used: UsageTotals,
}

impl PiSession {
    pub fn new(turn: &Turn) -> Self {
        let (opening, in_pane) = (turn.message.to_owned(), turn.in_pane);
        Self {
            opening,
            in_pane,
            has_begun: false,
            timed_request: None,
            used: UsageTotals::default(),
        }
    }

    fn count(&mut self, usage: &Value) -> Event {
        self.used += UsageTotals {
            input: count(&usage["input"]),
            output: count(&usage["output"]),
            cache_read: count(&usage["cacheRead"]),
            cache_write: count(&usage["cacheWrite"]),
            cost_usd: usage["cost"]["total"].as_f64(),
        };
        Event::Used(self.used)
    }

    fn spoken(&mut self, message: &Value) -> Vec<Event> {
        let mut events = vec![self.count(&message["usage"])];
        match text(&message["stopReason"]) {
            "aborted" => {}
            "error" => events.push(Event::error(None, text(&message["errorMessage"]))),
            _ => {
                let blocks = items(&message["content"]).iter();
                let calls = blocks.filter(|block| block["type"] == "toolCall");
                events.push(Event::Said(words(&message["content"])));
                events.extend(
                    calls.map(|call| Event::Did(action(text(&call["name"]), &call["arguments"]))),
                );
            }
        }
        events
    }
}

impl Session for PiSession {
    fn open(&mut self) -> Vec<Event> {
        let message = mem::take(&mut self.opening);
        if self.in_pane {
            return vec![tell_by_link(&message, Urgency::NextRequest)];
        }
        let commands =
            [json!({ "type": "get_state" }), json!({ "type": "prompt", "message": message })];
        commands.map(|command| Event::Send(Channel::Stdin, command)).into()
    }

    fn read(&mut self, event: &Value) -> Vec<Event> {
        let message = &event["message"];
        match (text(&event["type"]), text(&message["role"])) {
            ("response", _) if event["success"] == false => {
                vec![Event::Failed(describe_error(None, text(&event["error"])))]
            }
            ("response", _) => conversation(&event["data"]["sessionId"]),
            ("session", _) => conversation(&event["id"]),
            ("agent_start", _) => {
                self.has_begun = true;
                vec![Event::Began]
            }
            ("message_end", "user" | "custom") => vec![Event::Took(words(&message["content"]))],
            ("message_end", "assistant") => self.spoken(message),
            ("message_end", "toolResult") => {
                let withdrawn = self.timed_request.take().map(Event::RequestWithdrawn);
                let result =
                    [self.count(&message["usage"]), Event::Saw(words(&message["content"]))];
                withdrawn.into_iter().chain(result).collect()
            }
            ("compaction_end", _) => vec![self.count(&event["result"]["usage"])],
            ("agent_settled", _) if event["aborted"] == true => vec![Event::Aborted],
            ("agent_settled", _) => vec![Event::TurnEnded],
            ("extension_ui_request", _) => {
                let dialog = dialog(event);
                if let Some(Event::Asks(request)) = &dialog
                    && event["timeout"].is_number()
                {
                    self.timed_request = Some(request.action.clone());
                }
                dialog.into_iter().collect()
            }
            ("extension_error", _) => vec![Event::Note(text(&event["error"]).into())],
            _ => Vec::new(),
        }
    }

    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event> {
        vec![tell_by_link(text, urgency)]
    }

    fn answer(&mut self, request: &Request, answer: &Answer) -> Vec<Event> {
        self.timed_request.take_if(|action| *action == request.action);
        vec![dialog_reply(&request.ticket, "confirmed", *answer == Answer::Allow)]
    }

    fn awaited(&self) -> Option<&'static str> {
        (!self.has_begun).then_some("its prompt")
    }
}

/// An extension of the user's waits for a person. Only a yes or a no can be had from the commander.
fn dialog(request: &Value) -> Option<Event> {
    match text(&request["method"]) {
        "confirm" => {
            let action = format!("{}: {}", text(&request["title"]), text(&request["message"]));
            Some(Event::Asks(Request { action, ticket: request["id"].clone() }))
        }
        "select" | "input" | "editor" => Some(dialog_reply(&request["id"], "cancelled", true)),
        _ => None,
    }
}

fn dialog_reply(id: &Value, key: &str, value: bool) -> Event {
    Event::Send(Channel::Stdin, json!({ "type": "extension_ui_response", "id": id, key: value }))
}
