//! The events of `claude --print --output-format=stream-json`.

use serde_json::{Value, json};

use crate::harness::event::{action, conversation, count, items, text, words};
use crate::harness::{Answer, Event, EventReader, Request, UsageTotals};

#[derive(Default)]
pub struct Stream {
    has_background_jobs: bool,
}

impl EventReader for Stream {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        let blocks = items(&event["message"]["content"]).iter();
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => conversation(&event["session_id"]),
            ("system", "background_tasks_changed") => {
                self.has_background_jobs = !items(&event["tasks"]).is_empty();
                Vec::new()
            }
            ("system", "api_retry") => {
                vec![Event::Note(format!("the model answered {}; retrying", event["error_status"]))]
            }
            // What a subagent says is not the soldier's own message.
            ("assistant" | "user", _) if event["parent_tool_use_id"].is_string() => Vec::new(),
            ("assistant", _) => blocks.filter_map(spoken).collect(),
            ("user", _) => {
                let results = blocks.filter(|block| block["type"] == "tool_result");
                results.map(|block| Event::Saw(words(&block["content"]))).collect()
            }
            ("control_request", _) if event["request"]["subtype"] == "can_use_tool" => {
                let action =
                    action(text(&event["request"]["tool_name"]), &event["request"]["input"]);
                vec![Event::Asks(Request { action, ticket: event.clone() })]
            }
            ("result", _) => self.result(event),
            _ => Vec::new(),
        }
    }

    fn answer(&self, Request { ticket, .. }: &Request, answer: &Answer) -> Value {
        let response = json!({
            "subtype": "success",
            "request_id": ticket["request_id"],
            "response": super::decision(answer, &ticket["request"]["input"]),
        });
        json!({ "type": "control_response", "response": response })
    }
}

impl Stream {
    fn result(&self, result: &Value) -> Vec<Event> {
        // It never came to a turn, so it has heard nothing. Its exit follows.
        if result["startup_failure_reason"].is_string() {
            return error(result).into_iter().collect();
        }
        let usage = &result["usage"];
        let tokens = UsageTotals {
            input: count(&usage["input_tokens"]),
            output: count(&usage["output_tokens"]),
            cache_read: count(&usage["cache_read_input_tokens"]),
            cache_write: count(&usage["cache_creation_input_tokens"]),
            cost_usd: None,
        };
        let cost =
            UsageTotals { cost_usd: result["total_cost_usd"].as_f64(), ..UsageTotals::default() };
        let error = error(result);
        let end = if self.has_background_jobs && error.is_none() {
            Event::AwaitsBackgroundJobs
        } else {
            Event::TurnEnded
        };
        [Event::Used(tokens), Event::UsedInAll(cost)]
            .into_iter()
            .chain(error)
            .chain([end])
            .collect()
    }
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
