//! What every harness must do, with `shell`. Each scenario ends with its tasks struck.

use serde_json::json;

use super::{Rig, discard, held};
use crate::support::machines::Machine;
use crate::support::{commit, eventually};

pub fn all(rig: &Rig<impl Machine>) {
    a_question_is_answered_and_a_follow_up_has_its_turn(rig);
    messages_reach_a_soldier_at_work(rig);
    a_failure_keeps_the_work_and_a_killed_soldier_resumes(rig);
    a_stop_ends_it_there_and_brings_its_loose_work_home(rig);
    a_scouts_report_comes_home_and_goes_to_the_next(rig);
    a_pause_and_a_budget_hold_there(rig);
    only_the_chosen_variables_travel_and_none_is_written_down(rig);
}

fn a_question_is_answered_and_a_follow_up_has_its_turn(rig: &Rig<impl Machine>) {
    let script = format!(
        r#"[ -n "$VX_ANSWER" ] || {{ printf 'needs-decision: Which?\n- crimson\n- azure\n'; exit; }}; {}"#,
        commit("$VX_ANSWER")
    );
    let task = rig.dispatch("paint", &script);
    assert_eq!(task.settles_as("blocked")["decision"]["options"][1], "azure");
    assert_eq!(rig.wakes_of(&task), 1);

    task.vx("decide").args(["2"]).ok();
    let record = task.settles_as("done");
    assert_eq!([&record["machine"], &record["backend"]], ["far", "headless"]);
    task.vx("prompt").args([commit("door")]).ok();

    assert_eq!(task.settles_as("done")["reason"], "2 commits, 2 files changed");
    assert_eq!(rig.sandbox.read(task.camp().join("azure")), "azure\n");
    assert!(task.vx("diff").ok().contains("+door"));
    assert_eq!(rig.sandbox.git(["status", "--porcelain"]).within(task.camp()).ok(), "");
    assert!(task.vx("attach").refused().contains("works on far"));
    discard(&task);
}

fn messages_reach_a_soldier_at_work(rig: &Rig<impl Machine>) {
    let task = rig.dispatch("dig", &format!("{}; echo dig''ging; sleep 6001", commit("first")));
    task.logs("digging");
    eventually("its commit is home while it works", || rig.commits_here(&task) == "Add first");

    task.vx("prompt")
        .args(["--now", &format!("echo turn''ed; {}; {}", held("dig"), commit("left"))])
        .ok();
    task.logs("turned");
    assert!(!rig.processes_there().contains("sleep 6001"));
    assert_eq!(task.vx("prompt").args([commit("last")]).json()["delivery"], "queued");
    rig.release("dig");

    let record = task.settles_as("done");
    assert_eq!(rig.commits_here(&task), "Add last\nAdd left\nAdd first");
    assert_eq!([&record["amendments"][0]["heard"], &record["amendments"][1]["heard"]], [true; 2]);
    assert_eq!(rig.wakes_of(&task), 1);
    discard(&task);
}

fn a_failure_keeps_the_work_and_a_killed_soldier_resumes(rig: &Rig<impl Machine>) {
    let script = format!(
        "[ -e loose ] || {{ echo 1 >staged; git add staged; echo 2 >loose; echo no luck >&2; exit 3; }}
         [ -e killed ] || {{ touch killed; kill -9 $$; }}; {}",
        commit("end")
    );
    let task = rig.dispatch("frail", &script);
    assert_eq!(task.settles_as("failed")["reason"], "its script exited with status 3: no luck");
    assert_eq!(
        rig.sandbox.git(["status", "--porcelain"]).within(task.camp()).ok(),
        "A  staged\n?? loose"
    );
    assert!(task.vx("strike").refused().contains("2 files not committed"));

    task.vx("resume").ok();
    assert_eq!(task.settles_as("interrupted")["reason"], "its script was killed by SIGKILL");
    task.vx("resume").ok();
    assert_eq!(task.settles_as("done")["reason"], "1 commit, 2 files changed");
    discard(&task);
}

fn a_stop_ends_it_there_and_brings_its_loose_work_home(rig: &Rig<impl Machine>) {
    let task = rig.dispatch("slow", "echo draft >loose; echo sleep''ing; sleep 6002");
    task.logs("sleeping");
    assert!(task.vx("strike").refused().contains("still running"));

    let outcome = task.vx("stop").exits(0);

    assert!(!outcome.stderr.contains("warning"), "{outcome}");
    assert!(!rig.processes_there().contains("sleep 6002"));
    assert_eq!(rig.sandbox.read(task.camp().join("loose")), "draft\n");
    assert_eq!((task.field("reason").as_str(), rig.wakes_of(&task)), ("stopped on request", 0));
    discard(&task);
}

fn a_scouts_report_comes_home_and_goes_to_the_next(rig: &Rig<impl Machine>) {
    let scout = rig.dispatching("look", "echo findings >$VX_REPORT").args(["--kind", "scout"]);
    let scout = rig.sandbox.task(scout);
    scout.settles_as("done");
    assert_eq!(rig.sandbox.read(scout.field("report")), "findings\n");
    discard(&scout);

    let script = "cat $VX_HOME/../tasks/$VX_TASK/reports/*";
    let next = rig.sandbox.task(rig.dispatching("next", script).args(["--after", &scout.id]));
    assert_eq!(next.settles_as("unconfirmed")["output"], "findings");
    discard(&next);
}

fn a_pause_and_a_budget_hold_there(rig: &Rig<impl Machine>) {
    let script = r"[ -e paused ] || { touch paused; printf 'paused: CI\nuntil: 1s\n' >$VX_PAUSE; exit; }; sleep 6003";
    let task = rig.sandbox.task(rig.dispatching("costly", script).args(["--budget", "time=6s"]));

    assert_eq!(task.settles_as("blocked")["decision"]["kind"], "budget");
    task.logs("running: paused until");
    assert!(!rig.processes_there().contains("sleep 6003"));
    discard(&task);
}

fn only_the_chosen_variables_travel_and_none_is_written_down(rig: &Rig<impl Machine>) {
    const KEY: &str = "sk-0123-secret";
    rig.change_machine(|machine| machine["env"] = json!(["KE*", "UNSET"]));
    let script = format!(r#"echo "got ${{#KEY}} letters and [$OTHER]"; {}"#, held("key"));
    let task =
        rig.sandbox.task(rig.dispatching("keyed", &script).env("KEY", KEY).env("OTHER", "x"));
    task.logs("got 14 letters and []");

    let here = rig.sandbox.processes().into_iter().map(|(_, line)| line).collect::<String>();
    assert!(here.contains("remote serve") && !(here + &rig.processes_there()).contains(KEY));
    let search = |folders| format!("grep -rla --exclude=vx -D skip {KEY} {folders}");
    assert_eq!(rig.machine.sh(&search("${VX_HOME:-~/.vexillum} /tmp")).run().stdout, "");
    assert_eq!(rig.sandbox.sh(&search("$VX_HOME $TMPDIR")).run().stdout, "");
    assert_eq!(
        task.record()["warnings"],
        json!(["UNSET is not set here, so its soldier lacks it"])
    );
    rig.release("key");
    task.settles_as("unconfirmed");
    discard(&task);
}
