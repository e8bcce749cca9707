use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use serde_json::json;

use super::{Rig, agent, discard, held, hostile, outage, scripts};
use crate::support::machines::{Machine, SshMachine};
use crate::support::model::{Model, Step, shell};
use crate::support::{Sandbox, commit, eventually};

fn files_there(rig: &Rig<SshMachine>) -> String {
    rig.machine.sh("find ~/.vexillum 2>/dev/null").run().stdout
}

#[test]
#[ignore = "needs root and sshd"]
fn scripts_conform() {
    Rig::ssh().inspect(scripts::all);
}

#[test]
#[ignore = "needs root, sshd and Claude Code"]
fn claude_goes_the_whole_way() {
    let Some(mut rig) = Rig::ssh() else { return };
    rig.machine.install_claude();
    agent::the_whole_loop(&mut rig, |_| {});
}

#[test]
#[ignore = "needs root, sshd and Claude Code"]
fn claude_goes_on_after_an_outage_of_its_model_and_is_held_to_the_daily_budget() {
    let Some(mut rig) = Rig::ssh() else { return };
    rig.machine.install_claude();
    let is_back = AtomicBool::new(false);
    let model = Model::start(move |_| {
        if is_back.swap(true, Ordering::Relaxed) {
            shell("sleep 0.3")
        } else {
            Step::Fail(503, "overloaded")
        }
    });
    agent::lead_to(&model, &mut rig, |_| {});
    rig.sandbox.add_setting("daily_budget", json!({ "tokens": 300 }));
    let dispatch = ["dispatch", "--machine", "far", "--permissions", "bypass", "Work on"];
    let task = rig.sandbox.task(rig.sandbox.vx(dispatch));

    assert!(task.settles_as("failed")["resumes_at"].is_string());

    eventually("it is halted", || task.field("status") == "blocked");
    assert!(task.field("reason").contains("daily budget of 300 tokens"));
    eventually("it is ended there", || !rig.processes_there().contains("claude --print"));
    let requests = model.conversations().len();
    task.vx("decide").args(["more"]).ok();
    task.settles_as("blocked");
    assert!(model.conversations().len() > requests);
    assert!(model.conversations().last().unwrap().heard().contains("cut short"));
}

#[test]
#[ignore = "needs root, sshd and Claude Code"]
fn usage_that_a_kill_has_kept_from_the_ledger_is_made_up_for() {
    let Some(mut rig) = Rig::ssh() else { return };
    rig.machine.install_claude();
    let steps = [held("first"), held("second"), commit("a")].map(shell);
    let model = Model::scripted(vec![("Work on", steps.into())]);
    agent::lead_to(&model, &mut rig, |_| {});
    let sandbox = &rig.sandbox;
    let dispatch = ["dispatch", "--machine", "far", "--permissions", "bypass", "Work on"];
    let task = sandbox.task(sandbox.vx(dispatch));
    let counted = || sandbox.vx(["usage"]).json()["total"]["output_tokens"].take();
    eventually("one request is counted", || counted() == 10);
    sandbox.sh("cp -R $VX_HOME/usage ~/earlier").ok();
    rig.release("first");
    eventually("two are counted", || counted() == 20);

    // As a kill between the record and the ledger leaves it.
    sandbox.kill_all();
    sandbox.sh("cp -R ~/earlier/. $VX_HOME/usage").ok();
    rig.release("second");

    assert_eq!(task.settles_as("done")["usage"]["output_tokens"], 40);
    assert_eq!(counted(), 40);
}

#[test]
#[ignore = "needs root, sshd and a C compiler"]
fn outages_lose_nothing() {
    let Some(mut rig) = Rig::ssh() else { return };
    let mut clock = rig.sandbox.fake_clock();
    outage::it_finishes_with_the_link_cut_and_all_here_killed(&rig);
    outage::a_link_that_falls_silent_is_noticed(&rig);
    outage::a_stop_in_an_outage_takes_effect_after_it(&rig);
    outage::a_long_outage_wakes_once_and_a_message_waits_for_its_end(&rig, &mut clock);
}

#[test]
#[ignore = "needs root and sshd"]
fn a_hostile_far_side_changes_nothing_here() {
    Rig::ssh().inspect(hostile::it_changes_nothing_here);
}

#[test]
#[ignore = "needs root and sshd"]
fn kills_of_the_relay_lose_no_commit_no_message_and_no_line() {
    let Some(rig) = Rig::ssh() else { return };
    let mut random = fastrand::Rng::with_seed(21);
    let turn = |name: &str| {
        format!(
            "for n in 1 2 3 4 5; do echo line-{name}-$n; {}; sleep 0.1; done",
            commit(&format!("{name}$n"))
        )
    };
    let task = rig.dispatch("tough", &turn("a"));
    task.logs("line-a-1");
    for (at, name) in ["b", "c", "d", "e"].into_iter().enumerate() {
        task.vx("prompt").args([turn(name)]).ok();
        for _ in 0..3 {
            thread::sleep(Duration::from_millis(random.u64(..250)));
            for relay in rig.sandbox.processes_with(" supervise ") {
                let _ = kill(relay, Signal::SIGKILL);
            }
        }
        eventually("it has heard", || {
            // One that is killed before it has handed its turn over is told of, as a local one is.
            task.vx("resume").run();
            task.record()["amendments"][at]["heard"] == true
        });
    }

    assert_eq!(task.settles_as("done")["reason"], "25 commits, 25 files changed");
    let log = task.vx("log").ok();
    let lines: Vec<_> = log.lines().filter(|line| line.starts_with("line-")).collect();
    assert!(lines.len() == 25 && lines.is_sorted_by(|one, next| one < next), "{log}");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_machine_that_restarts_or_is_wiped_interrupts_its_task() {
    let Some(rig) = Rig::ssh() else { return };
    let step = |file| {
        format!(
            "[ -e {file} ] || {{ {}; echo loose >{file}-loose; echo at-{file}; {}; }}",
            commit(file),
            held("never")
        )
    };
    let task = rig.dispatch("unlucky", &[step("a"), step("b")].join("\n"));
    task.logs("\nat-a");

    rig.machine.sh("kill -9 -1").run();
    assert_eq!(task.settles_as("interrupted")["reason"], "its supervisor was killed");
    assert!(task.camp().join("a-loose").exists());

    task.vx("resume").ok();
    eventually("its commit is home", || rig.commits_here(&task) == "Add b\nAdd a");
    rig.machine.host().cut_link();
    rig.machine.sh("kill -9 -1").run();
    rig.machine.sh("rm -rf ~/.vexillum").ok();
    rig.machine.host().restore_link();
    let reason = task.settles_as("interrupted")["reason"].to_string();
    assert!(
        reason.contains("far no longer has its camp") && reason.contains("any since is missing"),
        "{reason}"
    );

    task.vx("resume").ok();
    assert_eq!(
        task.settles_as("done")["reason"],
        "2 commits, 2 files changed; this turn added nothing"
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn what_cannot_work_is_refused_with_its_fix_and_leaves_nothing() {
    let Some(rig) = Rig::ssh() else { return };
    let sandbox = &rig.sandbox;
    let refuses = |more: &[&str], expected: [&str; 2]| {
        let refusal = sandbox.vx(["dispatch", "--machine", "far", "true"]).args(more).refused();
        assert!(expected.iter().all(|it| refusal.contains(it)), "{refusal}");
        assert_eq!(sandbox.vx(["status", "--all"]).json()["tasks"], json!([]));
        assert_eq!(
            (sandbox.git(["branch", "--list", "vexillum/*"]).ok(), files_there(&rig)),
            Default::default()
        );
    };
    let shell = ["--harness", "shell"];
    rig.change_machine(|machine| machine["ssh"] = "nowhere.invalid".into());
    refuses(&shell, ["Could not resolve hostname", "see that `ssh nowhere.invalid` works"]);
    rig.change_machine(|machine| machine["ssh"] = "refusing".into());
    refuses(&shell, ["Permission denied", "`ssh-copy-id refusing`"]);
    rig.change_machine(|_| {});
    refuses(&[], ["far has no `claude`", "install it there"]);

    rig.machine.forbid_running_from_home();
    let old = sandbox.root().join("old-vx");
    sandbox.write_script(&old, r#"[ "$1" = --version ] && echo vx 0.1.0"#);
    rig.machine.install("vx", &old);
    refuses(
        &shell,
        ["far has vx 0.1.0, which cannot talk to vx", "`cargo install vexillum --version"],
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn a_check_proves_the_machine_and_gc_removes_what_a_strike_could_not() {
    let Some(rig) = Rig::ssh() else { return };
    let (sandbox, checked) = (&rig.sandbox, rig.sandbox.vx(["machine", "check", "far"]).json());
    assert!(checked["steps"][1]["detail"].as_str().unwrap().contains("agents: none"), "{checked}");
    assert_eq!((&checked["passed"], files_there(&rig).as_str()), (&json!(true), ""));

    let (kept, stray) =
        (rig.mission("kept", &commit("a")), rig.dispatch("stray", "echo be''gun; sleep 6005"));
    stray.logs("begun");
    rig.machine.host().cut_link();
    assert!(
        stray
            .vx("strike")
            .args(["--discard"])
            .exits(0)
            .stderr
            .contains("`vx camp gc` does that later")
    );
    rig.machine.host().restore_link();

    let removed = |flags: &[&str]| sandbox.vx(["camp", "gc"]).args(flags).json()["remote"].take();
    assert_eq!(
        removed(&["--all"]),
        json!([{ "machine": "far", "kind": "camp", "name": stray.id }])
    );
    assert!(!rig.processes_there().contains("sleep 6005"));
    let old_copy = "cd ~/.vexillum/guests/*/bin; mkdir 0.1.0-old; touch -d 2020-01-01 0.1.0-old";
    rig.machine.sh(old_copy).ok();
    discard(&kept);
    assert!(files_there(&rig).contains("/bin/") && !files_there(&rig).contains("0.1.0-old"));
    assert_eq!(removed(&["--all"])[0]["kind"], "project");
    assert_eq!(files_there(&rig), "");
}

#[test]
fn only_the_user_names_a_machine_and_a_wrong_entry_says_why() {
    let sandbox = Sandbox::new();
    let refusal = |more: &[&str]| sandbox.dispatching("job", "true").args(more).refused();
    assert!(refusal(&["--machine", "big"]).contains("there is no machine called big"));
    for (entry, expected) in [
        (json!({}), "either `ssh` or `kubernetes`"),
        (json!({ "ssh": "-oProxyCommand=x" }), "`ssh` takes `user@host`"),
        (json!({ "ssh": "big", "env": ["KEY=1"] }), "only the names of variables"),
        (json!({ "kubernetes": {} }), "missing field `image`"),
    ] {
        sandbox.configure(&json!({ "machines": { "big": entry } }));
        assert!(refusal(&[]).contains(expected), "{}", refusal(&[]));
    }
    sandbox.configure(
        &json!({ "machine": "farm", "machines": { "farm": { "kubernetes": { "image": "dev" } } } }),
    );
    assert!(refusal(&["--backend", "tmux"]).contains("is headless"));
    assert!(refusal(&["--permissions", "sandboxed"]).contains("cannot have a sandbox"));
    sandbox.dispatching("here", "true").args(["--machine", "local"]).ok();

    for (file, text) in [
        ("settings.json", r#"{"machine": "farm"}"#),
        ("settings.json", r#"{"machines": {}}"#),
        ("models.json", r#"{"default": {"machine": "farm"}}"#),
    ] {
        sandbox.sh("rm -rf .vexillum").ok();
        sandbox.write(format!(".vexillum/{file}"), text);
        assert!(refusal(&[]).contains("may not set `machine"));
    }
}
