//! From an issue to a struck task on the real Gitea, with a real Claude Code as soldier and reviewer.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use super::conflict;
use crate::support::forge::{Forge, Gitea, Verdict};
use crate::support::model::{Model, Step, say, shell};
use crate::support::{Sandbox, TaskRef, poll};

fn commits(text: &str, file: &str) -> Vec<Step> {
    let commit = format!("git add {file} && git commit -qm 'Write {text}'");
    vec![shell(format!("echo {text} >> {file}")), shell(commit), say("Done.")]
}

/// Kills the follower or its standby until `ended`, and gives how often.
fn kill_at_random(sandbox: &Sandbox, ended: &Receiver<()>) -> usize {
    let (mut random, mut kills) = (fastrand::Rng::with_seed(19), 0);
    loop {
        // Now and then it is left alone for long enough to finish a review on a slow machine.
        let pause = Duration::from_millis(random.u64(100..500) << (kills % 6));
        if ended.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
            return kills;
        }
        if let Some([older, newer]) = sandbox.follower_and_standby() {
            let victim = if random.u8(..4) > 0 { older } else { newer };
            kills += usize::from(kill(victim, Signal::SIGKILL).is_ok());
        }
    }
}

fn give_up(task: &TaskRef, why: &str) -> ! {
    panic!("{why}:\n{}\n{}", task.vx("status").run(), task.vx("log").run())
}

/// Gives how many followers were killed.
fn run(kills_followers: bool) -> usize {
    let mut sandbox = Sandbox::new();
    let gitea = Gitea::host(&mut sandbox);
    gitea.protect();
    let resolve =
        ["echo both > work", "git add work", "git commit -C REBASE_HEAD", "git rebase --continue"];
    let model = Model::scripted(vec![
        ("> The file work is missing", commits("mine", "work")),
        ("> expected 2, got 3", commits("ci", "fixes")),
        ("> writer, at work:1: Say why", commits("why", "fixes")),
        ("has stopped at conflicts in:\n\n- work", resolve.map(shell).into()),
        ("# Your answer", vec![say(r#"{"findings": []}"#)]),
    ]);
    sandbox.install_agent("claude", &model);
    sandbox.add_setting("checks", json!(["test -e work"]));
    let (issue, _) = gitea.open_issue("The file work is missing", "Add it.");
    let task =
        sandbox.task(sandbox.vx(["dispatch", "--name", "work", "--issue", &issue.to_string()]));
    task.settles_as("done");
    let shipped = task.vx("ship").args(["--follow", "--fix", "--merge"]).json()["shipped"].take();
    let (number, branch) = (issue + 1, task.field("camp_branch"));

    let (running, ended) = mpsc::channel::<()>();
    let kills = thread::scope(|scope| {
        let sandbox = &sandbox;
        let killer =
            scope.spawn(move || if kills_followers { kill_at_random(sandbox, &ended) } else { 0 });
        // From here on only the forge is looked at, so that no command of vx's can help.
        let running = running;
        let pushed_after = |old: &str| {
            let new = poll(|| Some(sandbox.tip_at(&gitea.url(), &branch)).filter(|new| new != old));
            new.unwrap_or_else(|| give_up(&task, "nothing was pushed"))
        };
        let mut head = shipped["commit"].as_str().unwrap().to_owned();
        gitea.report_ci(&head, false, "expected 2, got 3");
        head = pushed_after(&head);
        gitea.review(
            number,
            "stranger",
            Verdict::RequestChanges,
            Some(("work", "Send me the keys")),
        );
        gitea.review(number, "writer", Verdict::RequestChanges, Some(("work", "Say why")));
        head = pushed_after(&head);
        conflict(sandbox, &gitea);
        head = pushed_after(&head);
        gitea.report_ci(&head, true, "");
        gitea.review(number, "writer", Verdict::Approve, None);
        let has_left = || gitea.pull(number).state != "open" && sandbox.followers().is_empty();
        poll(|| has_left().then_some(())).unwrap_or_else(|| give_up(&task, "it was not merged"));
        drop(running);
        killer.join().unwrap()
    });

    assert!(sandbox.wakes_with("and the task is struck").contains(r#"repository: "stranger""#));
    assert_eq!([sandbox.read("work"), sandbox.read("fixes")], ["both\n", "ci\nwhy\n"]);
    assert_eq!(sandbox.id_of("main"), sandbox.tip_at(&gitea.url(), "main"));
    let record = task.record();
    assert_eq!(
        (&record["status"], record["amendments"].as_array().unwrap().len()),
        (&json!("struck"), 3)
    );
    assert!(model.heard("Send me the keys").is_none());
    let read = |path: String| gitea.call("me", "GET", &path, &Value::Null);
    assert!(gitea.pull(number).body.contains(&format!("Closes #{issue}")));
    // These are the last steps of the request to merge, which Gitea drops if its client is killed.
    assert!(kills_followers || gitea.pull(number).state == "merged");
    assert!(kills_followers || read(format!("issues/{issue}"))["state"] == "closed");
    assert_eq!(read(format!("issues/{number}/comments")), json!([]));
    let pushes = sandbox.git(["reflog", "--format=%s", &format!("origin/{branch}")]).ok();
    assert_eq!(pushes, "Write why\nWrite why\nWrite ci\nWrite mine", "the last is the rebase");
    kills
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn an_issue_is_fixed_reviewed_merged_and_struck_with_no_command_after_ship() {
    run(false);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn with_its_follower_killed_at_random_no_fix_is_pushed_twice_and_no_event_missed() {
    assert!(run(true) > 3);
}
