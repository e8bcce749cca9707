//! From Send to the agent: the inbox, its wake, and polls.

use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::forum::{Address, item, sending};
use crate::support::{Outcome, Sandbox, commit, finish};

fn prompts(items: &[Value]) -> Vec<&str> {
    items.iter().map(|item| item["prompt"].as_str().unwrap()).collect()
}

/// Confirms all that is unread, and gives it call by call.
fn read_all(sandbox: &Sandbox) -> Vec<Vec<Value>> {
    let call = || {
        let items = Some(sandbox.inbox()).filter(|items| !items.is_empty())?;
        let uids = items.iter().map(|item| item["uid"].as_str().unwrap());
        sandbox.vx(["forum", "inbox", "--ack"]).args(uids).ok();
        Some(items)
    };
    std::iter::from_fn(call).collect()
}

#[test]
fn feedback_wakes_once_and_is_shown_until_it_is_confirmed() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    let uids = [tab.say("Shorter.\nuid: forged\x1b[2J"), tab.say("And sooner.")];

    let wake = sandbox.vx(["sentinel", "await", "--timeout", "120s"]).exits(2).stderr;
    assert_eq!(wake.matches("plan.html\n  next: `vx forum inbox`").count(), 1, "{wake}");
    let shown = sandbox.vx(["forum", "inbox"]).run().to_string();
    insta::assert_snapshot!(shown.replace(&uids[0], "UID1").replace(&uids[1], "UID2"), @r#"
    [exit 0]
    [stdout]
    uid: UID1
    tag: message
    from: general
    file: "$SANDBOX/app/plan.html"
    prompt: "Shorter.\nuid: forged\u001b[2J"

    uid: UID2
    tag: message
    from: general
    file: "$SANDBOX/app/plan.html"
    prompt: "And sooner."

    next_step: act on it, answer with `vx forum reply`, then `vx forum inbox --ack UID1 UID2`
    "#);

    let refusal = sandbox.vx(["forum", "inbox", "--ack", &uids[0], "000000000000"]).refused();
    assert!(refusal.contains("no feedback 000000000000"), "{refusal}");
    assert_eq!(sandbox.inbox().len(), 2);
    for _ in 0..2 {
        sandbox.vx(["forum", "inbox", "--ack", &uids[0]]).ok();
    }
    assert_eq!(prompts(&sandbox.inbox()), ["And sooner."]);
    tab.sees("unread", json!([uids[1]]));
}

#[test]
fn a_wake_is_withdrawn_once_nothing_is_unread() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    tab.say("One.");
    assert_eq!(tab.state["waking"], true);

    read_all(&sandbox);

    assert_eq!(sandbox.vx(["sentinel", "drain"]).json()["wakes"], json!([]));
}

#[test]
fn ten_comments_to_each_of_two_reviews_at_once_reach_the_right_one() {
    let sandbox = Sandbox::new();
    let reviews = ["a.html", "b.html"].map(|file| (file, sandbox.review(file)));
    thread::scope(|scope| {
        for ((file, address), n) in reviews.iter().flat_map(|it| (0..10).map(move |n| (it, n))) {
            scope.spawn(move || address.tab().say(&format!("{n} {file}")));
        }
    });

    let items = sandbox.inbox();
    let mut said = prompts(&items);
    for (item, prompt) in items.iter().zip(&said) {
        assert!(item["file"].as_str().unwrap().ends_with(&prompt[2..]), "{item}");
    }
    said.sort_unstable();
    said.dedup();
    assert_eq!(said.len(), 20);
}

#[test]
fn a_call_prints_at_most_twenty_items_and_48_kb_and_only_200_read_ones_are_kept() {
    let sandbox = Sandbox::new();
    let address = sandbox.review("plan.html");
    let mut tab = address.tab();
    let long = "é\n".repeat(300_000);
    tab.say(&long);
    let items: Vec<_> = (0..205).map(|n| item(&n.to_string())).collect();
    tab.edit(&sending(&items, "general", false));

    for format in [&[][..], &["--json"]] {
        assert!((30_000..48_000).contains(&sandbox.vx(["forum", "inbox"]).args(format).ok().len()));
    }
    let whole: Value =
        serde_json::from_str(&sandbox.read(sandbox.inbox()[0]["whole"].as_str().unwrap())).unwrap();
    assert!(whole["prompt"] == long);

    let calls = read_all(&sandbox);
    assert_eq!(calls.iter().map(Vec::len).max(), Some(20));
    assert_eq!(prompts(&calls.concat()[1..]), prompts(&items));
    let read = sandbox.project_store().join("forum-inbox").join(address.session()).join("read");
    assert_eq!(fs::read_dir(read).unwrap().count(), 200);
}

#[test]
fn edits_that_come_again_after_a_lost_receipt_send_nothing_twice() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    let edits = sending(&[item("Once.")], "general", true);
    tab.edit(&edits);
    assert_eq!(read_all(&sandbox).concat()[0]["go_ahead"], true);

    assert_eq!(tab.edit(&edits), json!([]));

    assert_eq!((sandbox.inbox(), &tab.state["queue"]), (vec![], &json!([])));
}

#[test]
fn what_the_listener_could_not_finish_is_finished_once_by_the_next_command() {
    // A file in the place of a folder stops the listener before that step, as a crash would.
    for blocked in ["forum-inbox", "wakes"] {
        let sandbox = Sandbox::new();
        let mut tab = sandbox.review("plan.html").tab();
        let blocked = sandbox.project_store().join(blocked);
        let _ = fs::remove_dir_all(&blocked);
        sandbox.write(&blocked, "");
        tab.say("Kept.");
        assert!(
            tab.state["fault"].is_string() && tab.state["entries"] == json!([]),
            "{}",
            tab.state
        );
        sandbox.vx(["forum", "stop"]).ok();
        fs::remove_file(blocked).unwrap();

        assert_eq!(prompts(&sandbox.inbox()), ["Kept."]);

        sandbox.vx(["sentinel", "await", "--timeout", "120s"]).exits(2);
        assert_eq!(read_all(&sandbox).concat().len(), 1);
        let tab = sandbox.review("plan.html").tab();
        assert_eq!((tab.state["entries"].as_array().unwrap().len(), sandbox.inbox()), (1, vec![]));
    }
}

#[test]
fn a_kill_after_the_receipt_brings_no_second_wake() {
    let sandbox = Sandbox::new();
    let address = sandbox.review("plan.html");
    address.tab().say("Once.");
    sandbox.vx(["forum", "stop"]).ok();
    sandbox.vx(["sentinel", "await", "--timeout", "120s"]).exits(2);
    let path = sandbox.vx_home().join("forums").join(address.session()).join("session.json");
    let mut session: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    session["outbox"] = sandbox.inbox().into();
    sandbox.write(&path, session.to_string().as_str());

    assert_eq!(prompts(&sandbox.inbox()), ["Once."]);

    assert_eq!(sandbox.vx(["sentinel", "drain"]).json()["wakes"], json!([]));
}

#[test]
fn outside_a_project_a_poll_waits_and_what_it_could_not_print_comes_again() {
    let sandbox = Sandbox::without_repo();
    let mut tab = sandbox.review("plan.html").tab();
    assert_eq!(tab.state["presence"], "absent");
    let mut deaf = sandbox.vx(["forum", "poll", "plan.html"]).spawn();
    tab.sees("presence", "listening");
    drop(deaf.stdout.take());
    let uid = tab.say("Did you get this?");
    finish(deaf);

    let again = &sandbox.vx(["forum", "poll", "--all"]).json()["items"][0];

    assert_eq!((&again["uid"], &again["redelivered"]), (&json!(uid), &json!(true)));
    let idle = sandbox.vx(["forum", "poll", "plan.html", "--timeout", "0"]).exits(124);
    assert!(idle.stdout.starts_with("status: timeout\n"), "{idle}");
    let waiting = sandbox.vx(["forum", "poll", "--all", "--json"]).spawn();
    tab.say("And this?");
    let first = &Outcome::from(waiting).json()["items"][0];
    assert_eq!((&first["prompt"], &first["redelivered"]), (&json!("And this?"), &Value::Null));
    let last = sandbox.vx(["forum", "poll", "plan.html", "--json"]).spawn();
    sandbox.vx(["forum", "end", "plan.html"]).ok();
    assert_eq!(Outcome::from(last).json()["status"], "ended");
}

#[test]
fn a_review_that_the_general_ended_opens_again_only_when_asked_to() {
    let sandbox = Sandbox::new();
    let address = sandbox.review("plan.html");
    let open = || sandbox.vx(["forum", "./plan.html", "--no-open"]);
    assert_eq!(open().json()["status"], "resumed");
    sandbox.vx(["forum", "end", "plan.html"]).ok();
    assert_eq!(open().json()["status"], "reopened");
    let mut tab = address.tab();
    tab.edit(&sending(&[item("Go.")], "general", true));

    assert!(open().refused().contains("--reopen"));
    let refused = tab.edit(&sending(&[item("Wait!")], "general", false));
    assert_eq!(refused, json!(["this review has ended, so your items stay in the queue"]));
    assert_eq!(Address::opened_by(sandbox.vx(["forum", "plan.html", "--reopen"])), address);
    tab.sees("ended", Value::Null);
    assert_eq!(tab.state["queue"][0]["prompt"], "Wait!");
}

#[test]
fn the_panel_knows_a_commander_that_listens_from_one_that_is_busy_or_gone() {
    let sandbox = Sandbox::new();
    let mut commander = sandbox.call("sleep").args(["600"]).spawn();
    let identity = format!("pi:{}", commander.id());
    sandbox.write("plan.md", "# Plan");
    // Its wake is not for this other commander, whose listening so counts for nothing.
    let mut other_commander = sandbox.call("sleep").args(["600"]).spawn();
    let other = format!("pi:{}", other_commander.id());
    let mut other = sandbox.vx(["sentinel", "await"]).env("VX_COMMANDER", other).spawn();
    sandbox.await_success("ls \"$VX_HOME\"/sentinel-awaiters/*.json");
    let mut tab =
        Address::opened_by(sandbox.vx(["forum", "plan.md"]).env("VX_COMMANDER", &identity)).tab();
    assert_eq!(tab.state["presence"], "busy");
    for process in [&mut other, &mut other_commander] {
        process.kill().and_then(|()| process.wait()).unwrap();
    }

    let awaiter = sandbox.vx(["sentinel", "await"]).env("VX_COMMANDER", &identity).spawn();
    tab.sees("presence", "listening");
    tab.say("Hello.");
    assert_eq!(Outcome::from(awaiter).code, Some(2));
    tab.sees("presence", "busy");
    commander.kill().and_then(|()| commander.wait()).unwrap();
    tab.sees("presence", "absent");
}

#[test]
fn reply_and_end_report_in_json() {
    let sandbox = Sandbox::new();
    let session = sandbox.review("plan.html").session().to_owned();
    let replied = sandbox.vx(["forum", "reply", "plan.html", "--reply", "Done."]).json();
    assert_eq!(replied, json!({ "schema_version": 1, "session": session }));
    for already in [false, true] {
        let ended = sandbox.vx(["forum", "end", "plan.html"]).json();
        assert_eq!(ended, json!({ "schema_version": 1, "session": session, "already": already }));
    }
}

#[test]
fn edits_that_come_twice_count_once_and_a_send_of_a_changed_queue_is_refused() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    let (old, new) = (item("Drop it."), item("Keep it."));
    let numbered = |number: u64, mut edit: Value| {
        edit["number"] = json!(["0123456789ab", number]);
        edit
    };
    let send =
        |item: &Value| json!({ "op": "send", "uids": [item["uid"]], "by": "general", "end": true });
    let put = numbered(1, json!({ "op": "put", "item": old }));

    tab.edit(&json!([
        put,
        numbered(2, json!({ "op": "put", "item": new, "replaces": old["uid"] }))
    ]));
    let refusals = tab.edit(&json!([put, send(&old)]));

    assert!(refusals[0].as_str().unwrap().contains("changed in another tab"), "{refusals}");
    assert_eq!(tab.state["queue"].as_array().unwrap().len(), 1);
    assert!(tab.state["ended"].is_null() && sandbox.inbox().is_empty());
}

#[test]
fn a_go_ahead_for_a_commit_that_is_no_longer_the_last_is_refused() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("a"));
    let mut tab = Address::opened_by(task.vx("review")).tab();
    tab.draws("Approve");
    task.vx("prompt").args([commit("b")]).ok();
    task.settles_as("done");

    let end = json!([{ "op": "send", "uids": [], "by": "general", "end": true, "shown": tab.state["own"]["shown"] }]);
    let refusals = tab.edit(&end);

    assert!(refusals[0].as_str().unwrap().contains("1 new commit"), "{refusals}");
    assert!(sandbox.inbox().is_empty());
}
