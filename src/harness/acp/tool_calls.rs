//! An agent's tool calls, each of which it describes piece by piece.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use super::dialect::Dialect;
use super::unasked;
use crate::harness::Event;
use crate::harness::event::{items, text};
use crate::harness::rpc::each;

/// Those that have not ended, by their ids.
#[derive(Default)]
pub struct ToolCalls(HashMap<String, Call>);

#[derive(Default)]
pub struct Call {
    kind: String,
    title: String,
    input: Value,
    paths: Vec<String>,
    is_announced: bool,
}

impl ToolCalls {
    pub fn read(&mut self, update: &Value) -> Vec<Event> {
        let (call, status) = (self.merge(update), text(&update["status"]));
        let has_ended = matches!(status, "completed" | "failed");
        // Some agents announce a call while the model is still writing its arguments.
        let is_known = status == "in_progress" || call.command().is_some() || has_ended;
        let mut events = if is_known { call.announce() } else { Vec::new() };
        if has_ended {
            let blocks = items(&update["content"]).iter();
            let output: Vec<_> = blocks.filter_map(|it| it["content"]["text"].as_str()).collect();
            events.push(Event::Saw(output.join("\n")));
            self.0.remove(text(&update["toolCallId"]));
        }
        events
    }

    /// The call that a request for a permission is about. Copilot asks for any path as if to read it.
    pub fn asked_for(&mut self, update: &Value) -> &mut Call {
        let known = self.0.get(text(&update["toolCallId"])).map(|call| call.kind.clone());
        let call = self.merge(update);
        if let Some(kind) = known.filter(|kind| !kind.is_empty() && call.kind == "read") {
            call.kind = kind;
        }
        call
    }

    /// An update holds only the fields that have changed.
    fn merge(&mut self, update: &Value) -> &mut Call {
        let call = self.0.entry(text(&update["toolCallId"]).into()).or_default();
        for (field, key) in [(&mut call.kind, "kind"), (&mut call.title, "title")] {
            if let Some(value) = update[key].as_str() {
                value.clone_into(field);
            }
        }
        if !update["rawInput"].is_null() {
            call.input = update["rawInput"].clone();
        }
        if update["locations"].is_array() {
            call.paths =
                each(&update["locations"], "path").into_iter().map(str::to_owned).collect();
        }
        call
    }
}

impl Call {
    fn command(&self) -> Option<&str> {
        self.input["command"].as_str().filter(|_| self.kind == "execute")
    }

    fn is_about_files(&self) -> bool {
        matches!(&*self.kind, "read" | "edit" | "delete" | "move") && !self.paths.is_empty()
    }

    /// Whether it only commits, or writes a report or a pause.
    pub fn is_routine(&self, dialect: Dialect, shared_dirs: &[PathBuf]) -> bool {
        let is_titled_by_command = dialect == Dialect::Gemini && self.kind == "execute";
        match self.command().or(is_titled_by_command.then_some(&self.title)) {
            // It asks only where the user's own config says so.
            _ if dialect == Dialect::Opencode => false,
            Some(command) => unasked::is_plain_git(command),
            None => {
                self.is_about_files()
                    && self.paths.iter().all(|path| unasked::is_within(shared_dirs, path.as_ref()))
            }
        }
    }

    /// A title may be the model's own description, so what is really done comes first.
    pub fn action(&self) -> String {
        let kind = if self.kind.is_empty() { "other" } else { &self.kind };
        let has_input = self.input.as_object().is_some_and(|input| !input.is_empty());
        match self.command() {
            Some(command) => format!("{kind}: {command}"),
            None if self.is_about_files() => format!("{kind}: {}", self.paths.join(", ")),
            None if has_input => format!("{kind}: {} {}", self.title, self.input),
            None => format!("{kind}: {}", self.title),
        }
    }

    pub fn announce(&mut self) -> Vec<Event> {
        let is_new = !std::mem::replace(&mut self.is_announced, true);
        is_new.then(|| Event::Did(self.action())).into_iter().collect()
    }
}
