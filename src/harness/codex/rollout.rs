//! The file in which Codex's own interface records a conversation.
//!
//! Its hooks will not do: they say nothing of a failed turn, and run only once somebody has approved
//! them, or with every hook of the project unchecked.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde_json::Value;
use walkdir::WalkDir;

use crate::harness::event::{conversation, text, words};
use crate::harness::{Event, EventReader, Journal, Turn};

/// Looks for the file that Codex has written to since now for this turn's conversation.
pub fn finder(turn: &Turn) -> Journal {
    let home = turn
        .environment
        .path("CODEX_HOME")
        .or_else(|| Some(turn.environment.user_home()?.join(".codex")));
    let (camp, conversation) = (turn.camp.to_owned(), turn.conversation.map(str::to_owned));
    let start = Timestamp::now();
    // A file's time is coarser than the clock's.
    let recently = SystemTime::now() - Duration::from_secs(2);
    let is_ours = move |path: &Path| {
        let opening = serde_json::Deserializer::from_reader(BufReader::new(File::open(path).ok()?));
        let meta = &opening.into_iter::<Value>().next()?.ok()?["payload"];
        Some(match &conversation {
            Some(id) => meta["id"] == **id,
            None => {
                meta["source"] == "cli"
                    && camp == Path::new(text(&meta["cwd"]))
                    && time(meta)? >= start
            }
        })
    };
    Box::new(move || {
        let files = WalkDir::new(home.as_ref()?.join("sessions")).into_iter().flatten();
        let fresh = files.filter(|file| {
            file.metadata().is_ok_and(|meta| meta.modified().is_ok_and(|at| at >= recently))
        });
        fresh.map(walkdir::DirEntry::into_path).find(|path| is_ours(path) == Some(true))
    })
}

fn time(record: &Value) -> Option<Timestamp> {
    text(&record["timestamp"]).parse().ok()
}

pub struct Rollout {
    /// What is older belongs to earlier turns.
    since: Timestamp,
}

impl Rollout {
    pub fn from_now() -> Self {
        Self { since: Timestamp::now() }
    }
}

impl EventReader for Rollout {
    fn read(&mut self, record: &Value) -> Vec<Event> {
        let payload = &record["payload"];
        match (text(&record["type"]), text(&payload["type"])) {
            ("session_meta", _) => conversation(&payload["id"]),
            _ if time(record).is_none_or(|time| time < self.since) => Vec::new(),
            ("event_msg", "task_started") => vec![Event::Began],
            ("response_item", "message") if payload["role"] == "assistant" => {
                vec![Event::Said(words(&payload["content"]))]
            }
            ("response_item", "function_call" | "custom_tool_call") => {
                let input = payload["arguments"].as_str().unwrap_or(text(&payload["input"]));
                vec![Event::Did(format!("{}: {input}", text(&payload["name"])))]
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                vec![Event::Saw(words(&payload["output"]))]
            }
            ("event_msg", "token_count") if payload["info"].is_object() => {
                vec![super::used_in_all(&payload["info"]["total_token_usage"])]
            }
            ("event_msg", "turn_aborted") => vec![Event::Aborted],
            ("event_msg", "task_complete") => {
                let error =
                    payload["error"]["message"].as_str().map(|message| Event::error(None, message));
                error.into_iter().chain([Event::TurnEnded]).collect()
            }
            _ => Vec::new(),
        }
    }
}
