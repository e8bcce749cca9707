//! What Claude Code's own interface tells its hooks.

use std::ffi::OsString;

use serde_json::{Value, json};

use crate::harness::event::{action, conversation, items, text};
use crate::harness::{Answer, Event, EventReader, Request};
use crate::os::shell;

const EVENTS: &[&str] = &[
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Notification",
    "Stop",
    "StopFailure",
];

/// A permission's hook waits for the answer, which may take the general a night.
const TIMEOUT_SECONDS: u32 = 7 * 24 * 60 * 60;

/// The `hooks` of a settings file that sends each event to `command`.
pub fn settings(command: &[OsString]) -> Value {
    let hook =
        json!({ "type": "command", "command": shell::line(command), "timeout": TIMEOUT_SECONDS });
    EVENTS.iter().map(|event| (*event, json!([{ "hooks": [hook] }]))).collect()
}

pub struct Hooks;

impl EventReader for Hooks {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        let action = || action(text(&event["tool_name"]), &event["tool_input"]);
        let message = text(&event["last_assistant_message"]);
        match text(&event["hook_event_name"]) {
            "UserPromptSubmit" => {
                conversation(&event["session_id"]).into_iter().chain([Event::Began]).collect()
            }
            "PreToolUse" => vec![Event::Did(action())],
            "PermissionRequest" => {
                vec![Event::Asks(Request { action: action(), ticket: event["tool_input"].clone() })]
            }
            "PostToolUse" | "PostToolUseFailure" => {
                let result =
                    event["error"].as_str().unwrap_or(text(&event["tool_response"]["stdout"]));
                vec![Event::RequestWithdrawn(action()), Event::Saw(result.into())]
            }
            "Stop" => {
                let awaits_jobs =
                    items(&event["background_tasks"]).iter().any(|job| job["status"] == "running");
                vec![
                    Event::Said(message.into()),
                    if awaits_jobs { Event::AwaitsBackgroundJobs } else { Event::TurnEnded },
                ]
            }
            "StopFailure" => {
                vec![
                    Event::error(None, &format!("{message} ({})", text(&event["error"]))),
                    Event::TurnEnded,
                ]
            }
            // Esc and a refusal in the dialog fire no hook. This comes a minute later.
            "Notification" if event["notification_type"] == "idle_prompt" => vec![Event::Aborted],
            _ => Vec::new(),
        }
    }

    fn answer(&self, request: &Request, answer: &Answer) -> Value {
        let decision = super::decision(answer, &request.ticket);
        json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } })
    }
}
