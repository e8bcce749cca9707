//! How a task's turn ends, and what is left of its processes.

use nix::sys::signal::{Signal, kill};

use crate::support::machines::has_own_network;
use crate::support::soak::{Mix, Soak};
use crate::support::{Sandbox, commit, eventually};

#[test]
fn half_the_work_and_then_a_bad_end_is_never_done_and_the_half_is_kept() {
    let sandbox = Sandbox::new();
    for (name, end, status, reason) in [
        (
            "error",
            "echo 'disk full' >&2; exit 1",
            "failed",
            "its script exited with status 1: disk full",
        ),
        ("killed", "kill -9 $$", "interrupted", "its script was killed by SIGKILL"),
    ] {
        let task = sandbox.dispatch(name, &format!("{}; echo half > b; {end}", commit("a")));

        assert_eq!(task.settles_as(status)["reason"], reason);
        assert_eq!(sandbox.read(task.camp().join("b")), "half\n");
        task.vx("wait").exits(1);
    }
}

#[test]
fn words_are_no_proof() {
    let sandbox = Sandbox::new();
    let mission = sandbox.dispatch("mission", "echo edit > README; echo 'All done!'");
    let scout =
        sandbox.task(sandbox.dispatching("scout", ": > $VX_REPORT").args(["--kind", "scout"]));

    assert_eq!(mission.settles_as("unconfirmed")["reason"], "its turn ended with no commit");
    assert_eq!(scout.settles_as("unconfirmed")["reason"], "its turn ended with no report");
}

#[test]
fn commits_taken_from_the_base_are_no_proof_and_ones_off_the_branch_are() {
    let sandbox = Sandbox::new();
    let follower = sandbox.dispatch("follower", &sandbox.held("go", "git merge -q main"));
    sandbox.sh(&commit("theirs")).ok();
    sandbox.release("go");
    follower.settles_as("unconfirmed");

    let wanderer =
        sandbox.mission("wanderer", &format!("git checkout -q --detach && {}", commit("a")));
    assert_eq!(wanderer.field("reason"), "1 commit, 1 file changed, not on its own branch");
}

#[test]
fn a_background_job_that_holds_the_output_open_does_not_hold_up_the_end() {
    let sandbox = Sandbox::new();
    sandbox.mission("server", &format!("sleep 600 & yes & {}", commit("a")));
}

#[test]
#[cfg(target_os = "linux")] // Only there can a supervisor adopt an orphan.
fn stop_ends_every_process_of_the_task_and_no_other_and_wakes_nobody() {
    let sandbox = Sandbox::new();
    let script = "(setsid sleep 601 &); (env -i HOME=$HOME sleep 602 &); sh -c 'trap \"\" TERM; echo up; sleep 603'";
    let task = sandbox.dispatch("hydra", script);
    eventually("all three sleep", || {
        sandbox.processes().iter().filter(|(_, line)| line.starts_with("sleep 60")).count() == 3
    });
    let mut editor = sandbox.call("sleep").args(["700"]).within(task.camp()).spawn();

    task.vx("stop").ok();

    assert_eq!(sandbox.processes_with("sleep 60"), []);
    assert_eq!(sandbox.processes_with("supervise"), []);
    assert!(editor.try_wait().unwrap().is_none());
    assert_eq!(task.field("status"), "interrupted");
    assert_eq!(sandbox.vx(["sentinel", "drain"]).ok(), "");
    assert!(task.vx("stop").refused().contains("nothing to stop"));
    editor.kill().and_then(|()| editor.wait()).unwrap();
}

#[test]
fn the_sentinel_reports_a_dead_supervisor_and_ends_its_soldier() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("orphan", &format!("{}; echo up; sleep 600", commit("a")));
    task.logs("\nup");

    kill(task.supervisor(), Signal::SIGKILL).unwrap();

    let wake = sandbox.project_store().join(format!("wakes/{}.json", task.id));
    eventually("the wake is there, with no command run", || wake.exists());
    assert_eq!(sandbox.processes_with("sleep 600"), []);
    assert_eq!(task.field("reason"), "its supervisor was killed");
    assert_ne!(sandbox.mission("next", &commit("b")).camp(), task.camp());
}

#[test]
fn after_everything_was_killed_the_next_command_finds_the_truth() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"max_soldiers": 1}"#);
    let running =
        sandbox.dispatch("running", &format!("echo up; {}", sandbox.held("go", &commit("a"))));
    let pending = sandbox.dispatch("pending", &commit("b"));
    running.logs("\nup");

    sandbox.kill_all();

    assert_eq!([running.field("status"), pending.field("status")], ["interrupted"; 2]);
    assert_eq!(sandbox.vx(["sentinel", "drain"]).ok().matches("is interrupted").count(), 2);
    sandbox.release("go");
    sandbox.vx(["resume", "--all"]).ok();
    sandbox.vx(["wait"]).ok();
}

#[test]
fn the_log_keeps_its_newest_64_mebibytes() {
    let sandbox = Sandbox::new();
    let task =
        sandbox.dispatch("loud", "head -c 100000000 /dev/zero | tr '\\0' x; echo; echo the end");

    assert!(task.settles_as("unconfirmed")["output"].as_str().unwrap().ends_with("x\nthe end"));
    let logs = format!("cat '{}'/runs/*/log*", sandbox.project_store().display());
    let size: u64 = sandbox.sh(&format!("{logs} | wc -c")).ok().trim().parse().unwrap();
    assert!((32 << 20..=64 << 20).contains(&size), "{size}");
}

#[test]
fn a_pause_keeps_an_idle_soldier_running_until_it_is_told_to_go_on() {
    let sandbox = Sandbox::new();
    let pause = |until| {
        format!(
            "if [ -e seen ]; then {}; else touch seen; printf 'paused: CI\\nuntil: {until}' > $VX_PAUSE; fi",
            commit("a")
        )
    };
    let long = sandbox.dispatch("long", &pause("1h"));
    let short = sandbox.dispatch("short", &pause("3s"));

    sandbox.dispatch("overrun", &format!("{}; sleep 1", pause("0.2s"))).settles_as("done");
    short.settles_as("done");
    long.logs("paused until");
    assert_eq!(long.field("status"), "running");
    assert!(!sandbox.vx(["sentinel", "drain"]).ok().contains("long"));

    sandbox.sh("rm $VX_HOME/projects/*/pauses/vx-long-*").ok();
    long.settles_as("unconfirmed");
}

#[test]
fn a_damaged_record_is_named_left_alone_and_stops_nothing_else() {
    let sandbox = Sandbox::new();
    let hurt = sandbox.dispatch("hurt", &format!("echo up; {}", sandbox.held("go", "true")));
    hurt.logs("\nup");
    let path = sandbox.project_store().join(format!("tasks/{}.json", hurt.id));
    eventually("the order is noted as heard", || {
        sandbox.read(&path).contains("\"unfinished\": true")
    });
    sandbox.write(&path, "{\"schema_version\": 1, \"id");
    sandbox.release("go");

    assert!(
        sandbox
            .vx(["sentinel", "await"])
            .exits(2)
            .stderr
            .contains(&format!("{}.json is damaged", hurt.id))
    );
    sandbox.mission("well", &commit("a"));
    let status = sandbox.vx(["status"]).exits(0);
    assert!(status.stdout.contains("well") && status.stderr.contains("is damaged"), "{status}");
    assert!(hurt.vx("resume").refused().contains("it was left as it is"));
    assert_eq!(sandbox.read(&path), "{\"schema_version\": 1, \"id");
}

#[test]
fn under_random_kills_and_beside_the_users_git_no_work_is_lost_and_every_stop_is_told_of() {
    let tally = Soak { mix: Mix::Plain, seed: 7, kills: 180 }.overridden().run();
    for proof in ["kills: git", "landings checked", "wakes checked", "lines checked", "user"] {
        assert!(tally.of(proof) > 0, "the soak had no {proof}:\n{tally}");
    }
}

#[test]
#[ignore = "needs root, sshd and bubblewrap"]
fn random_kills_cost_sandboxed_stacked_and_remote_tasks_no_work_and_no_wake() {
    if !has_own_network() {
        return;
    }
    let tally = Soak { mix: Mix::Mixed, seed: 7, kills: 180 }.overridden().run();
    for proof in ["landed sandboxed", "landed stacked", "landed remote", "wakes checked"] {
        assert!(tally.of(proof) > 0, "the soak had no {proof}:\n{tally}");
    }
}

#[test]
fn the_log_tells_why_a_turn_was_cut_short() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("task", "echo up; exec sleep 600");
    task.logs("\nup");
    kill(task.supervisor(), Signal::SIGKILL).unwrap();
    task.logs("interrupted: its supervisor was killed");
    task.vx("resume").ok();
    task.vx("stop").ok();
    task.logs("stopped on request");
}

#[test]
fn a_damaged_record_of_a_task_sent_elsewhere_wakes_the_project_that_sent_it() {
    let sandbox = Sandbox::new();
    sandbox.make_repo("other");
    let away = sandbox.dispatching("away", "echo up; sleep 600").args(["--project", "../other"]);
    let task = sandbox.task(away);
    task.logs("\nup");
    let path = sandbox.sh(&format!("find \"$VX_HOME\" -path '*/tasks/{}.json'", task.id)).ok();
    eventually("the order is noted as heard", || {
        sandbox.read(&path).contains("\"unfinished\": true")
    });

    sandbox.write(&path, "{");
    kill(task.supervisor(), Signal::SIGKILL).unwrap();

    let wake = sandbox.vx(["sentinel", "await"]).exits(2).stderr;
    assert!(wake.contains(&format!("{}.json is damaged", task.id)), "{wake}");
}

#[test]
fn a_set_up_that_reopens_its_stderr_is_heard_and_leaves_the_log_whole() {
    let sandbox = Sandbox::new();
    let setup = r#"{"setup": ["seq 2 2", "echo no network >/dev/stderr; exit 7"]}"#;
    sandbox.write(".vexillum/settings.json", setup);
    let task = sandbox.dispatch("x", "true");

    assert!(task.settles_as("failed")["reason"].as_str().unwrap().ends_with("7: no network"));
    task.logs("seq 2 2\n2\n");
}
