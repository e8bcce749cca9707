//! An agent's tool calls, each of which it describes piece by piece.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::dialect::Dialect;
use super::unasked;
use crate::harness::Event;
use crate::harness::action::command_action;
use crate::harness::json::{each, items, text};

pub struct ToolCalls {
    /// Those that have not ended, by their ids.
    open: HashMap<String, Call>,
    camp: PathBuf,
}

#[derive(Default)]
pub struct Call {
    kind: String,
    title: String,
    input: Value,
    paths: Vec<String>,
    /// Where its command runs, if that is not the top of the camp.
    folder: Option<String>,
    is_announced: bool,
    /// The id and the action of the request for a permission that it waits on.
    request: Option<(Value, String)>,
}

impl ToolCalls {
    pub fn in_camp(camp: &Path) -> Self {
        Self { open: HashMap::new(), camp: camp.into() }
    }

    pub fn read(&mut self, update: &Value) -> Vec<Event> {
        let (call, status) = (self.merge(update), text(&update["status"]));
        let has_ended = matches!(status, "completed" | "failed");
        // Some agents announce a call while the model is still writing its arguments.
        let is_known = status == "in_progress" || call.command().is_some() || has_ended;
        let mut events = if is_known { call.announce() } else { Vec::new() };
        if has_ended {
            events.extend(call.request.take().map(|(_, action)| Event::RequestWithdrawn(action)));
            let blocks = items(&update["content"]).iter();
            let output: Vec<_> = blocks.filter_map(|it| it["content"]["text"].as_str()).collect();
            events.push(Event::Saw(output.join("\n")));
            self.open.remove(text(&update["toolCallId"]));
        }
        events
    }

    /// The call that a request for a permission is about. Copilot asks for any path as if to read it.
    pub fn asked_for(&mut self, update: &Value, request_id: &Value) -> &mut Call {
        let known = self.open.get(text(&update["toolCallId"])).map(|call| call.kind.clone());
        let call = self.merge(update);
        if let Some(kind) = known.filter(|kind| !kind.is_empty() && call.kind == "read") {
            call.kind = kind;
        }
        call.request = Some((request_id.clone(), call.action()));
        call
    }

    /// Gives the request's action, if it was still open.
    pub fn close_request(&mut self, id: &Value) -> Option<String> {
        let mut calls = self.open.values_mut();
        Some(calls.find_map(|call| call.request.take_if(|(its, _)| its == id))?.1)
    }

    /// An update holds only the fields that have changed.
    fn merge(&mut self, update: &Value) -> &mut Call {
        let call = self.open.entry(text(&update["toolCallId"]).into()).or_default();
        for (field, key) in [(&mut call.kind, "kind"), (&mut call.title, "title")] {
            if let Some(value) = update[key].as_str() {
                value.clone_into(field);
            }
        }
        if !update["rawInput"].is_null() {
            call.input = update["rawInput"].clone();
            let keys = ["cwd", "workdir", "directory", "dir_path"];
            let folder = keys.iter().find_map(|key| call.input[key].as_str());
            call.folder = folder.filter(|it| self.camp.join(it) != self.camp).map(str::to_owned);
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
            Some(command) => self.folder.is_none() && unasked::is_plain_git(command),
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
            Some(command) => command_action(kind, self.folder.as_deref(), command),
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
