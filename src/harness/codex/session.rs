//! The client's side of the protocol of `codex app-server`.

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};

use super::bridge;
use super::usage::Meter;
use crate::harness::action::command_action;
use crate::harness::errors::describe_error;
use crate::harness::event::{conversation, limit_resets};
use crate::harness::json::{each, items, text, words};
use crate::harness::rpc::{self, Incoming, Rpc};
use crate::harness::{Answer, Channel, Event, Request, Restart, Session, Turn, Urgency};
use crate::project::Permissions;

const INITIALIZE: &str = "initialize";
const READ_CONFIG: &str = "config/read";
const START: &str = "thread/start";
const RESUME: &str = "thread/resume";
/// In a turn that is under way, this steers it.
const PROMPT: &str = "turn/start";

/// Notifications with a piece of something that also comes whole.
const UNWANTED: [&str; 6] = [
    "rawResponseItem/completed",
    "item/agentMessage/delta",
    "item/commandExecution/outputDelta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "turn/diff/updated",
];

pub struct CodexSession {
    rpc: Rpc,
    /// What the thread is started or resumed with.
    settings: Value,
    camp: String,
    writable: Vec<Value>,
    in_pane: bool,
    is_shown: bool,
    thread: Option<String>,
    turn: Option<String>,
    /// The messages that have yet to go out.
    held: Vec<String>,
    /// Those that are out and have not joined the conversation. An interrupt drops them.
    queued: Vec<String>,
    interruption: Interruption,
    /// The action of each edit that is under way and of each open request, by its id.
    actions: HashMap<String, String>,
    meter: Meter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Interruption {
    None,
    Wanted,
    Requested,
}

impl CodexSession {
    pub fn new(turn: &Turn) -> Self {
        let (sandbox, approval) = match turn.permissions {
            Permissions::Guarded => ("workspace-write", "on-request"),
            Permissions::Bypass | Permissions::Sandboxed => ("danger-full-access", "never"),
        };
        let config: serde_json::Map<_, _> = turn
            .effort
            .map(|it| ("model_reasoning_effort".into(), it.into()))
            .into_iter()
            .collect();
        let folders = turn.git_dirs.iter().chain(turn.shared_dirs);
        Self {
            rpc: Rpc::over(if turn.in_pane { Channel::Link } else { Channel::Stdin }),
            settings: json!({
                "cwd": turn.camp.to_string_lossy(), "model": turn.model,
                "sandbox": sandbox, "approvalPolicy": approval, "config": config,
            }),
            camp: turn.camp.to_string_lossy().into(),
            writable: folders.map(|folder| folder.to_string_lossy().into()).collect(),
            in_pane: turn.in_pane,
            is_shown: false,
            thread: turn.conversation.map(str::to_owned),
            turn: None,
            held: vec![turn.message.to_owned()],
            queued: Vec::new(),
            interruption: Interruption::None,
            actions: HashMap::new(),
            meter: Meter::default(),
        }
    }

    fn replied(&mut self, method: &str, reply: Result<&Value, &Value>) -> Vec<Event> {
        match (method, reply.map_err(rpc::cause)) {
            (INITIALIZE, Ok(_)) => vec![
                self.rpc.notify("initialized", json!({})),
                self.rpc.call(READ_CONFIG, json!({ "cwd": self.settings["cwd"] })),
            ],
            (READ_CONFIG, Ok(result)) => vec![self.open_thread(&result["config"])],
            (START | RESUME, Ok(result)) => {
                self.thread = Some(text(&result["thread"]["id"]).into());
                conversation(&result["thread"]["id"])
            }
            (RESUME, Err(why)) if why.contains("no rollout found") => {
                vec![Event::NeedsRestart(Restart::ConversationLost(why.into()))]
            }
            (PROMPT, Err(_)) if self.turn.is_some() => {
                vec![Event::NeedsRestart(Restart::Unreachable)]
            }
            (PROMPT, Err(why)) => vec![Event::Failed(describe_error(None, why))],
            (INITIALIZE | READ_CONFIG | START | RESUME, Err(why)) => {
                vec![Event::Failed(format!("it refused `{method}`: {why}"))]
            }
            _ => Vec::new(),
        }
    }

    fn open_thread(&mut self, config: &Value) -> Event {
        let (mut params, users) = (self.settings.take(), &config["sandbox_workspace_write"]);
        params["config"]["sandbox_workspace_write.writable_roots"] =
            items(&users["writable_roots"]).iter().chain(&self.writable).cloned().collect();
        let Some(thread) = &self.thread else {
            params["experimentalRawEvents"] = true.into();
            return self.rpc.call(START, params);
        };
        (params["threadId"], params["excludeTurns"]) = (thread.as_str().into(), true.into());
        self.rpc.call(RESUME, params)
    }

    /// Sends whatever is due.
    fn proceed(&mut self) -> Option<Event> {
        let is_idle = self.turn.is_none() && self.queued.is_empty();
        if self.awaited().is_some() || self.held.is_empty() {
            None
        } else if is_idle || self.interruption == Interruption::None {
            self.interruption = Interruption::None;
            let text = mem::take(&mut self.held).join("\n\n");
            let params =
                json!({ "threadId": self.thread, "input": [{ "type": "text", "text": text }] });
            self.queued.push(text);
            Some(self.rpc.call(PROMPT, params))
        } else if self.interruption == Interruption::Wanted && self.turn.is_some() {
            self.interruption = Interruption::Requested;
            Some(
                self.rpc.call(
                    "turn/interrupt",
                    json!({ "threadId": self.thread, "turnId": self.turn }),
                ),
            )
        } else {
            None
        }
    }

    fn notified(&mut self, method: &str, params: &Value) -> Vec<Event> {
        let is_own = params["threadId"].as_str() == self.thread.as_deref();
        match method {
            "rawResponse/completed" => vec![self.meter.read_request(params)],
            "thread/tokenUsage/updated" => {
                self.meter.read_total(params, is_own && self.turn.is_none()).into_iter().collect()
            }
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|key| &params["rateLimits"][key]);
                let spent =
                    windows.into_iter().filter(|it| it["usedPercent"].as_f64() >= Some(100.0));
                let last = spent.map(|window| &window["resetsAt"]).max_by_key(|time| time.as_i64());
                last.and_then(limit_resets).into_iter().collect()
            }
            "serverRequest/resolved" => {
                let action = self.actions.remove(&params["requestId"].to_string());
                action.map(Event::RequestWithdrawn).into_iter().collect()
            }
            // What a subagent says is not the soldier's own message.
            _ if !is_own => Vec::new(),
            "turn/started" => {
                self.turn = Some(text(&params["turn"]["id"]).into());
                vec![Event::Began]
            }
            "turn/completed" => self.end_turn(&params["turn"]),
            "item/started" => self.item_started(&params["item"]).into_iter().collect(),
            "item/completed" => self.item_completed(&params["item"]),
            "error" if params["willRetry"] == true => {
                vec![Event::Note(text(&params["error"]["message"]).into())]
            }
            _ => Vec::new(),
        }
    }

    fn end_turn(&mut self, turn: &Value) -> Vec<Event> {
        self.turn = None;
        match text(&turn["status"]) {
            "completed" => vec![Event::TurnEnded],
            "interrupted" if self.interruption == Interruption::Requested => {
                self.held.splice(..0, mem::take(&mut self.queued));
                // An interrupt leaves the command running.
                let thread = json!({ "threadId": self.thread });
                vec![self.rpc.call("thread/backgroundTerminals/clean", thread)]
            }
            status => {
                (self.held, self.queued) = Default::default();
                match status {
                    "interrupted" => vec![Event::Aborted],
                    _ => {
                        vec![Event::error(None, text(&turn["error"]["message"])), Event::TurnEnded]
                    }
                }
            }
        }
    }

    fn item_started(&mut self, item: &Value) -> Option<Event> {
        Some(Event::Did(match text(&item["type"]) {
            "commandExecution" => format!("shell: {}", text(&item["command"])),
            "mcpToolCall" => {
                format!("{}.{}: {}", text(&item["server"]), text(&item["tool"]), item["arguments"])
            }
            "fileChange" => {
                let action = format!("edit: {}", each(&item["changes"], "path").join(", "));
                self.actions.insert(text(&item["id"]).into(), action.clone());
                action
            }
            _ => return None,
        }))
    }

    fn item_completed(&mut self, item: &Value) -> Vec<Event> {
        self.actions.remove(text(&item["id"]));
        match text(&item["type"]) {
            "userMessage" => {
                let taken = words(&item["content"]);
                self.queued.retain(|queued| *queued != taken);
                // The interface can open a thread only once that has a message.
                let is_due = self.in_pane && !mem::replace(&mut self.is_shown, true);
                let show = self.thread.as_deref().filter(|_| is_due).map(bridge::order_to_show);
                show.into_iter().chain([Event::Took(taken)]).collect()
            }
            "agentMessage" => vec![Event::Said(text(&item["text"]).into())],
            "commandExecution" => vec![Event::Saw(text(&item["aggregatedOutput"]).into())],
            _ => Vec::new(),
        }
    }

    fn asked(&mut self, method: &str, id: &Value, params: &Value) -> Option<Event> {
        let or_reason = |action: Option<&str>| action.unwrap_or(text(&params["reason"])).to_owned();
        let (action, yes, no) = match method {
            "item/commandExecution/requestApproval" => {
                let folder = params["cwd"].as_str().filter(|it| *it != self.camp);
                let action = command_action(
                    "shell, unsandboxed",
                    folder,
                    &or_reason(params["command"].as_str()),
                );
                (action, json!({ "decision": "accept" }), json!({ "decision": "cancel" }))
            }
            "item/fileChange/requestApproval" => {
                let edit = self.actions.get(text(&params["itemId"])).map(String::as_str);
                (or_reason(edit), json!({ "decision": "accept" }), json!({ "decision": "cancel" }))
            }
            "item/permissions/requestApproval" => {
                let wanted = &params["permissions"];
                let action = format!("for this turn: {wanted}");
                (action, json!({ "permissions": wanted }), json!({ "permissions": {} }))
            }
            "mcpServer/elicitation/request" => {
                let action =
                    format!("{}: {}", text(&params["serverName"]), text(&params["message"]));
                (
                    action,
                    json!({ "action": "accept", "content": {} }),
                    json!({ "action": "decline" }),
                )
            }
            // In a pane, the interface answers.
            _ => return (!self.in_pane).then(|| self.rpc.reply_unknown_method(id)),
        };
        self.actions.insert(id.to_string(), action.clone());
        Some(Event::Asks(Request { action, ticket: json!({ "id": id, "yes": yes, "no": no }) }))
    }
}

impl Session for CodexSession {
    fn open(&mut self) -> Vec<Event> {
        let wishes = json!({ "experimentalApi": true, "optOutNotificationMethods": UNWANTED });
        vec![
            self.rpc.call(
                INITIALIZE,
                json!({ "clientInfo": rpc::client_info(), "capabilities": wishes }),
            ),
        ]
    }

    fn read(&mut self, event: &Value) -> Vec<Event> {
        let mut events = match self.rpc.read(event) {
            Some(Incoming::Reply(method, reply)) => self.replied(method, reply),
            Some(Incoming::Notification { method, params }) => self.notified(method, params),
            Some(Incoming::Request { method, id, params }) => {
                self.asked(method, id, params).into_iter().collect()
            }
            None => Vec::new(),
        };
        if !matches!(events.last(), Some(Event::Failed(_) | Event::NeedsRestart(_))) {
            events.extend(self.proceed());
        }
        events
    }

    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event> {
        self.held.push(text.to_owned());
        if urgency == Urgency::Now && self.interruption == Interruption::None {
            self.interruption = Interruption::Wanted;
        }
        self.proceed().into_iter().collect()
    }

    fn answer(&mut self, Request { ticket, .. }: &Request, answer: &Answer) -> Vec<Event> {
        self.actions.remove(&ticket["id"].to_string());
        let result = &ticket[if *answer == Answer::Allow { "yes" } else { "no" }];
        vec![self.rpc.reply(&ticket["id"], result.clone())]
    }

    fn awaited(&self) -> Option<&'static str> {
        self.rpc.awaits(&[INITIALIZE, READ_CONFIG, START, RESUME])
    }
}
