//! Pi. It asks for no permission, so `guarded` and `bypass` are the same.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::event::{action, conversation, count, items, text, words};
use super::{Event, EventReader, Harness, Input, Launch, Turn, UsageTotals};

pub struct Pi;

impl Harness for Pi {
    fn program(&self) -> &'static str {
        "pi"
    }

    fn installer(&self) -> &'static str {
        "npm install --global @earendil-works/pi-coding-agent"
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let mut launch = Launch::new(Input::Message, Events);
        if turn.hook.is_some() {
            let extension = launch.extend_with(turn, "pi", include_str!("soldier.ts"))?;
            launch.args([OsString::from("--extension"), extension.into()]);
        } else {
            launch.args(["--mode", "json"]);
        }
        // Pi does not carry the checkout's trust over to a worktree, and nobody is there to be asked.
        launch.args(["--approve", "--name", turn.agent]);
        for (flag, value) in [
            ("--session-id", turn.conversation),
            ("--model", turn.model),
            ("--thinking", turn.effort),
        ] {
            launch.args(value.into_iter().flat_map(|value| [flag, value]));
        }
        Ok(launch)
    }

    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>> {
        Some(vec!["--session-id".into(), conversation.into()])
    }

    fn reviewer(&self, effort: Option<&str>, _shared_dir: &Path) -> Option<Vec<OsString>> {
        let flags = ["--print", "--tools", "read,grep,find,ls", "--no-approve", "--no-session"];
        let effort = effort.into_iter().flat_map(|effort| ["--thinking", effort]);
        Some(flags.into_iter().chain(effort).map(OsString::from).collect())
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["PI_CODING_AGENT", "PI_MODEL", "PI_PROVIDER", "PI_REASONING_LEVEL", "PI_SESSION_*"]
    }

    fn caveat(&self, _in_pane: bool) -> Option<&'static str> {
        Some("Pi has no guard rails of its own: it runs every command without asking")
    }
}

struct Events;

impl EventReader for Events {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        let message = &event["message"];
        match (text(&event["type"]), text(&message["role"])) {
            ("session", _) => conversation(&event["id"]),
            ("agent_start", _) => vec![Event::Began],
            ("message_end", "assistant") => spoken(message),
            ("message_end", "toolResult") => vec![Event::Saw(words(&message["content"]))],
            ("agent_settled", _) if event["aborted"] == true => vec![Event::Aborted],
            ("agent_settled", _) => vec![Event::TurnEnded],
            _ => Vec::new(),
        }
    }
}

fn spoken(message: &Value) -> Vec<Event> {
    // Pi's exit status is 0 all the same.
    if message["stopReason"] == "error" {
        return vec![Event::error(None, text(&message["errorMessage"]))];
    }
    let usage = &message["usage"];
    let used = UsageTotals {
        input: count(&usage["input"]),
        output: count(&usage["output"]),
        cache_read: count(&usage["cacheRead"]),
        cache_write: count(&usage["cacheWrite"]),
        cost_usd: usage["cost"]["total"].as_f64(),
    };
    let calls = items(&message["content"]).iter().filter(|block| block["type"] == "toolCall");
    let calls = calls.map(|call| Event::Did(action(text(&call["name"]), &call["arguments"])));
    [Event::Said(words(&message["content"])), Event::Used(used)].into_iter().chain(calls).collect()
}
