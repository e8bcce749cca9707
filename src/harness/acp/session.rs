//! The client's side of the Agent Client Protocol, version 1.
//!
//! It offers the agent no files and no terminal, so the agent works in the camp with its own tools.

use std::mem;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::dialect::{Dialect, Steering};
use super::tool_calls::ToolCalls;
use super::usage::Meter;
use crate::harness::errors::NOT_LOGGED_IN;
use crate::harness::event::conversation;
use crate::harness::json::{items, text};
use crate::harness::rpc::{self, Incoming, Rpc};
use crate::harness::{Answer, Channel, Event, Reach, Request, Restart, Session, Turn, Urgency};
use crate::store::input::Limit;

const VERSION: u64 = 1;
const AUTH_REQUIRED: i64 = -32000;

const INITIALIZE: &str = "initialize";
const NEW: &str = "session/new";
const LOAD: &str = "session/load";
const SET_OPTION: &str = "session/set_config_option";
const SET_MODEL: &str = "session/set_model";
const PROMPT: &str = "session/prompt";
const HANDSHAKE: &[&str] = &[INITIALIZE, NEW, LOAD, SET_OPTION, SET_MODEL];

pub struct AcpSession {
    rpc: Rpc,
    dialect: Dialect,
    camp: String,
    shared_dirs: Vec<PathBuf>,
    id: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    allows_all: bool,
    /// The messages that have yet to go out.
    held: Vec<String>,
    is_cancelling: bool,
    /// The pieces of its present message.
    reply: String,
    /// What the last of those pieces says has failed.
    failure: Option<String>,
    tool_calls: ToolCalls,
    meter: Meter,
}

impl AcpSession {
    pub fn new(dialect: Dialect, turn: &Turn) -> Self {
        Self {
            rpc: Rpc::over(Channel::Stdin),
            dialect,
            camp: turn.camp.to_string_lossy().into(),
            shared_dirs: turn.shared_dirs.into(),
            id: turn.conversation.map(str::to_owned),
            model: turn.model.filter(|_| dialect.needs_model()).map(str::to_owned),
            effort: turn.effort.filter(|_| dialect.needs_effort()).map(str::to_owned),
            allows_all: !turn.permissions.asks(),
            held: vec![turn.message.to_owned()],
            is_cancelling: false,
            reply: String::new(),
            failure: None,
            tool_calls: ToolCalls::in_camp(turn.camp),
            meter: Meter::new(dialect, turn.earlier_cost),
        }
    }

    fn is_prompting(&self) -> bool {
        self.rpc.awaits(&[PROMPT]).is_some()
    }

    fn replied(&mut self, method: &str, reply: Result<&Value, &Value>) -> Vec<Event> {
        match (method, reply) {
            (PROMPT, reply) => self.end_prompt(reply),
            (_, Err(error)) if error["code"] == AUTH_REQUIRED => {
                failure(format!("{NOT_LOGGED_IN}: {}", rpc::cause(error)))
            }
            (LOAD, Err(error)) => lost(rpc::cause(error)),
            (_, Err(error)) => failure(format!("it refused `{method}`: {}", rpc::cause(error))),
            (INITIALIZE, Ok(result)) => self.open_conversation(result),
            (NEW | LOAD, Ok(result)) => self.configure(result),
            _ => self.send_held(),
        }
    }

    fn open_conversation(&mut self, agent: &Value) -> Vec<Event> {
        let version = &agent["protocolVersion"];
        if *version != VERSION {
            return failure(format!("it speaks another version of the protocol: {version}"));
        }
        let mut params = json!({ "cwd": self.camp, "mcpServers": [] });
        match &self.id {
            None => vec![self.rpc.call(NEW, params)],
            Some(id) if agent["agentCapabilities"]["loadSession"] == true => {
                params["sessionId"] = id.as_str().into();
                vec![self.rpc.call(LOAD, params)]
            }
            Some(_) => lost("it cannot take a conversation up again"),
        }
    }

    /// Chooses the model and the effort among what the new conversation offers.
    fn configure(&mut self, offer: &Value) -> Vec<Event> {
        let Some(id) = self.id.clone().or_else(|| offer["sessionId"].as_str().map(str::to_owned))
        else {
            return failure("it gave its conversation no id".into());
        };
        let mut events = conversation(&id.as_str().into());
        for (what, category, value) in
            [("model", "model", self.model.take()), ("effort", "thought_level", self.effort.take())]
        {
            let Some(value) = value else { continue };
            let mut options = items(&offer["configOptions"]).iter();
            events.push(match options.find(|option| option["category"] == category) {
                Some(option) => {
                    let params =
                        json!({ "sessionId": id, "configId": option["id"], "value": value });
                    self.rpc.call(SET_OPTION, params)
                }
                None if category == "model" && offer["models"].is_object() => {
                    self.rpc.call(SET_MODEL, json!({ "sessionId": id, "modelId": value }))
                }
                None => {
                    Event::Warning(format!("it offers no choice of {what}, so {value} is unused"))
                }
            });
        }
        self.id = Some(id);
        events.extend(self.send_held());
        events
    }

    fn send_held(&mut self) -> Vec<Event> {
        let may_join = self.dialect.steering() == Steering::SecondPrompt && !self.is_cancelling;
        if self.held.is_empty() || self.awaited().is_some() || (self.is_prompting() && !may_join) {
            return Vec::new();
        }
        let text = mem::take(&mut self.held).join("\n\n");
        let params = json!({ "sessionId": self.id, "prompt": [{ "type": "text", "text": text }] });
        vec![self.rpc.call(PROMPT, params), Event::Took(text)]
    }

    fn cancel(&mut self) -> Option<Event> {
        let is_due = self.is_prompting() && !mem::replace(&mut self.is_cancelling, true);
        is_due.then(|| self.rpc.notify("session/cancel", json!({ "sessionId": self.id })))
    }

    fn end_prompt(&mut self, reply: Result<&Value, &Value>) -> Vec<Event> {
        let mut events = Vec::from_iter(self.meter.read_result(reply.unwrap_or(&Value::Null)));
        if self.is_prompting() {
            return events;
        }
        let failure = self.failure.take();
        events.extend(self.end_message().filter(|_| failure.is_none()));
        let error = match reply.map(|result| text(&result["stopReason"])) {
            _ if mem::take(&mut self.is_cancelling) => None,
            Err(error) if error["code"] == AUTH_REQUIRED => {
                Some(Event::error(Some(401), rpc::cause(error)))
            }
            Err(error) => Some(Event::error(error["code"].as_u64(), rpc::cause(error))),
            Ok("end_turn") => failure.map(|failure| Event::error(None, &failure)),
            Ok(reason) => Some(Event::Error(format!("its turn was cut off: {reason}"))),
        };
        if error.is_none() && !self.held.is_empty() {
            events.extend(self.send_held());
        } else {
            events.extend(error.into_iter().chain([Event::TurnEnded]));
        }
        events
    }

    fn end_message(&mut self) -> Option<Event> {
        self.failure = None;
        (!self.reply.is_empty()).then(|| Event::Said(mem::take(&mut self.reply)))
    }

    fn update(&mut self, update: &Value) -> Vec<Event> {
        // While a conversation is being loaded, the agent replays it.
        if !self.is_prompting() {
            self.meter.read_history(update);
            return Vec::new();
        }
        let mut events = Vec::from_iter(self.meter.read_update(update));
        match (text(&update["sessionUpdate"]), text(&update["content"]["text"])) {
            ("agent_message_chunk", piece) if !piece.is_empty() => {
                if let Err(error) =
                    Limit::EVENT.check("its message", self.reply.len() + piece.len())
                {
                    self.reply = String::new();
                    return failure(error.to_string());
                }
                events.extend(self.reply.is_empty().then_some(Event::Answered));
                self.failure = self.dialect.error_in(piece).map(str::to_owned);
                self.reply.push_str(piece);
            }
            ("tool_call", _) => {
                events.extend(self.end_message().into_iter().chain(self.tool_calls.read(update)))
            }
            ("tool_call_update", _) => events.extend(self.tool_calls.read(update)),
            _ => {}
        }
        events
    }

    fn asked(&mut self, method: &str, id: &Value, params: &Value) -> Vec<Event> {
        match method {
            "session/request_permission" => {
                let call = self.tool_calls.asked_for(&params["toolCall"], id);
                let request =
                    Request { action: call.action(), ticket: json!([id, params["options"]]) };
                let mut events = call.announce();
                if self.allows_all
                    || self.is_cancelling
                    || call.is_routine(self.dialect, &self.shared_dirs)
                {
                    events.extend(self.answer(&request, &Answer::Allow));
                } else {
                    events.push(Event::Asks(request));
                }
                events
            }
            "craft/drainMidTurnQueue" => {
                let messages =
                    if self.is_cancelling { Vec::new() } else { mem::take(&mut self.held) };
                let reply = self.rpc.reply(id, json!({ "messages": messages }));
                messages.into_iter().map(Event::Took).chain([reply]).collect()
            }
            _ => vec![self.rpc.reply_unknown_method(id)],
        }
    }
}

impl Session for AcpSession {
    fn open(&mut self) -> Vec<Event> {
        let params = json!({ "protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": rpc::client_info() });
        vec![self.rpc.call(INITIALIZE, params)]
    }

    fn read(&mut self, event: &Value) -> Vec<Event> {
        match self.rpc.read(event) {
            Some(Incoming::Reply(method, reply)) => self.replied(method, reply),
            Some(Incoming::Request { method, id, params }) => self.asked(method, id, params),
            Some(Incoming::Notification { method: "session/update", params }) => {
                self.update(&params["update"])
            }
            Some(Incoming::Notification { method: "$/cancel_request", params }) => {
                let id = &params["requestId"];
                let withdrawn = self.tool_calls.close_request(id).map(Event::RequestWithdrawn);
                let reply = json!({ "outcome": { "outcome": "cancelled" } });
                withdrawn.map_or_else(Vec::new, |event| vec![self.rpc.reply(id, reply), event])
            }
            _ => Vec::new(),
        }
    }

    fn tell(&mut self, text: &str, urgency: Urgency) -> Vec<Event> {
        self.held.push(text.to_owned());
        let interrupts = urgency == Urgency::Now || self.reach() == Reach::Interrupts;
        let cancel = interrupts.then(|| self.cancel()).flatten();
        cancel.into_iter().chain(self.send_held()).collect()
    }

    /// Never an option for always, which some agents would write into the user's own settings.
    fn answer(&mut self, Request { ticket, .. }: &Request, answer: &Answer) -> Vec<Event> {
        self.tool_calls.close_request(&ticket[0]);
        let kind = if *answer == Answer::Allow { "allow_once" } else { "reject_once" };
        let option = items(&ticket[1]).iter().find(|option| option["kind"] == kind);
        let outcome = match option.filter(|_| !self.is_cancelling) {
            Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
            None => json!({ "outcome": "cancelled" }),
        };
        vec![self.rpc.reply(&ticket[0], json!({ "outcome": outcome }))]
    }

    fn reach(&self) -> Reach {
        if self.dialect.steering() == Steering::None { Reach::Interrupts } else { Reach::Steers }
    }

    fn awaited(&self) -> Option<&'static str> {
        self.rpc.awaits(HANDSHAKE)
    }
}

fn lost(why: &str) -> Vec<Event> {
    vec![Event::NeedsRestart(Restart::ConversationLost(why.into()))]
}

fn failure(why: String) -> Vec<Event> {
    vec![Event::Failed(why)]
}
