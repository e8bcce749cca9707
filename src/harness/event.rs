//! What a soldier does, in words that hold for every harness.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub enum Event {
    /// The harness's name for the conversation.
    Conversation(String),
    /// A turn has begun. In a pane, the general may have begun it.
    Began,
    /// The conversation holds its message, though it has said and done nothing yet.
    Heard,
    Said(String),
    /// It calls a tool.
    Did(String),
    /// A tool has answered.
    Saw(String),
    /// The harness's own remark, such as a retry.
    Note(String),
    /// It waits for a permission.
    Asks(Request),
    /// A request for this action needs no answer any more: the general gave one in the pane.
    RequestWithdrawn(String),
    /// What was used since the last such event.
    Used(UsageTotals),
    /// What the whole conversation has used.
    UsedInAll(UsageTotals),
    /// The turn has gone wrong, unless the soldier is heard from again.
    Error(String),
    /// The general has broken the turn off.
    Aborted,
    /// It has had its say, but will speak again when its background jobs end.
    AwaitsBackgroundJobs,
    TurnEnded,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// What it wants to do.
    pub action: String,
    /// What its harness needs to match the answer to it.
    pub ticket: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Allow,
    /// With what the soldier is told.
    Deny(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageTotals {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cost_usd: Option<f64>,
}

/// Reads one process's events. Whatever it does not know, it passes over.
pub trait EventReader {
    fn read(&mut self, event: &Value) -> Vec<Event>;

    /// The reply to a request that [`read`](Self::read) gave.
    fn answer(&self, _request: &Request, _answer: &Answer) -> Value {
        Value::Null
    }

    /// Whether the harness always says that its turn has ended, so that an exit before is a fault.
    fn announces_end(&self) -> bool {
        true
    }
}

impl Event {
    /// An error, with a usage limit and a missing login named as such.
    pub(super) fn error(http_status: Option<u64>, message: &str) -> Self {
        let lower = message.to_lowercase();
        let mentions = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        let mut words = lower.split(|c: char| !c.is_alphanumeric());
        let named_status =
            words.find_map(|word| word.parse().ok().filter(|code| (400..600).contains(code)));
        let limit =
            ["rate limit", "rate_limit", "usage limit", "your limit", "credit balance", "quota"];
        let login = ["/login", "not logged in", "api key", "authentication", "unauthorized"];
        let kind = match http_status.or(named_status) {
            Some(429) => "usage limit",
            Some(401) => "not logged in",
            _ if mentions(&limit) => "usage limit",
            _ if mentions(&login) => "not logged in",
            _ => "model error",
        };
        Self::Error(format!("{kind}: {}", message.trim()))
    }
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

/// A tool call, by the argument that tells a person most.
pub(super) fn action(tool: &str, input: &Value) -> String {
    let telling = ["command", "file_path", "filePath", "path", "url", "pattern", "query"];
    let argument = telling.iter().find_map(|name| input[name].as_str());
    format!("{tool}: {}", argument.map_or_else(|| input.to_string(), str::to_owned))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
