//! The forum's server, as a tab or a command of 0.1.0 meets it, and what a page's script may call.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{assert_unbroken, frozen};
use crate::support::forum::Address;
use crate::support::{Sandbox, finish};

/// As much of an image as it takes to be known for one.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

/// Runs a page's first script, which is on stdin, and says what `window.forum` then has and does.
const LOOK_AT_WINDOW: &str = r#"
    const told = [], parent = { postMessage: (message) => told.push(JSON.stringify(message)) };
    const window = { parent, top: null, document: { currentScript: { src: "", remove() {} } } };
    window.window = window;
    require("node:vm").runInNewContext(require("node:fs").readFileSync(0, "utf8"), window);
    for (const [name, member] of Object.entries(window.forum)) console.log(`${name}: ${typeof member}`);
    for (const option of ["tag", "selector", "text", "target"]) {
        window.forum.queuePrompt("the-prompt", { [option]: "the-option" });
        if (/the-prompt.*the-option|the-option.*the-prompt/.test(told.pop())) console.log(`queuePrompt takes ${option}`);
    }"#;

fn get(address: &Address, path: &str) -> String {
    let (status, answer) = address.request(&format!("GET {path}"), &[], b"");
    assert_eq!(status, 200, "{path}: {answer}");
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}

/// The path below which the page's own files are served.
fn page_folder(sandbox: &Sandbox, address: &Address) -> String {
    let session = sandbox.vx_home().join("forums").join(address.session()).join("session.json");
    let session: Value = serde_json::from_str(&sandbox.read(session)).unwrap();
    format!("/a/{}/{}/", address.session(), session["page_key"].as_str().unwrap())
}

#[test]
fn every_route_of_0_1_answers_as_it_did() {
    let sandbox = Sandbox::new();
    let address = sandbox.review("plan.html");
    let server: Value =
        serde_json::from_str(&sandbox.read(sandbox.vx_home().join("forum/server.json"))).unwrap();
    let token = format!("Authorization: Bearer {}", server["token"].as_str().unwrap());
    let (page, mut breaks, mut image) =
        (page_folder(&sandbox, &address), Vec::new(), String::new());

    for line in frozen("forum-routes.txt") {
        let (request, expected) = line.split_once(" -> ").unwrap();
        let (request, with) = request.split_once(" with ").unwrap_or((request, "nothing"));
        let (headers, body): (&[&str], &[u8]) = match with {
            "nothing" => (&[], b""),
            "an image" => (&[], PNG),
            "a scene" => (&[], br#"{"type": "excalidraw"}"#),
            "the token" => (&[&token], b""),
            _ => panic!("{line}"),
        };
        let request = request.replace("PANEL/", &address.path).replace("PAGE/", &page);
        let (status, answer) = address.request(&request.replace("IMAGE", &image), headers, body);

        let mut expected = expected.split(' ');
        if expected.next() != Some(&status.to_string()) || !expected.all(|it| answer.contains(it)) {
            breaks.push(format!("{line}, but the answer is {answer:.400}"));
        }
        if let Some((_, rest)) = answer.split_once("/attachments/") {
            rest.split('"').next().unwrap().clone_into(&mut image);
        }
    }

    assert_unbroken("forum-routes.txt", &breaks);
}

#[test]
fn a_tab_of_0_1_finds_its_state_and_can_make_its_edits() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();

    for line in frozen("forum-socket.txt") {
        match line.split_once(' ').unwrap() {
            ("state", field) => assert!(tab.state.get(field).is_some(), "{line}: {}", tab.state),
            (_, edit) => {
                let edit: Value = serde_json::from_str(edit).unwrap();
                assert_eq!(tab.edit(&json!([edit])), json!([]), "{line}");
            }
        }
    }

    sandbox.await_success("vx forum inbox | grep -F Sent.");
}

#[test]
#[ignore = "needs Node.js"]
fn a_page_finds_every_member_that_window_forum_had_in_0_1() {
    let sandbox = Sandbox::new();
    sandbox.install_node();
    let address = sandbox.review("plan.html");
    let page = get(&address, &format!("{}plan.html", page_folder(&sandbox, &address)));
    let (_, rest) = page.split_once(&format!("<script src=\"http://{}", address.host)).unwrap();
    let script = get(&address, rest.split('"').next().unwrap());

    let found = sandbox.call("node").args(["-e", LOOK_AT_WINDOW]).stdin(script).ok();

    let mut gone = frozen("window-forum.txt");
    gone.retain(|fact| !found.lines().any(|line| line == fact));
    assert_unbroken("window-forum.txt", &gone);
}

#[test]
fn the_server_starts_as_a_command_of_0_1_starts_it() {
    let sandbox = Sandbox::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    let (folder, token) = (sandbox.vx_home().join("forum"), "0".repeat(32));
    let build = json!({ "version": "0.1.0", "built_at": "2020-01-01T00:00:00Z", "binary": "/vx" });
    let server =
        json!({ "schema_version": 1, "port": host.port(), "token": token, "build": build });
    sandbox.write(folder.join("server.json"), server.to_string());
    let lock = File::create(folder.join("server.pid")).unwrap();
    lock.try_lock().unwrap();

    let mut serve = sandbox.vx(["forum", "serve"]).command;
    serve.stdin(lock).stdout(OwnedFd::from(listener)).stderr(Stdio::null());
    let server = serve.spawn().unwrap();
    // With it go this process's copies of the lock and the socket.
    drop(serve);

    let address = Address { host: host.to_string(), path: String::new() };
    let token = format!("Authorization: Bearer {token}");
    assert_eq!(address.request("POST /agent/stay", &[&token], b"").0, 204);
    assert_eq!(sandbox.vx(["forum", "stop"]).json()["pid"], server.id());
    finish(server);
}
