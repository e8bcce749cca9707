//! The scripted model: a loopback server that the real agent CLIs take for their provider.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// What the model does next.
#[derive(Clone, Debug)]
pub enum Step {
    /// Ends the turn with these words.
    Say(String),
    /// Calls the harness's shell tool.
    Shell(String),
    /// Calls another tool, by name.
    Tool(&'static str, Value),
    /// Answers with this HTTP status and error message.
    Fail(u16, &'static str),
    /// Answers as a subscription does whose usage limit resets then.
    Limit(Timestamp),
    /// Never answers.
    Hang,
}

pub fn say(text: impl Into<String>) -> Step {
    Step::Say(text.into())
}

pub fn shell(command: impl Into<String>) -> Step {
    Step::Shell(command.into())
}

/// Writes "findings" to `path`, with the harness's own tool for that.
pub fn write(harness: &str, path: &str) -> Step {
    let text = "findings\n";
    match harness {
        "claude" => Step::Tool("Write", json!({ "file_path": path, "content": text })),
        "opencode" => Step::Tool("write", json!({ "filePath": path, "content": text })),
        "gemini" | "qwen" => {
            Step::Tool("write_file", json!({ "file_path": path, "content": text }))
        }
        "copilot" => Step::Tool("create", json!({ "path": path, "file_text": text })),
        _ => shell(format!("echo findings > '{path}'")),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    /// The user, the system or a hook.
    Other,
    Tool,
    Model,
}

/// A conversation as one request showed it.
#[derive(Clone, Debug)]
pub struct Conversation {
    pub messages: Vec<(Speaker, String)>,
    /// The whole request.
    pub request: Value,
    pub came_at: Instant,
}

impl Conversation {
    /// All that the model was told, by anybody.
    pub fn heard(&self) -> String {
        let told = self.messages.iter().filter(|(speaker, _)| *speaker != Speaker::Model);
        told.map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The step by which a scout writes "findings" to the report that its brief names.
    pub fn write_report(&self, harness: &str) -> Step {
        let heard = self.heard();
        let report = heard
            .split_once("in Markdown, to ")
            .and_then(|(_, rest)| Some(rest.split_once(" (")?.0));
        write(harness, report.unwrap_or_default())
    }

    /// How many times the model has spoken since it was last told `cue`, and where that was.
    fn since(&self, cue: &str) -> Option<(usize, usize)> {
        let is_cue =
            |(speaker, text): &(_, String)| *speaker == Speaker::Other && text.contains(cue);
        let at = self.messages.iter().rposition(is_cue)?;
        Some((at, self.messages[at..].iter().filter(|(who, _)| *who == Speaker::Model).count()))
    }

    /// The next step of the part whose cue came last. Past its end, and with no cue, it says "OK."
    pub fn follow(&self, script: &[(&str, Vec<Step>)]) -> Step {
        let parts = script.iter().filter_map(|(cue, steps)| Some((self.since(cue)?, steps)));
        let latest = parts.max_by_key(|((at, _), _)| *at);
        latest.and_then(|((_, taken), steps)| steps.get(taken).cloned()).unwrap_or(say("OK."))
    }
}

pub struct Model {
    pub url: String,
    server: Arc<Server>,
    seen: Arc<Mutex<Vec<Conversation>>>,
}

impl Model {
    /// A model that [follows](Conversation::follow) a script.
    pub fn scripted(script: Vec<(&'static str, Vec<Step>)>) -> Self {
        Self::start(move |conversation| conversation.follow(&script))
    }

    pub fn start(decide: impl Fn(&Conversation) -> Step + Send + Sync + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let url = format!("http://{}", server.server_addr());
        let model = Self { url, server: server.clone(), seen: Arc::default() };
        let seen = model.seen.clone();
        let decide = Arc::new(move |conversation: &Conversation| {
            seen.lock().unwrap().push(conversation.clone());
            decide(conversation)
        });
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let decide = decide.clone();
                thread::spawn(move || serve(request, &*decide));
            }
        });
        model
    }

    /// Every conversation that the model was asked to go on with, oldest first.
    pub fn conversations(&self) -> Vec<Conversation> {
        self.seen.lock().unwrap().clone()
    }

    /// The latest conversation in which the model was told `text`.
    pub fn heard(&self, text: &str) -> Option<Conversation> {
        self.seen.lock().unwrap().iter().rfind(|seen| seen.heard().contains(text)).cloned()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// One provider's way to put a conversation and a reply.
struct Api {
    messages: fn(&Value) -> Vec<(Speaker, String)>,
    tools: fn(&Value) -> Vec<&str>,
    events: fn(&Value, Reply) -> Vec<Value>,
}

enum Reply {
    Text(String),
    Call(String, Value),
}

fn serve(mut http: Request, decide: &dyn Fn(&Conversation) -> Step) {
    let request: Value = serde_json::from_reader(http.as_reader()).unwrap_or_default();
    let api = match http.url().split('?').next().unwrap() {
        "/v1/messages" => anthropic::API,
        "/v1/responses" => responses::API,
        "/v1/chat/completions" => chat::API,
        path if path.ends_with(":streamGenerateContent") => gemini::API,
        _ => return drop(http.respond(Response::empty(404))),
    };
    let messages = (api.messages)(&request);
    let conversation = Conversation { messages, request, came_at: Instant::now() };
    let tools = (api.tools)(&conversation.request);
    // A request with no tools is for a title or the like, and no part of the conversation.
    let reply = match if tools.is_empty() { say("Title") } else { decide(&conversation) } {
        Step::Say(text) => Reply::Text(text),
        Step::Shell(command) => shell_call(&tools, &command),
        Step::Tool(name, input) => Reply::Call(name.into(), input),
        Step::Limit(reset) => return respond_with_limit(http, reset.as_second()),
        Step::Hang => return thread::sleep(super::PATIENCE * 2),
        Step::Fail(code, message) => {
            let error = json!({ "type": "api_error", "code": code, "message": message });
            let body = json!({ "type": "error", "error": error }).to_string();
            return respond(http, code, "application/json", body);
        }
    };
    let frame = |event: Value| match (event.as_str(), event["type"].as_str()) {
        (Some(text), _) => format!("data: {text}\n\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    let events = (api.events)(&conversation.request, reply);
    respond(http, 200, "text/event-stream", events.into_iter().map(frame).collect());
}

fn respond(http: Request, status: u16, kind: &str, body: String) {
    let kind = Header::from_bytes("content-type", kind).unwrap();
    let _ = http.respond(Response::from_string(body).with_status_code(status).with_header(kind));
}

fn respond_with_limit(http: Request, reset: i64) {
    let error = json!({ "type": "usage_limit_reached", "message": "No more", "resets_at": reset });
    let mut response =
        Response::from_string(json!({ "error": error }).to_string()).with_status_code(429);
    for (name, value) in [
        ("anthropic-ratelimit-unified-status", "rejected"),
        ("anthropic-ratelimit-unified-representative-claim", "five_hour"),
        ("anthropic-ratelimit-unified-reset", &reset.to_string()),
        ("x-codex-primary-used-percent", "100"),
        ("x-codex-primary-reset-at", &reset.to_string()),
    ] {
        response.add_header(Header::from_bytes(name, value).unwrap());
    }
    let _ = http.respond(response);
}

fn shell_call(tools: &[&str], command: &str) -> Reply {
    let shells = ["Bash", "bash", "exec_command", "run_shell_command"];
    let name = shells.into_iter().find(|name| tools.contains(name)).expect("a shell tool");
    let input = match name {
        "exec_command" => json!({ "cmd": command, "login": false, "yield_time_ms": 30_000 }),
        _ => json!({ "command": command, "description": "Run a command" }),
    };
    Reply::Call(name.into(), input)
}

fn named_tools(request: &Value) -> Vec<&str> {
    items(&request["tools"]).filter_map(|tool| tool["name"].as_str()).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The text of a message's content, which is a string or a list of blocks.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Object(_) => content["text"].as_str().unwrap_or_default().to_owned(),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}

fn unique(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
