//! The whole loop with a real Claude Code over there.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Rig, held};
use crate::support::machines::Machine;
use crate::support::model::{Model, say, shell};
use crate::support::{TaskRef, commit, eventually};

/// Has the variables travel that lead Claude Code to `model`. `change` is what else the machine's setting needs.
pub fn lead_to(model: &Model, rig: &mut Rig<impl Machine>, change: impl FnOnce(&mut Value)) {
    let port = model.url.rsplit_once(':').unwrap().1.parse().unwrap();
    let variables = [
        ("ANTHROPIC_BASE_URL", format!("http://{}", rig.machine.share_port(port))),
        ("ANTHROPIC_AUTH_TOKEN", "dummy".into()),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        ("CLAUDE_CODE_MAX_RETRIES", "0".into()),
    ];
    for (name, value) in &variables {
        rig.sandbox.set_env(name, value);
    }
    rig.change_machine(|machine| {
        machine["env"] = json!(variables.map(|(name, _)| name));
        change(machine);
    });
}

pub fn the_whole_loop(rig: &mut Rig<impl Machine>, change: impl FnOnce(&mut Value)) {
    let work = format!("echo wait''ing; {}", held("paint"));
    let model = Model::scripted(vec![
        ("Paint the shed", vec![say("needs-decision: Which colour?\n- crimson\n- azure")]),
        ("question:\n\nazure", vec![shell(work), say("Painted the wrong side.")]),
        ("Start at the door", vec![shell(commit("door")), say("Painted.")]),
        ("cannot go in", vec![shell(commit("shed")), say("Fixed.")]),
        ("One more coat", vec![shell(commit("coat")), say("Coated.")]),
    ]);
    lead_to(&model, rig, change);
    let (sandbox, ran) = (&rig.sandbox, "$(git log -1 --format=%s)");
    sandbox.add_setting("setup", json!(["id -u >/tmp/set-up"]));
    sandbox.add_setting("checks", json!([format!("echo \"{ran}\" >>/tmp/checked; test -e shed")]));
    sandbox.add_setting("machine", "far".into());

    let task = sandbox.task(sandbox.vx(["dispatch", "--name", "shed", "Paint the shed"]));
    assert_eq!(task.settles_as("blocked")["decision"]["kind"], "question");
    task.vx("decide").args(["azure"]).ok();

    assert_eq!(task.settles_as("blocked")["decision"]["kind"], "permission");
    task.vx("decide").args(["allow"]).ok();
    eventually("its command runs", || rig.processes_there().contains("sleep 0.05"));
    assert_eq!(
        task.vx("prompt").args(["--steer", "Start at the door"]).json()["delivery"],
        "steered"
    );
    task.logs("Start at the door");
    // The harness has no way to say that a message waits in its queue.
    thread::sleep(Duration::from_secs(2));
    rig.release("paint");

    let record = settles_allowing_all(&task);
    assert_eq!([&record["output"], &record["checks"]["state"]], ["Fixed.", "passed"]);
    assert_eq!(record["usage"]["output_tokens"], 10 * model.conversations().len());
    assert_eq!(
        sandbox.vx(["usage"]).json()["total"]["output_tokens"],
        record["usage"]["output_tokens"]
    );
    let heard = model.heard("cannot go in").unwrap().heard();
    for once in ["Paint the shed", "question:\n\nazure", "Start at the door"] {
        assert_eq!(heard.matches(once).count(), 1, "{once:?} in {heard}");
    }

    sandbox.sh(&commit("meanwhile")).ok();
    task.vx("land").ok();
    assert_eq!(sandbox.git(["log", "--format=%s", "-3"]).ok(), "Add shed\nAdd door\nAdd meanwhile");
    assert_eq!(rig.machine.sh("cat /tmp/checked").ok(), "Add door\nAdd shed\nAdd shed");
    assert_ne!(rig.machine.sh("cat /tmp/set-up").ok(), "0");
    task.vx("strike").ok();
    task.vx("restore").ok();
    task.vx("prompt").args(["One more coat"]).ok();
    settles_allowing_all(&task);
    assert_eq!(rig.commits_here(&task), "Add coat");
}

/// Which commands Claude Code asks for differs between its versions.
fn settles_allowing_all(task: &TaskRef) -> Value {
    eventually("it asks no more", || {
        task.vx("wait").args(["--timeout", "3m"]).run();
        let asks = task.field("status") == "blocked";
        asks.then(|| task.vx("decide").args(["allow"]).ok());
        !asks
    });
    task.settles_as("done")
}
