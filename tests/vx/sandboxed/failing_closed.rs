//! Where there is no sandbox to be had nothing runs, and `vx init` offers one only where there is.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::confined;
use crate::support::{Sandbox, commit, tools};

const SIGN: &str = "touch $ROOT/home/ran";
const SETTINGS: &str = ".vexillum/settings.json";

fn without_bubblewrap(sandbox: &mut Sandbox) {
    let bin = sandbox.root().join("bin");
    for entry in fs::read_dir(tools::system_programs()).unwrap().flatten() {
        symlink(entry.path(), bin.join(entry.file_name())).unwrap();
    }
    fs::remove_file(bin.join("bwrap")).unwrap();
    sandbox.set_env("PATH", bin);
}

#[track_caller]
fn assert_nothing_ran(sandbox: &Sandbox) {
    assert_eq!(sandbox.vx(["status", "--all"]).json()["tasks"], json!([]));
    assert!(!sandbox.holds("../home/ran"));
}

#[test]
fn with_no_bubblewrap_dispatch_init_and_the_doctor_name_the_fix() {
    let mut sandbox = Sandbox::new();
    without_bubblewrap(&mut sandbox);
    let verdict = || {
        let report = sandbox.vx(["doctor", "--json"]).run().json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        let finding = findings.find(|it| it["topic"] == "sandbox").unwrap();
        assert!(finding["mend"].as_str().unwrap().contains("apt install bubblewrap"));
        finding["level"].clone()
    };
    assert_eq!(verdict(), "note");
    sandbox.confine(json!({}));
    assert_eq!(verdict(), "broken");

    for call in [
        sandbox.dispatching("work", &sandbox.rooted(SIGN)),
        sandbox.vx(["init", "-y", "--sandbox"]),
    ] {
        assert!(call.refused().contains("apt install bubblewrap"));
    }
    assert_nothing_ran(&sandbox);
    assert!(!sandbox.holds(SETTINGS));
}

#[test]
#[ignore = "needs bubblewrap"]
fn where_user_namespaces_are_forbidden_dispatch_names_the_fix() {
    let sandbox = confined();
    let forbidding = ["--unshare-user", "--disable-userns", "--dev-bind", "/", "/"];
    let dispatch = ["vx", "dispatch", "--harness", "shell", &sandbox.rooted(SIGN)];

    let refusal = sandbox.call("bwrap").args(forbidding).args(dispatch).refused();

    assert!(refusal.contains("cannot start") && refusal.contains("user namespaces"), "{refusal}");
    assert_nothing_ran(&sandbox);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandbox_that_starts_and_does_not_hold_is_refused() {
    let sandbox = confined();
    let leaky = r#"for arg; do shift; case $arg in --ro-bind-try) arg=--bind-try;; esac; set -- "$@" "$arg"; done
        exec /usr/bin/bwrap "$@""#;
    sandbox.write_script("../bin/bwrap", leaky);

    let refusal = sandbox.dispatching("work", &sandbox.rooted(SIGN)).refused();

    assert!(refusal.contains("it can change your checkout"), "{refusal}");
    assert_nothing_ran(&sandbox);
}

#[test]
#[ignore = "needs bubblewrap"]
fn when_bubblewrap_goes_later_no_turn_and_no_check_runs_without_it() {
    let mut sandbox = Sandbox::new();
    let sign = sandbox.rooted(&format!("{SIGN} || true"));
    sandbox.confine(json!({ "checks": [sign], "teardown": [sign] }));
    let id = sandbox.mission("work", &commit("a")).id;
    without_bubblewrap(&mut sandbox);

    assert!(sandbox.vx(["land", &id]).refused().contains("bwrap"));
    assert!(sandbox.vx(["exec", &id, "--", "sh", "-c", &sign]).refused().contains("bwrap"));
    sandbox.vx(["prompt", &id, &sign]).run();
    assert!(sandbox.vx(["wait", &id]).exits(1).to_string().contains("failed"));
    assert!(sandbox.vx(["log", &id]).ok().contains("apt install bubblewrap"));
    sandbox.vx(["strike", "--discard", &id]).ok();

    assert!(!sandbox.holds("../home/ran") && !sandbox.holds("a"));
}

#[test]
#[ignore = "needs bubblewrap and tmux"]
fn a_first_set_up_offers_it_and_a_later_one_takes_the_flag() {
    let sandbox = Sandbox::new();
    let permissions =
        || serde_json::from_str::<Value>(&sandbox.read(SETTINGS)).unwrap()["permissions"].take();
    let terminal = sandbox.terminal("vx init");
    terminal.shows("How shall soldiers run?");
    terminal.press("Down");
    terminal.press("Enter");
    terminal.shows("a sandbox for soldiers");
    terminal.shows("Apply");
    terminal.press("Enter");
    terminal.shows("[exit 0]");
    assert_eq!(permissions(), "sandboxed");
    assert_eq!(sandbox.findings("sandbox"), [""; 0]);
    sandbox.terminal("vx init").shows("Nothing to change");

    sandbox.write(SETTINGS, "\u{feff}{\r\n\t\"checks\": [\"true\"]\r\n}");
    sandbox.vx(["init", "--yes", "--sandbox"]).ok();

    let edited = "\u{feff}{\r\n\t\"checks\": [\"true\"],\r\n\t\"permissions\": \"sandboxed\"\r\n}";
    assert_eq!(sandbox.read(SETTINGS), edited);
}
