//! What vx adds to the settings of the harnesses.

use anyhow::Result;
use serde_json::{Value, json};

use crate::scaffold::NoticeKind;
use crate::scaffold::planner::PartPlan;
use crate::scaffold::text::Json;

/// Ends the command of our hook, and is how any build of vx knows it again.
const SIGNATURE: &str = "# vexillum";

/// `Stop` ends a turn, `StopFailure` ends one that the API failed, and after `SessionStart` there
/// has been no turn yet, though tasks of an earlier session may be running.
const EVENTS: [&str; 3] = ["Stop", "StopFailure", "SessionStart"];

/// A woken commander runs these with nobody there to allow them.
const READING: [&str; 14] = [
    "status",
    "digest",
    "usage",
    "diff",
    "compare",
    "log",
    "report",
    "radar",
    "wait",
    "path",
    "models",
    "pending list",
    "yolo status",
    "sentinel status",
];

const PI_SKILLS: &str = "../.claude/skills";

/// Sets `$vx` to the binary, and fails if this machine has none.
pub const FIND_VX: &str =
    r#"vx="${VX_HOME:-$HOME/.vexillum}/bin/vx"; [ -x "$vx" ] || vx=$(command -v vx)"#;

fn hook() -> [(&'static str, Value); 6] {
    let command = format!(r#"{FIND_VX} || exit 0; exec "$vx" sentinel await {SIGNATURE}"#);
    [
        ("type", json!("command")),
        ("command", json!(command)),
        ("asyncRewake", json!(true)),
        // Without these two, the screen says "Stop hook feedback" and the model hears of an error.
        ("rewakeSummary", json!("News from vexillum")),
        ("rewakeMessage", json!("Wake:")),
        // Claude Code ends a hook without a word when its time is up, by default in ten minutes.
        ("timeout", json!(7 * 24 * 60 * 60)),
    ]
}

/// The wake hook in `.claude/settings.json`, and the rules that allow the commands which only read.
pub fn claude(part: &mut PartPlan) -> Result<()> {
    part.add_reason("wakes Claude Code, and lets it look at tasks");
    part.edit(|part, source| {
        let mut json = Json::new(source, &mut part.receipt.added);
        for list in EVENTS.map(|event| format!("/hooks/{event}")) {
            if part.is_wanted {
                part.is_needed_to_wake |= find_ours(&json, &list)?.is_none();
                add_hook(&mut json, &list)?;
            } else {
                remove_hook(&mut json, &list)?;
            }
        }
        let rules = READING.map(|command| format!("Bash(vx {command} *)"));
        // With the receipt lost, the whole set can still be only ours.
        let allowed = json.get("/permissions/allow")?.unwrap_or_default();
        if rules.iter().all(|rule| allowed.as_array().is_some_and(|all| all.contains(&json!(rule))))
        {
            json.added.extend(rules.clone());
        }
        json.keep_items("/permissions/allow", &rules, part.is_wanted)?;
        if !part.is_wanted {
            json.added.clear();
        } else if json.get("/disableAllHooks")? == Some(json!(true)) {
            let message = "`disableAllHooks` is on, so nothing will wake the commander";
            part.notice(NoticeKind::Advice, message, Some("take that key out"));
        }
        Ok(())
    })
}

fn add_hook(json: &mut Json, list: &str) -> Result<()> {
    json.make_list(list)?;
    match find_ours(json, list)? {
        Some((group, at)) => hook()
            .iter()
            .try_for_each(|(key, value)| json.set(&format!("{group}/hooks/{at}/{key}"), value)),
        None => json.push(list, &json!({ "hooks": [Value::from_iter(hook())] })),
    }
}

fn remove_hook(json: &mut Json, list: &str) -> Result<()> {
    while let Some((group, at)) = find_ours(json, list)? {
        let has_other_hooks = json.get(&format!("{group}/hooks/1"))?.is_some();
        json.remove(&if has_other_hooks { format!("{group}/hooks/{at}") } else { group })?;
    }
    json.unmake_list(list)
}

/// The group in `list` that holds our hook, and the hook's position in it.
fn find_ours(json: &Json, list: &str) -> Result<Option<(String, usize)>> {
    let is_ours = |hook: &Value| hook["command"].as_str().is_some_and(|it| it.ends_with(SIGNATURE));
    let groups = json.get(list)?.unwrap_or_default();
    Ok(groups.as_array().into_iter().flatten().enumerate().find_map(|(at, group)| {
        Some((format!("{list}/{at}"), group["hooks"].as_array()?.iter().position(is_ours)?))
    }))
}

/// The path of the skills in `.pi/settings.json`.
pub fn pi_skills(part: &mut PartPlan) -> Result<()> {
    part.add_reason("shows Pi the skills");
    part.edit(|part, source| {
        let mut json = Json::new(source, &mut part.receipt.added);
        json.keep_items("/skills", &[PI_SKILLS.into()], part.is_wanted)?;
        if !part.is_wanted {
            json.added.clear();
        }
        Ok(())
    })
}
