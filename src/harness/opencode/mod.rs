//! `OpenCode`. Headless it speaks the Agent Client Protocol. In a pane, a plugin links it to us.

mod session;

use std::ffi::OsString;

use anyhow::{Context, Result};
use semver::Version;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use self::session::{Headless, InPane};
use super::json::items;
use super::{Harness, Input, Launch, Package, Turn};
use crate::os::environment::Environment;

/// Config for one run, over the user's and the project's.
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// Permission rules for one run, over those of all config.
const PERMISSION_VARIABLE: &str = "OPENCODE_PERMISSION";

pub struct Opencode;

impl Harness for Opencode {
    fn program(&self) -> &'static str {
        "opencode"
    }

    fn package(&self) -> Option<Package> {
        Some(Package { name: "opencode-ai", oldest: Version::new(1, 19, 5) })
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let mut launch = if turn.in_pane { in_pane(turn) } else { headless(turn) };
        let plugin = launch.extend_with(turn, "opencode", include_str!("soldier.ts"))?;
        let mut config = users_object(turn, CONFIG_VARIABLE)?;
        let theirs = config.remove("plugin").unwrap_or_default();
        let plugins = items(&theirs).iter().cloned().chain([json!(plugin)]);
        config.insert("plugin".into(), plugins.collect());
        let model = || turn.model.map(|model| ("model".into(), model.into()));
        config.extend(model());
        if let Some(effort) = turn.effort {
            let agent = object_at(object_at(&mut config, "agent")?, "build")?;
            agent.extend(model());
            agent.insert("variant".into(), effort.into());
        }
        launch.env.push((PERMISSION_VARIABLE, permissions(turn)?.to_string().into()));
        launch.env.push((CONFIG_VARIABLE, Value::Object(config).to_string().into()));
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
}

fn headless(turn: &Turn) -> Launch {
    let mut launch = Launch::new(Input::Stream, Headless::new(turn));
    launch.args(["acp"]);
    // It also listens on a port, where any user of the machine could give it orders.
    launch.env.push(("OPENCODE_SERVER_PASSWORD", Uuid::new_v4().to_string().into()));
    launch
}

fn in_pane(turn: &Turn) -> Launch {
    let mut launch = Launch::new(Input::Default, InPane::default());
    launch.env.push(("VX_MESSAGE", turn.run.message().into()));
    if let Some(conversation) = turn.conversation {
        launch.env.push(("VX_CONVERSATION", conversation.into()));
    } else {
        launch.args(["--prompt=vexillum-brief"]);
    }
    launch.option("--session", turn.conversation).option("--model", turn.model);
    launch.args((!turn.permissions.asks()).then_some("--auto"));
    launch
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
