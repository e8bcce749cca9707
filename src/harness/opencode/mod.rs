//! `OpenCode`. Headless it cannot ask for a permission; in a pane, a plugin passes the request on.

use std::collections::HashMap;
use std::ffi::OsString;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::event::{action, conversation, count, items, text};
use super::{Answer, Event, EventReader, Harness, Input, Launch, Request, Turn, UsageTotals};
use crate::os::environment::Environment;
use crate::project::Permissions;

/// Config for one run, over the user's and the project's.
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// Permission rules for one run, over those of all config.
const PERMISSION_VARIABLE: &str = "OPENCODE_PERMISSION";

pub struct Opencode;

impl Harness for Opencode {
    fn program(&self) -> &'static str {
        "opencode"
    }

    fn installer(&self) -> &'static str {
        "npm install --global opencode-ai"
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let in_pane = turn.hook.is_some();
        let mut launch = Launch::new(Input::Message, Events { in_pane, ..Events::default() });
        let mut config = users_object(turn, CONFIG_VARIABLE)?;
        if in_pane {
            let plugin = launch.extend_with(turn, "opencode", include_str!("soldier.ts"))?;
            let theirs = config.remove("plugin").unwrap_or_default();
            config.insert(
                "plugin".into(),
                items(&theirs).iter().cloned().chain([json!(plugin)]).collect(),
            );
            match turn.conversation {
                Some(conversation) => launch.env.push(("VX_CONVERSATION", conversation.into())),
                None => drop(launch.args(["--prompt=vexillum-brief"])),
            }
            if let Some(effort) = turn.effort {
                let agent = object_at(object_at(&mut config, "agent")?, "build")?;
                agent.extend(turn.model.map(|model| ("model".into(), model.into())));
                agent.insert("variant".into(), effort.into());
            }
        } else {
            launch
                .args(["run", "--format=json"])
                .option("--title", Some(turn.agent))
                .option("--variant", turn.effort);
        }
        launch.env.push((PERMISSION_VARIABLE, permissions(turn)?.to_string().into()));
        launch.env.push((CONFIG_VARIABLE, Value::Object(config).to_string().into()));
        launch.option("--session", turn.conversation).option("--model", turn.model);
        launch.args((turn.permissions == Permissions::Bypass).then_some("--auto"));
        Ok(launch)
    }

    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>> {
        Some(vec![format!("--session={conversation}").into()])
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["OPENCODE", "OPENCODE_PID"]
    }

    fn has_lost(&self, _conversation: &str, complaint: &str, _environment: &Environment) -> bool {
        complaint.contains("Session not found")
    }

    fn caveat(&self, in_pane: bool) -> Option<&'static str> {
        (!in_pane)
            .then_some("headless OpenCode cannot ask for a permission: needing one fails the task")
    }
}

/// The user's rules, and after them ours, since the last rule that matches counts.
fn permissions(turn: &Turn) -> Result<Value> {
    let mut rules = users_object(turn, PERMISSION_VARIABLE)?;
    let mut outside = match rules.shift_remove("external_directory") {
        Some(Value::Object(by_path)) => by_path,
        for_all => for_all.map(|action| ("*".to_owned(), action)).into_iter().collect(),
    };
    outside.extend(
        turn.shared_dirs
            .iter()
            .map(|shared_dir| (format!("{}/*", shared_dir.display()), json!("allow"))),
    );
    rules.insert("external_directory".into(), outside.into());
    // Its `question` dialog cannot be answered from outside. The brief says how to ask.
    rules.insert("question".into(), json!("deny"));
    Ok(rules.into())
}

fn users_object(turn: &Turn, variable: &str) -> Result<Map<String, Value>> {
    let Some(json) = turn.environment.get(variable) else { return Ok(Map::new()) };
    serde_json::from_slice(json.as_encoded_bytes())
        .with_context(|| format!("{variable} is not a JSON object"))
}

fn object_at<'a>(
    config: &'a mut Map<String, Value>,
    key: &str,
) -> Result<&'a mut Map<String, Value>> {
    let object = config.entry(key).or_insert_with(|| json!({})).as_object_mut();
    object.with_context(|| format!("`{key}` in {CONFIG_VARIABLE} is not a JSON object"))
}

#[derive(Default)]
struct Events {
    in_pane: bool,
    /// The action of each open request, by its id.
    requests: HashMap<String, String>,
    /// Why this step is the last. Its other tools may yet finish, and must not make up for that.
    refusal: Option<String>,
}

impl EventReader for Events {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        let part = &event["part"];
        let events = match text(&event["type"]) {
            "permission_asked" => {
                let patterns: Vec<_> = items(&event["patterns"]).iter().map(text).collect();
                let action = format!("{}: {}", text(&event["permission"]), patterns.join(", "));
                self.requests.insert(text(&event["id"]).into(), action.clone());
                return vec![Event::Asks(Request { action, ticket: Value::Null })];
            }
            "permission_replied" => {
                return self
                    .requests
                    .remove(text(&event["requestID"]))
                    .map(Event::RequestWithdrawn)
                    .into_iter()
                    .collect();
            }
            "began" => vec![Event::Began],
            "step_start" => {
                self.refusal = None;
                vec![Event::Heard]
            }
            "text" => vec![Event::Said(text(&part["text"]).into())],
            "tool_use" => self.tool_use(part),
            "step_finish" => vec![Event::Used(used(part))],
            "error" => vec![Event::Heard, error(&event["error"])],
            "idle" => vec![Event::TurnEnded],
            _ => Vec::new(),
        };
        let refusal = self
            .refusal
            .clone()
            .filter(|_| events.iter().any(|event| matches!(event, Event::Said(_) | Event::Did(_))));
        conversation(&event["sessionID"])
            .into_iter()
            .chain(events)
            .chain(refusal.map(Event::Error))
            .collect()
    }

    fn answer(&self, _request: &Request, answer: &Answer) -> Value {
        json!(if *answer == Answer::Allow { "once" } else { "reject" })
    }

    fn announces_end(&self) -> bool {
        self.in_pane
    }
}

impl Events {
    fn tool_use(&mut self, part: &Value) -> Vec<Event> {
        let state = &part["state"];
        let action = action(text(&part["tool"]), &state["input"]);
        let result = state["error"].as_str().unwrap_or(text(&state["output"]));
        if !self.in_pane && text(&state["error"]).contains("rejected permission") {
            let way_out = "allow it in your OpenCode config, or dispatch into a pane";
            self.refusal = Some(format!(
                "headless OpenCode cannot ask for a permission ({way_out}), and needed one for {action}"
            ));
        }
        vec![Event::Did(action), Event::Saw(result.into())]
    }
}

fn used(part: &Value) -> UsageTotals {
    let tokens = &part["tokens"];
    UsageTotals {
        input: count(&tokens["input"]),
        output: count(&tokens["output"]).saturating_add(count(&tokens["reasoning"])),
        cache_read: count(&tokens["cache"]["read"]),
        cache_write: count(&tokens["cache"]["write"]),
        cost_usd: part["cost"].as_f64(),
    }
}

fn error(error: &Value) -> Event {
    if error["name"] == "MessageAbortedError" {
        return Event::Aborted;
    }
    let message = error["data"]["message"].as_str().unwrap_or(text(&error["name"]));
    Event::error(error["data"]["statusCode"].as_u64(), message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_outlasts_the_other_tools_of_its_step() {
        let mut events = Events::default();
        let mut ends_in_error = |kind: &str, state: Value| {
            let event = json!({ "type": kind, "part": { "tool": "bash", "state": state } });
            matches!(events.read(&event).last(), Some(Event::Error(_)))
        };
        assert!(ends_in_error("tool_use", json!({ "error": "The user rejected permission" })));
        assert!(ends_in_error("tool_use", json!({ "output": "fine" })));
        ends_in_error("step_start", Value::Null);
        assert!(!ends_in_error("tool_use", json!({ "output": "fine" })));
    }
}
