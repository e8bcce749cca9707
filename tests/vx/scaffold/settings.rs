//! `models.json`, `settings.json`, yolo and completions.

use serde_json::json;

use crate::support::Sandbox;

const MODELS: &str = ".vexillum/models.json";
const SETTINGS: &str = ".vexillum/settings.json";

#[test]
fn models_shows_the_merge_and_where_each_value_came_from() {
    let sandbox = Sandbox::scaffolded(&[]);
    let global =
        json!({ "default": { "effort": "max" }, "profiles": { "local": { "harness": "pi" } } });
    sandbox.write(sandbox.vx_home().join("models.json"), global.to_string());
    let effort = &sandbox.vx(["models"]).json()["default"]["effort"];
    assert_eq!(*effort, json!({ "value": "max", "source": "global" }), "init's file hides nothing");

    sandbox.write(MODELS, r#"{"profiles": {"local": {"model": "mock/m", "when": "Offline."}}}"#);
    insta::assert_snapshot!(sandbox.vx(["models"]).run(), @r"
    [exit 0]
    [stdout]
    PROFILE             HARNESS      MODEL             EFFORT        WHEN
    (default)           claude       sonnet            max (global)  -
    local               pi (global)  mock/m (project)  -             Offline. (project)
    mission-big         claude       sonnet            high          A mission that spans several modules or needs design decisions.
    mission-mechanical  claude       haiku             low           A mission whose every step is spelled out: a rename, a version bump, a repeated edit.
    opus-on-request     claude       opus              high          Only when the general asks for the strongest model.
    review              claude       sonnet            high          The reviewer that `vx ship` runs. Not for dispatch.
    scout-facts         claude       haiku             low           A scout that looks things up: where something is defined, who calls it, what a file says.
    scout-judgment      claude       sonnet            medium        A scout that must weigh things: a diagnosis, a review, a comparison of designs.
    [stderr]

    A value is built in, unless it is marked:
      (global)   $SANDBOX/home/.vexillum/models.json
      (project)  $SANDBOX/app/.vexillum/models.json
    ");
    insta::assert_snapshot!(format!("{:#}", sandbox.vx(["models"]).json()["profiles"]["local"]), @r#"
    {
      "harness": {
        "value": "pi",
        "source": "global"
      },
      "model": {
        "value": "mock/m",
        "source": "project"
      },
      "effort": null,
      "machine": null,
      "when": {
        "value": "Offline.",
        "source": "project"
      }
    }
    "#);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let clean = "{\n  \"default\": { \"model\": \"año\" }\n}\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        clean.trim().into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        utf16,
    ] {
        sandbox.write(MODELS, bytes);
        assert_eq!(sandbox.vx(["models"]).json()["default"]["model"]["value"], "año");
    }
    sandbox.write(MODELS, " \r\n");
    assert_eq!(sandbox.vx(["models"]).json()["default"]["model"]["value"], "sonnet");
}

#[test]
fn a_fault_is_named_with_its_file_line_and_cause() {
    for (path, text, cause) in [
        (MODELS, &b"{\n\"default\": {\"modle\": 1}}"[..], "unknown field `modle`"),
        (MODELS, b"{\n\"default\": {\"harness\": \"a b\"}}", "default.harness: "),
        (MODELS, b"{\n\"default\": {\"when\": \"a\xf1o\"}}", "not UTF-8"),
        (MODELS, b"{\n// mine\n}", "no comments"),
        (SETTINGS, b"{\n\"check\": []}", "unknown field `check`"),
        (SETTINGS, b"{\n\"checks\": \"make\"}", "checks: invalid type"),
        (SETTINGS, b"{\n\"max_soldiers\": 0}", "max_soldiers: invalid value"),
        (SETTINGS, b"{\"setup\": [],\n\"setup\": []}", "duplicate field `setup`"),
        (SETTINGS, b"{\"setup\": [],\n}", "trailing comma"),
        (SETTINGS, b"{\n'setup': []}", "double quotes"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(path, text);
        let said = sandbox.vx(["doctor"]).exits(1).stdout;
        assert!([path, "line 2", cause].iter().all(|part| said.contains(part)), "{cause}\n{said}");
    }
}

#[test]
fn yolo_is_a_switch_that_no_soldier_can_throw() {
    let sandbox = Sandbox::new();
    let yolo = |action| sandbox.vx(["yolo", action]).json();
    assert_eq!(yolo("off"), json!({ "schema_version": 1, "enabled": false }));
    assert!(!sandbox.holds(".vexillum"));

    let task = sandbox.dispatch("eager", "vx yolo on");
    task.settles_as("failed");
    task.logs("a soldier only looks");

    let states =
        ["status", "on", "status", "off", "status"].map(|action| yolo(action)["enabled"].take());
    assert_eq!(states, [false, true, true, false, false]);
}

#[test]
fn bash_completes_commands_and_flags_but_nothing_hidden() {
    let sandbox = Sandbox::new();
    let complete = |words: &str| {
        let script = format!(
            r#"source <(vx completions bash); COMP_WORDS=(vx {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _vx vx "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        sandbox.call("bash").args(["-c", &script]).ok()
    };
    assert_eq!(complete("upg"), "upgrade");
    assert_eq!(complete("upgrade --fo"), "--force");
    let help = sandbox.vx(["--help"]).ok();
    for word in complete("''").split(' ').filter(|word| *word != "help") {
        assert!(help.contains(&format!(" {word}")), "{word} is not in the help");
    }
}
