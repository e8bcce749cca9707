//! The real Pi and OpenCode, with the extension and the plugin that `vx init` wrote.

use std::time::Duration;

use crate::support::model::{Model, say, shell};
use crate::support::{Sandbox, Terminal, commit, eventually, wait_for_file};

const AWAITER: &str = "sentinel await";

/// A project set up for `harness`, whose model sends a mission that ends once its gate is opened.
fn project(harness: &str) -> (Sandbox, Model) {
    let dispatch = |name: &str| {
        let gate = format!("\"$VX_PROJECT/../{name}\"");
        let script =
            format!("{}; {}", wait_for_file(&gate, Duration::from_millis(100)), commit(name));
        shell(format!(
            "vx dispatch --harness shell --name {name} {}",
            shlex::try_quote(&script).unwrap()
        ))
    };
    let model = Model::scripted(vec![
        (
            "Send both",
            vec![
                dispatch("alpha"),
                dispatch("beta"),
                shell("echo \"is $VX_COMMANDER\""),
                say("Both sent."),
            ],
        ),
        ("vx land alpha", vec![say("Heard of alpha.")]),
        ("vx land beta", vec![say("Heard of beta.")]),
        ("Say hello", vec![say("Hello there.")]),
    ]);
    let mut sandbox = Sandbox::scaffolded(&["--commander", harness]);
    sandbox.install_agent(harness, &model);
    (sandbox, model)
}

fn talk<'a>(sandbox: &'a Sandbox, script: &str, harness: &str, words: &str) -> Terminal<'a> {
    let terminal = sandbox.terminal(script);
    terminal.shows(if harness == "pi" { "vexillum-wake.ts" } else { "Ask anything" });
    terminal.enter(words);
    terminal
}

fn is_woken_while_idle(harness: &str) {
    let (sandbox, model) = project(harness);
    let terminal =
        talk(&sandbox, &format!("sh -c 'echo $$ > ../pid; exec {harness}'"), harness, "Send both");
    terminal.shows("Both sent.");
    let commander = format!("is {harness}:{}", sandbox.read("../pid").trim());
    let request = model.heard(&commander).expect("the shell tool names the commander").request;
    for context in ["you are the **commander**", "Command other coding agents with"] {
        assert!(request.to_string().contains(context), "{context:?} is not in the model's context");
    }

    sandbox.write("../alpha", "");
    terminal.shows("Heard of alpha.");

    // It waits again after a wake, and even after its awaiter is killed.
    let awaiter =
        crate::support::poll(|| sandbox.processes_with(AWAITER).pop()).expect("an awaiter");
    nix::sys::signal::kill(awaiter, nix::sys::signal::SIGKILL).unwrap();
    sandbox.write("../beta", "");
    terminal.shows("Heard of beta.");
    assert_eq!(sandbox.git(["status", "--short"]).ok(), "");

    sandbox.tmux(["kill-server"]).ok();
    eventually("no awaiter is left", || sandbox.processes_with(AWAITER).is_empty());
}

/// With a wake waiting, an agent in a camp and a one-shot run both leave it to the commander.
fn stays_quiet(harness: &str, in_camp: &str, one_shot: &str) {
    let (sandbox, model) = project(harness);
    let task = sandbox.mission("alpha", &commit("alpha"));
    let camp = task.camp();
    // Whatever the plugin starts leaves a trace, so silence does not depend on how soon we look.
    let link = sandbox.vx_home().join("bin/vx");
    std::fs::remove_file(&link).unwrap();
    let spy = format!(
        "#!/bin/sh\necho \"$PWD\" >> {0}/started\nexec {0}/bin/vx \"$@\"",
        sandbox.root().display()
    );
    sandbox.write_script(link.to_str().unwrap(), &spy);

    assert!(sandbox.sh(&format!("{one_shot} 'Say hello'")).ok().contains("Hello there."));
    let soldier = format!("cd {} && VX_TASK={} {in_camp}", camp.display(), task.id);
    talk(&sandbox, &soldier, harness, "Say hello").shows("Hello there.");
    let visitor = format!("cd {} && {in_camp}", camp.display());
    talk(&sandbox, &visitor, harness, "Say hello").shows("Hello there.");

    eventually("the visitor's awaiter has come and gone", || {
        sandbox.holds("../started") && sandbox.processes_with(AWAITER).is_empty()
    });
    assert!(sandbox.read("../started").lines().all(|folder| camp == *folder));
    assert!(model.heard("vx land alpha").is_none());
    assert!(sandbox.vx(["sentinel", "drain"]).ok().contains("vx land alpha"));
}

#[test]
#[ignore = "needs Pi and tmux"]
fn an_idle_pi_is_woken() {
    is_woken_while_idle("pi");
}

#[test]
#[ignore = "needs OpenCode and tmux"]
fn an_idle_opencode_is_woken() {
    is_woken_while_idle("opencode");
}

#[test]
#[ignore = "needs Pi and tmux"]
fn pi_stays_quiet_in_a_camp_and_in_a_one_shot_run() {
    stays_quiet("pi", "pi --approve", "pi -p");
}

#[test]
#[ignore = "needs OpenCode and tmux"]
fn opencode_stays_quiet_in_a_camp_and_in_a_one_shot_run() {
    stays_quiet("opencode", "opencode", "opencode run");
}
