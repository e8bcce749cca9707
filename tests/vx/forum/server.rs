//! Starting, replacing and stopping the server, and what `vx forum FILE` says.

use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use crate::support::forum::Address;
use crate::support::{Sandbox, eventually};

#[test]
fn opening_says_what_to_do_next() {
    let sandbox = Sandbox::new();
    let address = sandbox.review("my plan.html");
    let url = format!("http://{}{}", address.host, address.path);
    let said = || sandbox.vx(["forum", "my plan.html", "--no-open"]).run().to_string();

    insta::assert_snapshot!(said().replace(&url, "URL").replace(address.session(), "ID"), @r"
    [exit 0]
    [stdout]
    session: ID
    file: $SANDBOX/app/my plan.html
    status: resumed
    url: URL
    next_step: `vx forum poll '$SANDBOX/app/my plan.html'` waits for feedback
    ");
    sandbox.vx(["init", "--yes"]).ok();
    assert!(said().contains("next_step: end your turn"));
}

#[test]
fn an_agent_that_nothing_wakes_is_told_to_poll() {
    let sandbox = Sandbox::new();
    sandbox.vx(["init", "--yes"]).ok();
    sandbox.write("plan.md", "# Plan");
    let open = || sandbox.vx(["forum", "plan.md", "--no-open"]);
    let claude = || open().env("CLAUDE_PID", std::process::id().to_string());

    assert!(claude().ok().contains("end your turn"));
    for deaf in [
        claude().env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"),
        open().env("CODEX_THREAD_ID", "1"),
        open().env("VX_COMMANDER", format!("pi:{}", std::process::id())),
    ] {
        assert!(deaf.ok().contains("next_step: `vx forum poll"));
    }
}

#[test]
fn what_is_no_page_is_refused_before_a_server_starts() {
    let sandbox = Sandbox::new();
    sandbox.write("latin.html", b"caf\xe9");
    let refusals = [
        &["gone.html"][..],
        &["README"],
        &["latin.html"],
        &["reply", "latin.html", "--reply", "Hi"],
    ]
    .map(|args| sandbox.vx(["forum"]).args(args).run().to_string());

    insta::assert_snapshot!(refusals.concat().replace("[exit 1]\n[stderr]\n", ""), @r"
    error: cannot open $SANDBOX/app/gone.html: No such file or directory (os error 2)
    error: $SANDBOX/app/README is not a page
    hint: give an .html or an .md file
    error: $SANDBOX/app/latin.html is not UTF-8 text, from line 1
    hint: save it as UTF-8
    error: there is no review of $SANDBOX/app/latin.html
    hint: `vx forum $SANDBOX/app/latin.html` opens one
    ");
    assert!(!sandbox.vx_home().join("forum").exists());
}

#[test]
fn commands_at_once_share_one_server_which_comes_back_on_its_port() {
    let sandbox = Sandbox::new();
    let addresses = thread::scope(|scope| {
        let sandbox = &sandbox;
        ["a.html", "b.html", "c.html", "d.html"]
            .map(|file| scope.spawn(move || sandbox.review(file)))
            .map(|it| it.join().unwrap())
    });
    assert!(addresses.iter().all(|address| address.host == addresses[0].host));
    let server = sandbox.forum_server();
    assert_eq!(sandbox.processes_with("forum serve"), [server]);

    assert_eq!(sandbox.vx(["forum", "stop"]).json()["pid"], server.as_raw());

    for file in ["server.pid", "server.json", "listener.pid"] {
        assert!(!sandbox.vx_home().join("forum").join(file).exists(), "{file}");
    }
    assert_eq!(sandbox.vx(["forum", "stop"]).ok(), "The forum is not running.");
    sandbox.vx(["forum", "reply", "a.html", "--reply-file", "-"]).stdin("\u{feff}*Later*\r\n").ok();
    assert_eq!(sandbox.review("a.html"), addresses[0]);
    assert_eq!(addresses[0].tab().state["entries"][0]["html"], "<p><em>Later</em></p>\n");
}

#[test]
fn a_port_that_is_taken_is_refused_if_it_was_asked_for_and_else_passed_over() {
    let sandbox = Sandbox::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    sandbox.write(sandbox.vx_home().join("forum/last-port"), &port);
    let tab = sandbox.review("plan.html").tab();
    let on_port = || sandbox.vx(["forum", "plan.html", "--port", &port]);
    let refusal = || on_port().args(["--no-open"]).refused();

    assert!(refusal().contains("the forum is in use on port"));
    drop(tab);
    eventually("the server has made way", || refusal().contains("cannot listen on port"));
    drop(taken);
    assert_eq!(Address::opened_by(on_port()).host, format!("127.0.0.1:{port}"));
}

#[test]
fn a_newer_binary_replaces_the_server_only_while_no_tab_is_open() {
    let sandbox = Sandbox::new();
    let address = sandbox.review("plan.html");
    let (tab, old) = (address.tab(), sandbox.forum_server());
    let path = sandbox.vx_home().join("forum/server.json");
    let mut record: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    record["build"]["version"] = json!("0.0.1");
    sandbox.write(&path, record.to_string());

    sandbox.review("plan.html");
    assert_eq!(sandbox.forum_server(), old);

    drop(tab);
    eventually("it is replaced", || {
        sandbox.review("plan.html") == address && sandbox.forum_server() != old
    });
}

#[test]
fn the_muster_stays_out_of_git_and_names_a_damaged_record() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("broken", "true");
    task.settles_as("unconfirmed");
    sandbox.write(sandbox.project_store().join(format!("tasks/{}.json", task.id)), "{");

    let mut tab = Address::opened_by(sandbox.vx(["muster"])).tab();

    tab.draws(&format!("{}.json is damaged", task.id));
    assert_eq!(sandbox.git(["status", "--porcelain"]).ok(), "");
}
