//! What a soldier does, in words that hold for every harness.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use super::UsageTotals;
use super::errors::describe_error;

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

/// The conversation that `id` names, unless that could not be given back as an argument.
pub(super) fn conversation(id: &Value) -> Vec<Event> {
    let is_name = |id: &&str| id.starts_with(char::is_alphanumeric) && !id.contains(['/', '\0']);
    id.as_str().filter(is_name).map(|id| Event::Conversation(id.into())).into_iter().collect()
}

pub(super) fn limit_resets(seconds: &Value) -> Option<Event> {
    Timestamp::from_second(seconds.as_i64()?).ok().map(Event::LimitResets)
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
