//! The events of `claude --print --output-format=stream-json`.

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};
use uuid::Uuid;

use super::mode::Mode;
use super::usage::{self, Meter};
use crate::harness::action::action;
use crate::harness::event::{conversation, limit_resets};
use crate::harness::json::{items, text, words};
use crate::harness::{Answer, Channel, Event, Request, Session, Turn, Urgency, UsageTotals};

pub struct Stream {
    opening: String,
    is_resumed: bool,
    /// The permission mode that it was started in, until it has said which it has.
    mode: Option<Mode>,
    has_spoken: bool,
    has_background_jobs: bool,
    /// The action of each open request, by its id.
    requests: HashMap<String, String>,
    meter: Meter,
    /// The request that is being answered, as far as it is counted.
    request: UsageTotals,
}

impl Session for Stream {
    fn open(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        if self.is_resumed {
            events.push(control(&json!({ "subtype": "get_usage", "skip_behaviors": true })));
        }
        events.push(user_message(&mem::take(&mut self.opening)));
        events
    }

    fn read(&mut self, event: &Value) -> Vec<Event> {
        self.has_spoken |= event["type"].is_string();
        let blocks = items(&event["message"]["content"]).iter();
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                let got = &event["permissionMode"];
                let restart = self.mode.take().and_then(|mode| mode.restart_unless_granted(got));
                conversation(&event["session_id"]).into_iter().chain(restart).collect()
            }
            ("system", "background_tasks_changed") => {
                self.has_background_jobs = !items(&event["tasks"]).is_empty();
                Vec::new()
            }
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                limit_resets(&event["rate_limit_info"]["resetsAt"]).into_iter().collect()
            }
            ("system", "api_retry") => {
                vec![Event::Note(format!("the model answered {}; retrying", event["error_status"]))]
            }
            // What a subagent says is not the soldier's own message.
            _ if event["parent_tool_use_id"].is_string() => Vec::new(),
            ("stream_event", _) => self.streamed(&event["event"]),
            ("assistant", _) => blocks.filter_map(spoken).collect(),
            ("user", _) if event["isReplay"] == true => {
                vec![Event::Took(words(&event["message"]["content"]))]
            }
            ("user", _) => {
                let results = blocks.filter(|block| block["type"] == "tool_result");
                results.map(|block| Event::Saw(words(&block["content"]))).collect()
            }
            ("control_request", _) if event["request"]["subtype"] == "can_use_tool" => {
                let action =
                    action(text(&event["request"]["tool_name"]), &event["request"]["input"]);
                self.requests.insert(text(&event["request_id"]).into(), action.clone());
                vec![Event::Asks(Request { action, ticket: event.clone() })]
            }
            ("control_cancel_request", _) => {
                let action = self.requests.remove(text(&event["request_id"]));
                action.map(Event::RequestWithdrawn).into_iter().collect()
            }
            ("control_response", _) => {
                let session = &event["response"]["response"]["session"];
                self.meter.begin_cost_at(&session["total_cost_usd"]);
                Vec::new()
            }
            ("result", _) => self.result(event),
            _ => self.meter.read(event).into_iter().collect(),
        }
    }

    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event> {
        let interrupt =
            (urgency == Urgency::Now).then(|| control(&json!({ "subtype": "interrupt" })));
        interrupt.into_iter().chain([user_message(text)]).collect()
    }

    fn answer(&mut self, Request { ticket, .. }: &Request, answer: &Answer) -> Vec<Event> {
        self.requests.remove(text(&ticket["request_id"]));
        let response = json!({
            "subtype": "success",
            "request_id": ticket["request_id"],
            "response": super::decision(answer, &ticket["request"]["input"]),
        });
        vec![Event::Send(
            Channel::Stdin,
            json!({ "type": "control_response", "response": response }),
        )]
    }

    fn passes_on_refusals(&self) -> bool {
        true
    }

    fn awaited(&self) -> Option<&'static str> {
        (!self.has_spoken).then_some("its prompt")
    }
}

impl Stream {
    pub fn new(turn: &Turn, mode: Mode) -> Self {
        Self {
            opening: turn.message.to_owned(),
            is_resumed: turn.conversation.is_some(),
            mode: Some(mode),
            has_spoken: false,
            has_background_jobs: false,
            requests: HashMap::new(),
            meter: Meter::new(turn.conversation.is_some()),
            request: UsageTotals::default(),
        }
    }

    fn streamed(&mut self, event: &Value) -> Vec<Event> {
        match text(&event["type"]) {
            "message_start" => {
                self.request = usage::tokens(&event["message"]["usage"]);
                Vec::new()
            }
            // A message may have several. Each has running totals, and may leave some out.
            "message_delta" => {
                let latest = |earlier, later| if later == 0 { earlier } else { later };
                self.request = self.request.combine(usage::tokens(&event["usage"]), latest);
                let stops = event["delta"]["stop_reason"] == "end_turn";
                stops.then_some(Event::TriesToStop).into_iter().collect()
            }
            "message_stop" => {
                self.meter.add_request(mem::take(&mut self.request)).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn result(&mut self, result: &Value) -> Vec<Event> {
        // It never came to a turn, so it has heard nothing. Its exit follows.
        if result["startup_failure_reason"].is_string() {
            return error(result).into_iter().collect();
        }
        let used = self.meter.end_turn(&result["usage"], &result["total_cost_usd"]);
        match error(result) {
            _ if text(&result["terminal_reason"]).starts_with("aborted") => {
                vec![used, Event::Aborted]
            }
            Some(error) => vec![used, error, Event::TurnEnded],
            None if self.has_background_jobs => vec![used, Event::AwaitsBackgroundJobs],
            None => vec![used, Event::TurnEnded],
        }
    }
}

/// Only a message with an id is told back when it joins the conversation.
fn user_message(text: &str) -> Event {
    let message = json!({ "role": "user", "content": text });
    Event::Send(
        Channel::Stdin,
        json!({ "type": "user", "uuid": Uuid::new_v4(), "message": message }),
    )
}

fn control(request: &Value) -> Event {
    let line =
        json!({ "type": "control_request", "request_id": Uuid::new_v4(), "request": request });
    Event::Send(Channel::Stdin, line)
}

fn spoken(block: &Value) -> Option<Event> {
    match text(&block["type"]) {
        "text" => Some(Event::Said(text(&block["text"]).into())),
        "tool_use" => Some(Event::Did(action(text(&block["name"]), &block["input"]))),
        _ => None,
    }
}

fn error(result: &Value) -> Option<Event> {
    let unchecked = |denial: &Value| denial["auto_mode_unchecked"] == "no_check_in_session";
    if items(&result["permission_denials"]).iter().any(unchecked) {
        let cause =
            "Claude Code's auto mode does not work through your gateway, so commands were refused";
        return Some(Event::Error(format!(
            "{cause}; export ANTHROPIC_BASE_URL, and it will ask instead"
        )));
    }
    // An API error has the subtype `success` too, so only this flag tells.
    (result["is_error"] == true).then(|| {
        let said = [&result["result"], &result["errors"][0], &result["subtype"]];
        let message = said.into_iter().find_map(Value::as_str).unwrap_or_default();
        Event::error(result["api_error_status"].as_u64(), message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::fuzz::{samples, with_turn};

    #[test]
    fn a_request_counts_by_the_last_totals_that_it_tells() {
        let request = r#"{"type":"message_start","message":{"usage":{"input_tokens":120,"cache_read_input_tokens":7}}}
            {"type":"message_delta","usage":{"output_tokens":4}}
            {"type":"message_delta","usage":{"input_tokens":100,"output_tokens":10}}
            {"type":"message_stop"}"#;
        let mut stream = with_turn(|turn| Stream::new(&turn, Mode::Auto));

        let heard: Vec<_> = samples(request).flat_map(|event| stream.streamed(&event)).collect();

        let used = UsageTotals { input: 100, output: 10, cache_read: 7, ..UsageTotals::default() };
        assert_eq!(heard, [Event::Used(used)]);
    }
}
