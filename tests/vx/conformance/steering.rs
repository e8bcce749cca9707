//! Messages to a soldier that is at work. What counts is what the model is sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::{Rig, Setting};
use crate::support::model::{Speaker, Step, say, shell};
use crate::support::{TaskRef, commit, eventually};

/// It runs until the camp has a file `go`, in a process group of its own.
pub fn long_command() -> Step {
    shell("timeout 600 sh -c 'until test -e go; do sleep 0.1; done'; rm go")
}

pub fn await_command(rig: &Rig, task: &TaskRef) {
    eventually("its command runs", || is_command_alive(rig));
    task.logs("until test -e go");
}

fn is_command_alive(rig: &Rig) -> bool {
    rig.sandbox.processes().iter().any(|(_, line)| line.starts_with("sh -c until test -e go"))
}

fn rig(setting: Setting, on_message: Vec<Step>) -> Rig {
    let dig = vec![long_command(), say("Dug the wrong way.")];
    Rig::new(setting, vec![("Dig on", dig), ("Turn left", on_message)])
}

/// Each request since the message has it once, and none comes after the end of a turn.
#[track_caller]
fn assert_heard_once_within_the_turn(rig: &Rig, task: &TaskRef) {
    let conversations = rig.model.conversations();
    assert!(conversations.iter().all(|it| it.heard().matches("Turn left").count() <= 1));
    let last = conversations.last().unwrap();
    assert!(last.heard().contains("Turn left") && last.heard().contains("Dig on"));
    assert!(!last.messages.contains(&(Speaker::Model, "Dug the wrong way.".into())));
    assert_eq!(task.record()["amendments"][0]["heard"], true);
}

pub fn a_steered_message_joins_the_turn_once(setting: Setting) {
    let rig = rig(setting, vec![shell(commit("left")), say("Turned.")]);
    let task = rig.dispatch_trusted("Dig on");
    await_command(&rig, &task);

    let sent = task.vx("prompt").args(["--steer", "Turn left"]).json();

    let can_steer = !["gemini", "copilot"].contains(&rig.harness);
    assert_eq!(sent["delivery"], if can_steer { "steered" } else { "interrupted" });
    if can_steer {
        task.logs("Turn left");
        // The harness has no way to say that a message waits in its queue.
        thread::sleep(Duration::from_secs(2));
        assert!(is_command_alive(&rig));
        let amendment = task.record()["amendments"][0].take();
        assert_eq!([&amendment["id"], &amendment["heard"]], [&sent["message_id"], &json!(false)]);
        rig.sandbox.write(task.camp().join("go"), "");
    }
    assert_eq!(task.settles_as("done")["output"], "Turned.");
    assert_heard_once_within_the_turn(&rig, &task);
    assert_eq!(rig.sandbox.vx(["sentinel", "drain"]).ok().matches("vexillum: ").count(), 1);
}

pub fn an_urgent_message_ends_the_running_command(setting: Setting) {
    let wait = "timeout 600 sh -c 'until test -e on; do sleep 0.1; done'";
    let rig = rig(setting, vec![shell(format!("{wait}; {}", commit("left"))), say("Turned.")]);
    let task = rig.dispatch_trusted("Dig on");
    await_command(&rig, &task);

    let sent = task.vx("prompt").args(["--now", "Turn left"]).json();

    assert_eq!(sent["delivery"], "interrupted");
    task.logs("until test -e on");
    eventually("the command is dead", || !is_command_alive(&rig));
    assert_eq!(task.field("status"), "running");
    rig.sandbox.write(task.camp().join("on"), "");
    assert_eq!(task.settles_as("done")["output"], "Turned.");
    assert_heard_once_within_the_turn(&rig, &task);
    assert!(!task.vx("log").ok().contains("started anew"));
}

pub fn a_kill_between_sending_and_hearing_loses_no_message(setting: Setting) {
    let is_killed = Arc::new(AtomicBool::new(false));
    let flag = is_killed.clone();
    let rig = Rig::deciding(setting, move |conversation| {
        let is_killed = flag.load(Ordering::Relaxed);
        let on_message =
            if is_killed { vec![shell(commit("left")), say("Turned.")] } else { vec![Step::Hang] };
        conversation.follow(&[("Dig on", vec![long_command()]), ("Turn left", on_message)])
    });
    let task = rig.dispatch_trusted("Dig on");
    await_command(&rig, &task);
    task.vx("prompt").args(["--steer", "Turn left"]).ok();
    task.logs("Turn left");

    rig.sandbox.kill_all();
    is_killed.store(true, Ordering::Relaxed);

    assert_eq!(task.settles_as("interrupted")["amendments"][0]["heard"], false);
    task.vx("resume").ok();
    let record = task.settles_as("done");
    assert_eq!(
        [&record["output"], &record["amendments"][0]["heard"]],
        [&json!("Turned."), &json!(true)]
    );
}
