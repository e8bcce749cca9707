//! Registering `vx mcp` with the agents that command through it.
//!
//! An entry that the user has written or edited, as to pass on another key, is theirs and stays.

use std::ops::Range;

use anyhow::Result;
use serde_json::{Value, json};

use crate::refusal::refusal;
use crate::scaffold::NoticeKind;
use crate::scaffold::planner::PartPlan;
use crate::scaffold::text::{Json, Source};

const NAME: &str = "vexillum";

/// `wait` and `land` take as long as soldiers and checks do.
const TIMEOUT_SECONDS: u32 = 60 * 60;

/// What the soldiers log in with. Both agents keep such variables from a server that does not name them.
const LOGINS: [&str; 8] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "COPILOT_GITHUB_TOKEN",
    "GH_TOKEN",
    "SSH_AUTH_SOCK",
];

/// Codex keeps nearly all others too.
const SURROUNDINGS: [&str; 14] = [
    "VX_HOME",
    "VX_TASK",
    "VX_BACKEND",
    "TMUX",
    "TMUX_PANE",
    "TMUX_TMPDIR",
    "HERDR_ENV",
    "HERDR_SOCKET_PATH",
    "HERDR_WORKSPACE_ID",
    "XDG_CONFIG_HOME",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
];

/// The table in `.codex/config.toml`.
pub fn codex(part: &mut PartPlan) -> Result<()> {
    part.add_reason("gives Codex the tools of `vx mcp`");
    let table = [
        format!("[mcp_servers.{NAME}]"),
        r#"command = "vx""#.to_owned(),
        r#"args = ["mcp"]"#.to_owned(),
        format!("tool_timeout_sec = {TIMEOUT_SECONDS}"),
        "# Soldiers and checks get only these of your variables, beside PATH and HOME.".to_owned(),
        "env_vars = [".to_owned(),
    ];
    let names = SURROUNDINGS.iter().chain(&LOGINS).map(|name| format!("  \"{name}\","));
    let table: Vec<_> = table.into_iter().chain(names).chain(["]".to_owned()]).collect();

    part.edit(|part, source| {
        let ours = server_in(&table.join("\n"))?;
        match server_in(source.ascii())? {
            None if part.is_wanted => {
                source.append(&table.join("\n"));
                part.receipt.added.insert(NAME.into());
                server_in(source.ascii()).map_err(|_| {
                    refusal!("its `mcp_servers` is written in a way that takes no further table")
                        .hint("write each server as `[mcp_servers.NAME]`")
                })?;
            }
            found if !part.is_wanted && part.receipt.added.remove(NAME) && found.is_some() => {
                match find_lines(source, &table).filter(|_| found == ours) {
                    Some(span) => source.cut(span),
                    None => keep_edited(part),
                }
            }
            _ => {}
        }
        Ok(())
    })
}

fn server_in(config: &str) -> Result<Option<toml::Value>> {
    let config: toml::Table = config.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(0, |span| config[..span.start].split('\n').count());
        refusal!("it is not valid TOML: {} on line {line}", error.message())
            .hint("correct that line")
    })?;
    Ok(config.get("mcp_servers").and_then(|servers| servers.get(NAME)).cloned())
}

fn find_lines(source: &Source, wanted: &[String]) -> Option<Range<usize>> {
    let lines: Vec<_> = source.lines().collect();
    let mut runs = lines.windows(wanted.len());
    let run =
        runs.find(|run| run.iter().zip(wanted).all(|(line, it)| line.text.trim() == it.trim()))?;
    Some(run.first()?.span.start..run.last()?.span.end)
}

/// The entry in `.gemini/settings.json`.
pub fn gemini(part: &mut PartPlan) -> Result<()> {
    part.add_reason("gives Gemini CLI the tools of `vx mcp`");
    let variables: Value = LOGINS.iter().map(|name| (*name, format!("${{{name}:-}}"))).collect();
    let ours = json!({ "command": "vx", "args": ["mcp"], "timeout": TIMEOUT_SECONDS * 1000, "env": variables });
    let entry = format!("/mcpServers/{NAME}");

    part.edit(|part, source| {
        let mut json = Json::new(source, &mut part.receipt.added);
        match json.get(&entry)? {
            None if part.is_wanted => {
                json.make_parents(&entry)?;
                json.set(&entry, &ours)?;
                json.added.insert(NAME.into());
            }
            found if !part.is_wanted && json.added.contains(NAME) => {
                if found.as_ref() == Some(&ours) {
                    json.remove(&entry)?;
                }
                json.unmake_list("/mcpServers")?;
                json.added.clear();
                if found.is_some_and(|found| found != ours) {
                    keep_edited(part);
                }
            }
            _ => {}
        }
        Ok(())
    })
}

fn keep_edited(part: &mut PartPlan) {
    let hint = "delete it by hand if you do not want it";
    part.notice(NoticeKind::Kept, "its server `vexillum` was edited, and is kept", Some(hint));
}
