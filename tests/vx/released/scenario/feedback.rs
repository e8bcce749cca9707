//! Reviews, and feedback with every optional field.

use std::process::Stdio;

use serde_json::{Value, json};

use super::Scenario;
use crate::released::forum::PNG;
use crate::support::finish;
use crate::support::forum::{Address, item, sending};

const PAGE: &str = ".vexillum/forum/plan.html";

impl Scenario<'_> {
    pub(super) fn give_feedback(&mut self) {
        let address = self.sandbox.review(PAGE);
        self.vx("forum FILE", &[PAGE, "--no-open"]);
        self.vx("forum FILE", &["AGENTS.md", "--no-open"]);
        self.vx("forum end", &["AGENTS.md"]);
        self.vx("review", &["first", "--no-open"]);
        self.vx("muster", &["--no-open"]);
        self.exits(124, "forum poll", &[PAGE, "--timeout", "10ms"]);

        let mut tab = address.tab();
        let mut send = |scenario: &mut Self, items: &[Value], by: &str, end: bool| {
            assert_eq!(tab.edit(&sending(items, by, end)), json!([]));
            let last = items.last().unwrap()["uid"].as_str().unwrap();
            scenario.sandbox.await_success(&format!(
                "ls $VX_HOME/projects/*/forum-inbox/*/{last}.json $VX_HOME/projects/*/wakes/forum/*"
            ));
            scenario.vx("forum inbox", &[]);
        };
        send(self, &[item(&"long ".repeat(20_000))], "general", false);
        self.vx("sentinel drain", &[]);
        self.vx("forum poll", &[PAGE]);
        self.vx("forum reply", &[PAGE, "--reply", "I will."]);

        send(self, &[from_the_page()], "page", false);
        // A poll that cannot print leaves its items to be delivered again.
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let mut poll = self.sandbox.vx(["forum", "poll", PAGE]).command;
        finish(poll.stdout(closed).stderr(Stdio::null()).spawn().unwrap());
        send(self, &[comment(&address), from_the_page(), item("Go.")], "general", true);
        self.vx("forum poll", &["--all"]);
        self.vx("forum poll", &[PAGE]);
        self.vx("forum FILE", &[PAGE, "--no-open", "--reopen"]);
        self.vx("forum end", &[PAGE]);
        self.vx("forum stop", &[]);
        self.vx("forum setup", &[]);
    }
}

fn from_the_page() -> Value {
    let mut item = item("The page's words.");
    item["from"] = "page".into();
    item
}

/// A comment on a place in a linked page, with an image.
fn comment(address: &Address) -> Value {
    let (_, answer) = address.request(&format!("POST {}attachments", address.path), &[], PNG);
    let image: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
    let mut item = item("Here.");
    item["attachments"] = json!([image]);
    item["target"] = json!({});
    for field in ["page", "selector", "text", "slot"] {
        item[field] = "h1".into();
    }
    item
}
