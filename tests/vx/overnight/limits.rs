use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use nix::sys::signal::{Signal, kill};
use serde_json::json;

use super::{subscribed, with_agent};
use crate::support::model::{Model, Step, say, shell};
use crate::support::{Sandbox, TaskRef, commit, eventually};

/// A model that is at its limit for `length` from the first request, and then has a file committed.
fn limited(length: Duration) -> (Model, Arc<OnceLock<Timestamp>>) {
    let reset = Arc::new(OnceLock::new());
    let its = reset.clone();
    let model = Model::start(move |conversation| {
        let reset = *its.get_or_init(|| {
            Timestamp::from_second((Timestamp::now() + length).as_second()).unwrap()
        });
        match conversation.heard() {
            _ if Timestamp::now() < reset => Step::Limit(reset),
            heard if heard.contains("all in") => say("Done."),
            _ => shell(format!("{} && echo all in", commit("a"))),
        }
    });
    (model, reset)
}

fn dispatch<'a>(sandbox: &'a Sandbox, harness: &str) -> TaskRef<'a> {
    sandbox.task(sandbox.vx(["dispatch", "--harness", harness, "Add a file"]))
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn soldiers_go_on_by_themselves_when_the_limit_resets() {
    let (model, reset) = limited(Duration::from_secs(20));
    let mut sandbox = subscribed("claude", &model);
    sandbox.install_agent("codex", &model);
    let tasks = [dispatch(&sandbox, "claude"), dispatch(&sandbox, "codex")];

    for task in &tasks {
        assert_eq!(task.settles_as("failed")["resumes_at"], json!(reset.get()));
    }
    assert_eq!(
        sandbox.vx(["sentinel", "drain"]).ok().matches("it goes on by itself at").count(),
        2
    );

    for task in &tasks {
        eventually("it is done", || task.field("status") == "done");
        assert!(task.record()["resumes_at"].is_null());
    }
    let returns = tasks.map(|task| {
        let log = task.vx("log").ok();
        log.lines().find(|line| line.ends_with("goes on by itself")).unwrap().to_owned()
    });
    assert_ne!(returns[0], returns[1]);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn in_a_pane_the_reset_is_read_from_its_words() {
    let (model, reset) = limited(Duration::from_hours(2));
    let mut sandbox = subscribed("claude", &model);
    sandbox.set_env("VX_BACKEND", "tmux");
    sandbox.set_env("TZ", "Asia/Tokyo");

    let at = dispatch(&sandbox, "claude").settles_as("failed")["resumes_at"].take();

    let late =
        at.as_str().unwrap().parse::<Timestamp>().unwrap().duration_since(*reset.get().unwrap());
    assert!((0..=60).contains(&late.as_secs()), "{late}");
}

#[test]
#[ignore = "needs Claude Code"]
fn whoever_acts_on_it_or_kills_its_supervisor_ends_the_plan() {
    let (model, _) = limited(Duration::from_hours(2));
    let sandbox = subscribed("claude", &model);
    let [stopped, struck, killed] = [(); 3].map(|()| dispatch(&sandbox, "claude"));
    for task in [&stopped, &struck, &killed] {
        assert!(task.settles_as("failed")["resumes_at"].is_string());
    }
    sandbox.vx(["sentinel", "drain"]).ok();
    sandbox.configure(&json!({ "teardown": ["sleep 1"], "notify": ["cat >> $HOME/told"], "notify_on": ["failed"] }));

    assert!(stopped.vx("attach").refused().contains("go on by itself"));
    assert_eq!(stopped.vx("stop").json()["status"], "interrupted");
    struck.vx("strike").ok();
    kill(killed.supervisor(), Signal::SIGKILL).unwrap();

    let wake = sandbox.vx(["sentinel", "await", "--timeout", "3m"]).exits(2).stderr;
    assert!(wake.contains(&killed.id[..6]) && wake.contains("vx resume"), "{wake}");
    assert!([stopped, struck, killed].iter().all(|task| task.record()["resumes_at"].is_null()));
    assert_eq!(sandbox.processes_with(" supervise "), []);

    sandbox.await_success("test -s $HOME/told");
    assert_eq!(sandbox.read("../home/told").lines().count(), 1);

    sandbox.configure(&json!({ "auto_resume": false }));
    sandbox.write(".vexillum/settings.json", r#"{"auto_resume": true}"#);
    assert!(dispatch(&sandbox, "claude").settles_as("failed")["resumes_at"].is_null());
}

#[test]
#[ignore = "needs Claude Code"]
fn an_overloaded_model_is_tried_again() {
    let script = vec![
        ("Add a file", vec![Step::Fail(529, "Overloaded")]),
        ("cut short", vec![shell(commit("a"))]),
    ];
    let model = Model::scripted(script);
    let sandbox = with_agent("claude", &model);

    let task = dispatch(&sandbox, "claude");

    eventually("it is done", || task.field("status") == "done");
    task.logs("failed: model error");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_commander_that_hits_the_limit_on_a_wake_is_woken_again_after_it() {
    let reset = Arc::new(OnceLock::new());
    let its = reset.clone();
    let model = Model::start(move |conversation| {
        let heard = conversation.heard();
        match heard.matches("mission job (").count() {
            0 if heard.contains("Dispatched") => say("Sent."),
            0 => shell(format!(
                "vx dispatch --name job --harness shell \"sleep 2; {}\"",
                commit("a")
            )),
            _ if Timestamp::now()
                < *its.get_or_init(|| Timestamp::now() + Duration::from_secs(3)) =>
            {
                Step::Limit(*its.get().unwrap())
            }
            1 => say("Not woken anew."),
            _ => say("Woken anew."),
        }
    });
    let sandbox = subscribed("claude", &model);
    sandbox.vx(["init", "--yes"]).ok();

    let terminal = sandbox.terminal("claude --permission-mode manual");
    terminal.shows("Claude Code v");
    terminal.enter("Send one");

    terminal.shows("Woken anew.");
}
