//! A soldier's own interface, with the general at it.

use super::steering::{await_command, long_command};
use super::{Rig, Setting};
use crate::support::model::{Step, say, shell};
use crate::support::{commit, eventually};

pub fn the_general_can_type(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![
            ("Stand by", vec![say("Standing by.")]),
            ("now commit", vec![shell(commit("a")), say("Committed.")]),
        ],
    );
    let task = rig.dispatch(&["Stand by"]);
    task.settles_as("unconfirmed");
    let pane = rig.sandbox.pane("=vexillum:");
    pane.shows("Standing by.");

    pane.enter("now commit");

    eventually("the typed turn has settled", || task.field("status") == "done");
    assert!(rig.sandbox.vx(["sentinel", "drain"]).ok().contains("> Committed."));
}

pub fn messages_keep_the_interface_and_the_draft(setting: Setting) {
    let script = vec![
        ("Dig on", vec![long_command()]),
        ("Stop digging", vec![say("Stopped.")]),
        ("Fill it in", vec![shell(commit("a")), say("Filled.")]),
    ];
    let rig = Rig::new(setting, script);
    let task = rig.dispatch_trusted("Dig on");
    await_command(&rig, &task);
    let pane = rig.sandbox.pane("=vexillum:");
    pane.shows("Dig on");
    pane.types("half a thought");

    task.vx("prompt").args(["--now", "Stop digging"]).ok();
    assert_eq!(task.settles_as("unconfirmed")["output"], "Stopped.");
    task.vx("prompt").args(["Fill it in"]).ok();
    task.settles_as("done");

    assert!(pane.shows("Filled.").contains("half a thought"));
    assert!(rig.model.heard("half a thought").is_none());
}

pub fn escape_is_noticed_at_once(setting: Setting) {
    let script = vec![
        ("Dig on", vec![shell("echo half-way"), Step::Hang]),
        ("Fill it in", vec![shell(commit("a")), say("Filled.")]),
    ];
    let rig = Rig::new(setting, script);
    let task = rig.dispatch_trusted("Dig on");
    eventually("the model is asked to go on", || rig.model.heard("half-way").is_some());
    let pane = rig.sandbox.pane("=vexillum:");
    pane.shows("half-way");

    pane.press("Escape");

    task.settles_as("interrupted");
    task.vx("prompt").args(["Fill it in"]).ok();
    task.settles_as("done");
}

pub fn attach_opens_a_settled_soldiers_conversation(setting: Setting) {
    let rig = Rig::new(setting, vec![("Stand by", vec![say("Standing by, as ordered.")])]);
    let task = rig.dispatch(&["Stand by"]);
    task.settles_as("unconfirmed");

    assert!(task.vx("attach").refused().contains("needs a terminal"));
    let terminal = rig.sandbox.terminal("vx attach job");
    terminal.shows("Standing by, as ordered.");

    task.vx("prompt").args(["Go on"]).ok();
    eventually("it is closed", || {
        rig.sandbox.processes().iter().all(|(_, line)| line != "vx attach job")
    });
}
