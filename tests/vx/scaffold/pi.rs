//! The real Pi, under settings that exclude what `vx init` gives it.

use serde_json::{Value, json};

use crate::support::model::{Model, say};
use crate::support::{Sandbox, eventually};

const SETTINGS: &str = ".pi/settings.json";
const SKILLS: [&str; 3] = ["forum", "muster", "vexillum"];

/// A project with a skill of the user's own, set up for Pi.
fn project(settings: &Value) -> (Sandbox, Model) {
    let model = Model::start(|_| say("Hello there."));
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("pi", &model);
    sandbox.write(".claude/skills/mine/SKILL.md", "---\nname: mine\ndescription: Mine.\n---\n");
    sandbox.write(SETTINGS, settings.to_string());
    sandbox.vx(["init", "--yes", "--commander", "pi"]).ok();
    (sandbox, model)
}

/// The skills that Pi offers to the model.
fn offered(sandbox: &Sandbox, model: &Model, flags: &str) -> Vec<String> {
    let mut pi = sandbox.sh(&format!("pi {flags} -p 'Say hello'")).spawn();
    eventually("Pi has answered", || pi.try_wait().unwrap().is_some());
    assert!(pi.wait().unwrap().success());
    let request = model.heard("Say hello").expect("Pi asks the model").request.to_string();
    let names = request.split("<name>").skip(1).filter_map(|rest| rest.split_once("</name>"));
    let mut names: Vec<_> = names.map(|(name, _)| name.to_owned()).collect();
    names.sort();
    names
}

#[test]
#[ignore = "needs Pi"]
fn pi_gets_the_skills_of_vx_whatever_is_excluded_and_no_other() {
    for entries in [
        json!(["!../.claude/skills/**"]),
        json!(["!{forum,m*,vexillum}"]),
        json!(["-../.claude/skills/vexillum/SKILL.md", "-../.claude/skills/mine"]),
        json!(["only-these-*"]),
    ] {
        let (sandbox, model) = project(&json!({ "skills": entries }));
        assert_eq!(offered(&sandbox, &model, ""), SKILLS, "{entries}");
    }
}

#[test]
#[ignore = "needs Pi"]
fn neither_the_users_settings_nor_an_ignore_file_hides_them() {
    let (sandbox, model) = project(&json!({}));
    let excluding = r#"{"skills": ["!*"], "extensions": ["!*"], "#;
    sandbox.replace_in("../home/.pi/agent/settings.json", "{", excluding);
    sandbox.write(".claude/skills/.ignore", "*\n");
    assert_eq!(offered(&sandbox, &model, ""), SKILLS);
}

#[test]
#[ignore = "needs Pi"]
fn pi_can_still_be_run_or_set_up_without_them() {
    let (sandbox, model) = project(&json!({}));
    assert_eq!(offered(&sandbox, &model, ""), ["forum", "mine", "muster", "vexillum"]);
    assert_eq!(offered(&sandbox, &model, "--no-skills"), [""; 0]);
    sandbox.vx(["upgrade", "--yes", "--no-skills"]).ok();
    assert_eq!(offered(&sandbox, &model, ""), [""; 0]);
}

#[test]
#[ignore = "needs Pi"]
fn vx_warns_just_when_pi_does_not_load_the_extension() {
    let (exact, forced) = ("-./extensions/vexillum-wake.ts", "+extensions/vexillum-wake.ts");
    for (entries, is_loaded) in [
        (json!(["!*.ts"]), false),
        (json!(["!extensions/**"]), false),
        (json!(["!**/{other,vexillum-*}.ts"]), false),
        (json!([exact, forced]), false),
        (json!(["!*.ts", forced]), true),
        (json!(["!other.ts", "!ext*", "-vexillum-wake.ts", "-builtin:mcp"]), true),
    ] {
        let (sandbox, model) = project(&json!({ "skills": ["!*"], "extensions": entries }));
        assert_eq!(offered(&sandbox, &model, "") == SKILLS, is_loaded, "{entries}");

        for command in ["vx init", "vx upgrade", "vx doctor"] {
            let said = sandbox.sh(command).run().to_string();
            assert_eq!(said.contains("in `extensions`"), !is_loaded, "{entries}\n{said}");
        }
    }
}
