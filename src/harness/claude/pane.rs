//! What Claude Code's own interface tells its hooks and our plugin.
//!
//! The `Stop` hook does not end a turn, since another hook may have the turn go on. The plugin tells
//! of the real end. Without it the transcript does, and a minute later a notification.

use std::ffi::OsString;
use std::mem;

use serde_json::{Value, json};

use super::mode::Mode;
use super::usage::{self, Meter};
use crate::harness::action::action;
use crate::harness::errors::MODEL_ERROR;
use crate::harness::event::conversation;
use crate::harness::json::{items, text, words};
use crate::harness::session::tell_by_link;
use crate::harness::{Answer, Channel, Event, Reach, Request, Restart, Session, Turn, Urgency};
use crate::os::shell;

/// Only those that the oldest version knows, since it opens a dialog about any other.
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
pub fn hooks(command: &[OsString]) -> Value {
    let hook =
        json!({ "type": "command", "command": shell::line(command), "timeout": TIMEOUT_SECONDS });
    EVENTS.iter().map(|event| (*event, json!([{ "hooks": [hook] }]))).collect()
}

pub struct InPane {
    /// The permission mode that it was started in, until its first prompt.
    mode: Option<Mode>,
    turn: Stage,
    /// The action that the open dialog is about.
    dialog: Option<String>,
    meter: Meter,
    /// A transcript repeats a request's usage for each block of its answer.
    last_counted: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    Working,
    Stopping { awaits_jobs: bool },
}

impl Session for InPane {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        if event["hook_event_name"].is_string() {
            self.hooked(event)
        } else if event["vexillum"].is_string() {
            self.meter.read(event).into_iter().chain(self.reported(event)).collect()
        } else {
            self.transcribed(event).into_iter().collect()
        }
    }

    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event> {
        vec![tell_by_link(text, urgency)]
    }

    fn answer(&mut self, request: &Request, answer: &Answer) -> Vec<Event> {
        self.dialog = None;
        let decision = super::decision(answer, &request.ticket);
        let output = json!({ "hookEventName": "PermissionRequest", "decision": decision });
        vec![Event::Send(Channel::Hook, json!({ "hookSpecificOutput": output }))]
    }

    fn reach(&self) -> Reach {
        if self.meter.has_plugin || self.mode.is_some() { Reach::Steers } else { Reach::None }
    }

    fn passes_on_refusals(&self) -> bool {
        true
    }
}

impl InPane {
    pub fn new(turn: &Turn, mode: Mode) -> Self {
        let (meter, last_counted) = (Meter::new(turn.conversation.is_some()), String::new());
        Self { mode: Some(mode), turn: Stage::Idle, dialog: None, meter, last_counted }
    }

    fn hooked(&mut self, event: &Value) -> Vec<Event> {
        let action = || action(text(&event["tool_name"]), &event["tool_input"]);
        let message = text(&event["last_assistant_message"]);
        match text(&event["hook_event_name"]) {
            "UserPromptSubmit" => self.prompted(event),
            "PreToolUse" => {
                if event["agent_id"].is_null() {
                    self.turn = Stage::Working;
                }
                vec![Event::Did(action())]
            }
            "PermissionRequest" => {
                self.dialog.get_or_insert_with(action);
                vec![Event::Asks(Request { action: action(), ticket: event["tool_input"].clone() })]
            }
            "PostToolUse" | "PostToolUseFailure" => {
                self.dialog.take_if(|open| *open == action());
                let result =
                    event["error"].as_str().unwrap_or(text(&event["tool_response"]["stdout"]));
                vec![Event::RequestWithdrawn(action()), Event::Saw(result.into())]
            }
            "Stop" => {
                let mut jobs = items(&event["background_tasks"]).iter();
                self.turn =
                    Stage::Stopping { awaits_jobs: jobs.any(|it| it["status"] == "running") };
                vec![Event::Said(message.into()), Event::TriesToStop]
            }
            "StopFailure" => {
                self.turn = Stage::Idle;
                let error = Event::error(None, &format!("{message} ({})", text(&event["error"])));
                vec![error, Event::TurnEnded]
            }
            "Notification" if event["notification_type"] == "idle_prompt" => {
                self.end(self.turn == Stage::Working).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn prompted(&mut self, event: &Value) -> Vec<Event> {
        let mode = self.mode.take();
        if let Some(restart) =
            mode.and_then(|it| it.restart_unless_granted(&event["permission_mode"]))
        {
            return vec![restart];
        }
        self.turn = Stage::Working;
        let transcript = event["transcript_path"].as_str().filter(|_| !self.meter.has_plugin);
        let mut events = Vec::from_iter(transcript.map(|path| Event::Journal(path.into())));
        events.extend(conversation(&event["session_id"]));
        events.extend([Event::Began, Event::Took(text(&event["prompt"]).into())]);
        events
    }

    fn reported(&mut self, event: &Value) -> Option<Event> {
        match (text(&event["vexillum"]), text(&event["reason"])) {
            // The `StopFailure` hook tells of that, with its cause.
            ("end", "error") => None,
            ("end", "aborted") => self.end(true),
            ("end", "refusal") => {
                self.turn = Stage::Idle;
                Some(Event::Failed(format!("{MODEL_ERROR}: the model has refused to go on")))
            }
            ("end", _) => self.end(false),
            ("dialog_closed", _) => self.dialog.take().map(Event::RequestWithdrawn),
            ("dropped", _) => Some(Event::NeedsRestart(Restart::Unreachable)),
            _ => None,
        }
    }

    fn transcribed(&mut self, record: &Value) -> Option<Event> {
        let message = &record["message"];
        match text(&record["type"]) {
            "assistant" => {
                let id = text(&message["id"]);
                let is_new = mem::replace(&mut self.last_counted, id.into()) != id;
                self.meter.add_request(Some(usage::tokens(&message["usage"])).filter(|_| is_new)?)
            }
            "system" if record["subtype"] == "turn_duration" && self.turn != Stage::Working => {
                self.end(false)
            }
            "user" if words(&message["content"]).starts_with("[Request interrupted by user") => {
                self.end(true)
            }
            _ => None,
        }
    }

    fn end(&mut self, is_aborted: bool) -> Option<Event> {
        self.dialog = None;
        match mem::replace(&mut self.turn, Stage::Idle) {
            Stage::Idle => None,
            _ if is_aborted => Some(Event::Aborted),
            Stage::Stopping { awaits_jobs: true } => Some(Event::AwaitsBackgroundJobs),
            _ => Some(Event::TurnEnded),
        }
    }
}
