//! The events of `codex exec --json`.

use serde_json::Value;

use crate::harness::event::{conversation, items, text};
use crate::harness::{Event, EventReader};

pub struct Exec;

impl EventReader for Exec {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => conversation(&event["thread_id"]),
            ("item.started", "command_execution") => {
                vec![Event::Did(text(&item["command"]).into())]
            }
            ("item.completed", "command_execution") => {
                vec![Event::Saw(text(&item["aggregated_output"]).into())]
            }
            ("item.completed", "file_change") => {
                let paths = items(&item["changes"]).iter().map(|change| text(&change["path"]));
                paths.map(|path| Event::Did(format!("edit: {path}"))).collect()
            }
            ("item.completed", "agent_message") => vec![Event::Said(text(&item["text"]).into())],
            // An item of this type is only a warning.
            ("item.completed", "error") => vec![Event::Note(text(&item["message"]).into())],
            ("turn.completed", _) => vec![super::used_in_all(&event["usage"]), Event::TurnEnded],
            ("turn.failed", _) => {
                vec![Event::error(None, text(&event["error"]["message"])), Event::TurnEnded]
            }
            _ => Vec::new(),
        }
    }
}
