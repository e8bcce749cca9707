//! What a soldier does, in words that hold for every harness.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use super::UsageTotals;

#[derive(Debug, PartialEq)]
pub enum Event {
    /// This is to be written to the harness.
    Send(Channel, Value),
    /// From now on, what the harness adds to this file is among its events.
    Journal(PathBuf),
    /// The harness's name for the conversation.
    Conversation(String),
    /// A turn has begun. In a pane, the general may have begun it.
    Began,
    /// This text has joined the conversation.
    Took(String),
    /// The model has answered a request, though it has said and done nothing yet.
    Answered,
    Said(String),
    /// It calls a tool.
    Did(String),
    /// A tool has answered.
    Saw(String),
    /// The harness's own remark, such as a retry.
    Note(String),
    /// The soldier does not run as was asked, and the commander should know.
    Warning(String),
    /// It waits for a permission.
    Asks(Request),
    /// A request for this action needs no answer any more: the general gave one, or it was given up.
    RequestWithdrawn(String),
    /// All that this process has used so far.
    Used(UsageTotals),
    /// A usage limit has been hit, and ends then.
    LimitResets(Timestamp),
    /// The turn has gone wrong, unless the soldier is heard from again.
    Error(String),
    /// The turn cannot go on, and the soldier may have heard nothing.
    Failed(String),
    /// The turn was broken off.
    Aborted,
    /// It has had its say, but a hook of the user's may have it go on.
    TriesToStop,
    /// It has had its say, but will speak again when its background jobs end.
    AwaitsBackgroundJobs,
    TurnEnded,
    /// This process is of no use for the turn.
    NeedsRestart(Restart),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Restart {
    /// With what the harness said of it.
    ConversationLost(String),
    /// It has refused a message.
    Unreachable,
    /// Claude Code's auto mode is not on offer for this model or this user.
    NoAutoMode,
}

/// A way to a harness's process. Each carries one JSON value a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Stdin,
    /// The connection that an extension of ours keeps to the supervisor.
    Link,
    /// The hook that brought the request which is being answered.
    Hook,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// What it wants to do. Two requests with the same words are the same request.
    pub action: String,
    /// What its harness needs to match the answer to it.
    pub ticket: Value,
}

impl Event {
    pub(super) fn error(http_status: Option<u64>, message: &str) -> Self {
        Self::Error(describe_error(http_status, message))
    }
}

pub(super) const USAGE_LIMIT: &str = "usage limit";
pub(super) const MODEL_ERROR: &str = "model error";

/// The first word of `message` that could be the HTTP status of an error.
pub(super) fn error_status_in(message: &str) -> Option<u64> {
    let mut words = message.split(|c: char| !c.is_alphanumeric());
    words.find_map(|word| word.parse().ok().filter(|code| (400..600).contains(code)))
}

/// An error, with a usage limit and a missing login named as such.
pub(super) fn describe_error(http_status: Option<u64>, message: &str) -> String {
    let lower = message.to_lowercase();
    let mentions = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    let named_status = error_status_in(&lower);
    let limit =
        ["rate limit", "rate_limit", "usage limit", "your limit", "credit balance", "quota"];
    let login = ["/login", "not logged in", "api key", "authentication", "unauthorized"];
    let kind = match http_status.or(named_status) {
        Some(429) => USAGE_LIMIT,
        Some(401) => "not logged in",
        _ if mentions(&limit) => USAGE_LIMIT,
        _ if mentions(&login) => "not logged in",
        _ => MODEL_ERROR,
    };
    // The status tells an outage from a mistake, and not every message has it.
    let status = http_status.filter(|status| *status >= 500 && named_status.is_none());
    format!(
        "{kind}: {}{}",
        message.trim(),
        status.map(|it| format!(" (status {it})")).unwrap_or_default()
    )
}

/// One event, as JavaScript writes it. A text that was cut short there may end in half a character,
/// which no `String` can hold.
pub fn parse(line: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(line).or_else(|_| {
        let line = String::from_utf8_lossy(line);
        let mut pieces = line.split(r"\ud");
        let start = pieces.next().unwrap_or_default().to_owned();
        let whole = pieces.fold(start, |text, piece| {
            match piece.get(3..).filter(|_| piece >= "8" && !text.ends_with('\\')) {
                Some(rest) => text + "\u{fffd}" + rest,
                None => text + r"\ud" + piece,
            }
        });
        serde_json::from_str(&whole)
    })
}

/// A field that should be text. Anything else reads as none.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The conversation that `id` names, unless that could not be given back as an argument.
pub(super) fn conversation(id: &Value) -> Vec<Event> {
    let is_name = |id: &&str| id.starts_with(char::is_alphanumeric) && !id.contains(['/', '\0']);
    id.as_str().filter(is_name).map(|id| Event::Conversation(id.into())).into_iter().collect()
}

pub(super) fn limit_resets(seconds: &Value) -> Option<Event> {
    Timestamp::from_second(seconds.as_i64()?).ok().map(Event::LimitResets)
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The words in a message's content, which is either text or a list of blocks.
pub(super) fn words(content: &Value) -> String {
    let blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

/// A command that runs elsewhere than at the top of the camp is another action.
pub(super) fn command_action(tool: &str, folder: Option<&str>, command: &str) -> String {
    folder.map_or_else(|| format!("{tool}: {command}"), |it| format!("{tool}, in {it}: {command}"))
}

/// A tool call, by the argument that tells a person most.
pub(super) fn action(tool: &str, input: &Value) -> String {
    let telling = ["command", "file_path", "filePath", "path", "url", "pattern", "query"];
    // Of somebody else's tool, nobody knows which arguments matter.
    let argument = telling.iter().find_map(|name| input[name].as_str());
    let argument = argument.filter(|_| !tool.starts_with("mcp__"));
    let place = if input["dangerouslyDisableSandbox"] == true { ", unsandboxed" } else { "" };
    format!("{tool}{place}: {}", argument.map_or_else(|| input.to_string(), str::to_owned))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn half_a_character_does_not_spoil_an_event() {
        let event = parse(br#"{"a": "x\ud83d", "b": "\ude00\ud55c \\ud83d"}"#).unwrap();
        assert_eq!(event, json!({ "a": "x\u{fffd}", "b": "\u{fffd}한 \\ud83d" }));
    }

    #[test]
    fn only_a_plain_name_is_taken_for_a_conversation() {
        assert_eq!(conversation(&json!("ses_1-a")), [Event::Conversation("ses_1-a".into())]);
        for id in [json!(null), json!(""), json!("--flag"), json!("a/../b")] {
            assert_eq!(conversation(&id), [], "{id}");
        }
    }

    #[test]
    fn an_error_is_classed_by_its_status_and_not_by_any_number_in_it() {
        for (status, message, kind) in [
            (Some(400), "prompt is too long: 204011 tokens", "model error"),
            (None, "400 at line 429", "model error"),
            (None, "429 {\"error\": 1}", "usage limit"),
            (Some(400), "Credit balance is too low", "usage limit"),
            (None, "Not logged in · Please run /login", "not logged in"),
        ] {
            assert_eq!(Event::error(status, message), Event::Error(format!("{kind}: {message}")));
        }
    }
}
