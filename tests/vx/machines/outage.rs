//! A soldier outlives its connection.

use std::time::Duration;

use super::{Rig, discard, held};
use crate::support::machines::Machine;
use crate::support::{Clock, TaskRef, commit, eventually};

fn await_outage(task: &TaskRef) {
    eventually("it is out of reach", || task.record()["out_of_reach_since"].is_string());
}

pub fn it_finishes_with_the_link_cut_and_all_here_killed(rig: &Rig<impl Machine>) {
    let script =
        format!("echo be''fore; {}; seq 100000; {}; echo af''ter", held("cut"), commit("offline"));
    let task = rig.dispatch("alone", &script);
    task.logs("before");

    rig.machine.host().cut_link();
    await_outage(&task);
    let status = rig.sandbox.vx(["status"]).ok();
    assert!(
        status.contains("running") && status.contains("far has been out of reach since"),
        "{status}"
    );
    assert!(rig.sandbox.vx(["machine", "list"]).ok().contains("out of reach since"));
    rig.sandbox.kill_all();
    rig.release("cut");
    rig.await_there(&format!(r#"grep -rqs '"status": "done"' ${{VX_HOME:-~/.vexillum}}/guests/*/home/projects/*/tasks/{}.json"#, task.id));
    assert_eq!((task.field("status").as_str(), rig.commits_here(&task).as_str()), ("running", ""));
    rig.machine.host().restore_link();

    assert!(task.settles_as("done")["out_of_reach_since"].is_null());
    assert_eq!((rig.commits_here(&task).as_str(), rig.wakes_of(&task)), ("Add offline", 1));
    let log = task.vx("log").ok();
    let printed =
        log.lines().filter(|line| !line.starts_with(['─', '>'])).collect::<Vec<_>>().join(" ");
    let numbers = (1..=100_000).map(|it| it.to_string()).collect::<Vec<_>>().join(" ");
    assert!(printed == format!("before {numbers} after"), "the log differs");
    discard(&task);
}

pub fn a_long_outage_wakes_once_and_a_message_waits_for_its_end(
    rig: &Rig<impl Machine>,
    clock: &mut Clock,
) {
    let task = rig.dispatch("patient", &format!("echo be''gun; {}", held("long")));
    task.logs("begun");
    rig.machine.host().cut_link();
    await_outage(&task);
    assert_eq!(rig.wakes_of(&task), 0);

    clock.advance(Duration::from_mins(16));
    // This has the relay try again at once.
    let said = task.vx("prompt").args([commit("later")]).ok();
    assert!(said.ends_with("once its machine is in reach again"), "{said}");
    let wake = rig.sandbox.vx(["sentinel", "await", "--timeout", "3m"]).exits(2).stderr;
    assert!(wake.contains("out of reach for 15 minutes"), "{wake}");
    rig.release("long");
    rig.machine.host().restore_link();
    task.vx("prompt").args([commit("last")]).ok();

    task.settles_as("done");
    assert_eq!((rig.commits_here(&task).as_str(), rig.wakes_of(&task)), ("Add last\nAdd later", 1));
    discard(&task);
}

pub fn a_stop_in_an_outage_takes_effect_after_it(rig: &Rig<impl Machine>) {
    let script = format!("echo be''gun; {}; {}; sleep 6004", held("stop"), commit("unseen"));
    let task = rig.dispatch("stopped", &script);
    task.logs("begun");
    rig.machine.host().cut_link();
    await_outage(&task);
    rig.release("stop");
    eventually("it has committed", || rig.processes_there().contains("sleep 6004"));

    assert!(task.vx("stop").exits(0).stderr.contains("may still be at work on far"));
    assert!(task.vx("strike").refused().contains("has not come home"));
    for verb in ["land", "redispatch"] {
        let refusal = task.vx(verb).refused();
        assert!(
            refusal.contains("may be only on far") || refusal.contains("cannot reach far"),
            "{refusal}"
        );
    }
    rig.machine.host().restore_link();

    eventually("its work is home", || rig.commits_here(&task) == "Add unseen");
    assert!(!rig.processes_there().contains("sleep 6004"));
    assert_eq!(task.field("reason"), "stopped on request");
    discard(&task);
}

/// As when a laptop has left its network, neither side is told.
pub fn a_link_that_falls_silent_is_noticed(rig: &Rig<impl Machine>) {
    let task =
        rig.dispatch("quiet", &format!("echo be''gun; {}; {}", held("quiet"), commit("unheard")));
    task.logs("begun");

    rig.machine.host().drop_packets();
    rig.release("quiet");
    await_outage(&task);
    rig.machine.host().restore_link();

    task.settles_as("done");
    assert_eq!((rig.commits_here(&task).as_str(), rig.wakes_of(&task)), ("Add unheard", 1));
    discard(&task);
}
