//! A night, shortened: a real commander, six real soldiers in sandboxes, and no key pressed.

use std::sync::OnceLock;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::subscribed;
use crate::checks::names;
use crate::support::model::{Conversation, Model, Speaker, Step, say, shell};
use crate::support::{commit, eventually};

const LANDING: [&str; 4] = ["crasher", "fixer", "limited", "plain"];

/// Does what the wakes say it may, and leaves the rest to the general.
fn commander(conversation: &Conversation) -> Step {
    let heard = conversation.heard();
    if !heard.contains("Dispatched") {
        let send = |name| format!("vx dispatch --name {name} 'You are the {name}'");
        let others = ["asker"].iter().chain(&LANDING).map(send).collect::<Vec<_>>().join("; ");
        return shell(format!("{others}; {} --budget tokens=300", send(&"spender")));
    }
    let results = conversation.messages.iter().filter(|(speaker, _)| *speaker == Speaker::Tool);
    let results: String = results.map(|(_, text)| text.as_str()).collect();
    let lands = LANDING.map(|name| {
        (format!("you may then run `vx land {name} --expect"), format!("land --strike {name}"))
    });
    let resume = ("`vx resume crasher`".to_owned(), "resume crasher".to_owned());
    let mut duties = lands.into_iter().chain([resume]);
    match duties
        .find(|(cue, duty)| heard.contains(cue) && !results.contains(&format!("did {duty}")))
    {
        Some((_, duty)) => shell(format!("vx {duty}; echo did {duty}")),
        None => say("I will wait to be woken."),
    }
}

fn soldier(conversation: &Conversation, reset: &OnceLock<Timestamp>) -> Step {
    let heard = conversation.heard();
    if heard.contains("You are the limited") {
        let soon =
            || Timestamp::from_second((Timestamp::now() + Duration::from_secs(15)).as_second());
        return match *reset.get_or_init(|| soon().unwrap()) {
            reset if Timestamp::now() < reset => Step::Limit(reset),
            _ if heard.contains("all in") => say("Done."),
            _ => shell(format!("{} && echo all in", commit("limited"))),
        };
    }
    conversation.follow(&[
        ("You are the plain", vec![shell(commit("plain"))]),
        ("You are the fixer", vec![shell(commit("bad"))]),
        ("remove the file bad", vec![shell("git mv bad fixer && git commit -qm Fix")]),
        ("You are the crasher", vec![shell("sleep 2; kill -9 $PPID")]),
        ("cut short", vec![shell(commit("crasher"))]),
        ("You are the spender", vec![shell("sleep 0.5"); 50]),
        ("You are the asker", vec![say("needs-decision: May I drop the v1 API?")]),
    ])
}

#[test]
#[ignore = "needs Claude Code, tmux and bubblewrap"]
fn four_land_the_general_is_told_of_two_and_the_digest_says_so() {
    let reset = OnceLock::new();
    let model = Model::start(move |conversation| {
        let is_soldier = conversation.heard().contains("a soldier of vexillum");
        if is_soldier { soldier(conversation, &reset) } else { commander(conversation) }
    });
    let sandbox = subscribed("claude", &model);
    sandbox.write_script("check", "test ! -e bad || { echo remove the file bad; exit 1; }");
    let settings = json!({ "checks": ["./check"], "backend": "headless" });
    sandbox.write(".vexillum/settings.json", settings.to_string());
    sandbox.configure(&json!({ "notify": ["cat >> $HOME/told"] }));
    sandbox.commits("vx init --yes --sandbox; vx yolo on");

    let terminal = sandbox.terminal("claude --permission-mode manual");
    terminal.shows("Claude Code v");
    terminal.enter("Good night");

    let digest = || sandbox.vx(["digest"]).json();
    eventually("four have landed", || names(&digest()["landed"]).len() == 4);
    sandbox.await_success(r#"grep -q '"idle"' ~/told && grep -q '"blocked"' ~/told"#);

    let told = sandbox.read("../home/told");
    let told = told.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls = told.filter(|it| it["event"] != "done" && it["event"] != "idle");
    let mut calls: Vec<_> = calls.map(|it| format!("{} {}", it["name"], it["event"])).collect();
    calls.sort();
    assert_eq!(calls, [r#""asker" "blocked""#, r#""spender" "budget""#]);

    let digest = digest();
    let sections = ["landed", "waiting", "failed", "struck", "under_way"].map(|key| {
        let mut names = names(&digest[key]);
        names.sort_unstable();
        names.join(" ")
    });
    assert_eq!(sections, [&LANDING.join(" "), "asker spender", "", "", ""]);
    let page = sandbox.vx(["digest"]).ok();
    for part in ["May I drop the v1 API?", "vx decide spender more"] {
        assert!(page.contains(part), "{part:?} is not in {page}");
    }
    assert!(LANDING.iter().all(|file| sandbox.holds(file)) && !sandbox.holds("bad"));
    let mut briefs = model.conversations().into_iter().map(|seen| seen.heard());
    assert!(
        briefs.all(|it| !it.contains("a soldier of vexillum") || it.contains("# Your sandbox"))
    );
}
