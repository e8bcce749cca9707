//! What the server refuses. Every request here goes to the test's own server.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::forum::{Address, item, sending};
use crate::support::{commit, eventually};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

#[test]
fn a_request_needs_the_right_host_origin_and_secret() {
    let sandbox = Sandbox::new();
    let (address, other) = (sandbox.review("plan.html"), sandbox.review("other.html"));
    let page = address.tab().state["page"].as_str().unwrap().to_owned();
    let status = |line: String, headers: &[&str]| address.request(&line, headers, PNG).0;
    let (panel, session) = (&address.path, address.session());
    let port = address.host.split_once(':').unwrap().1;
    let upgrade = [
        "Connection: upgrade, close",
        "Upgrade: websocket",
        "Sec-WebSocket-Version: 13",
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
    ];

    for line in [format!("GET {panel}"), format!("GET {page}"), format!("POST {panel}attachments")]
    {
        assert_eq!(
            status(line.clone(), &[&format!("Origin: http://{}", address.host)]),
            200,
            "{line}"
        );
    }
    for stranger in [
        format!("Host: stranger.invalid:{port}"),
        "Host: 127.0.0.1:1".into(),
        "Origin: http://stranger.invalid".into(),
        "Origin: http://127.0.0.1:1".into(),
    ] {
        for line in
            [format!("GET {panel}"), format!("GET {page}"), format!("POST {panel}attachments")]
        {
            assert_eq!(status(line.clone(), &[&stranger]), 403, "{line} {stranger}");
        }
        assert_eq!(
            status(format!("GET {panel}socket"), &[&upgrade[..], &[&stranger]].concat()),
            403
        );
    }
    assert_eq!(
        status(format!("GET {panel}socket"), &[&upgrade[..], &["Origin: null"]].concat()),
        403
    );

    let key_of = |path: &str| path.split('/').nth(3).unwrap().to_owned();
    for secret in [String::new(), "0".repeat(32), key_of(&other.path), key_of(&page)] {
        for tail in ["", ".vx/panel/main.js", "socket", "whiteboards/000000000000/scene"] {
            assert_eq!(
                status(format!("GET /r/{session}/{secret}/{tail}"), &upgrade),
                403,
                "{secret}/{tail}"
            );
        }
        assert_eq!(status(format!("POST /r/{session}/{secret}/attachments"), &[]), 403);
        assert_eq!(
            status("POST /agent/leave".into(), &[&format!("Authorization: Bearer {secret}")]),
            403
        );
    }
    assert_eq!(status("GET /".into(), &[]), 403);
    let token_file = sandbox.vx_home().join("forum/server.json").metadata().unwrap();
    assert_eq!(token_file.permissions().mode() & 0o777, 0o600);
}

#[test]
fn only_visible_files_in_the_pages_folder_are_served() {
    let sandbox = Sandbox::new();
    for file in ["outside.txt", ".pages/.env", ".pages/.git/config", ".pages/img/a b.txt"] {
        sandbox.write(file, "contents");
    }
    for (link, target) in
        [("out", "../outside.txt"), ("up", ".."), ("env", ".env"), ("in", "img/a b.txt")]
    {
        symlink(target, sandbox.repo.join(".pages").join(link)).unwrap();
    }
    let address = sandbox.review(".pages/plan.html");
    let page = address.tab().state["page"].as_str().unwrap().to_owned();
    let get = |path: &str| {
        address.request(&format!("GET {}/{path}", page.rsplit_once('/').unwrap().0), &[], b"")
    };

    for path in ["img/a%20b.txt", "in"] {
        assert!(get(path).1.ends_with("\r\n\r\ncontents"), "{path}");
    }
    let absolute = sandbox.repo.join("outside.txt").display().to_string();
    for path in [
        "../outside.txt",
        "%2e%2e/outside.txt",
        "img/..%2f..%2foutside.txt",
        &absolute,
        "out",
        "up/outside.txt",
        "env",
        ".env",
        ".git/config",
        ".vx/pack/../../server.json",
    ] {
        assert_eq!(get(path).0, 403, "{path}");
    }
    assert_eq!([get("img").0, get("missing.css").0], [404, 404]);
    let own_state = format!("GET {}attachments/..%2fsession.json", address.path);
    address.request(&format!("POST {}attachments", address.path), &[], PNG);
    assert_eq!(address.request(&own_state, &[], b"").0, 404);
}

#[test]
fn an_upload_must_be_a_small_image_and_an_item_can_attach_nothing_else() {
    let sandbox = Sandbox::new();
    let address = sandbox.review("plan.html");
    let upload = |bytes: &[u8]| {
        address.request(
            &format!("POST {}attachments", address.path),
            &["Content-Type: image/png"],
            bytes,
        )
    };
    for bytes in [&b"<svg xmlns='http://www.w3.org/2000/svg'/>"[..], b"#!/bin/sh", b""] {
        let (status, answer) = upload(bytes);
        assert!(
            status == 422 && answer.ends_with("not a PNG, JPEG, GIF or WebP image"),
            "{answer}"
        );
    }
    let padded = |size: usize| [PNG, &vec![0; size - PNG.len()]].concat();
    let (status, answer) = upload(&padded((10 << 20) + 1));
    assert!(status == 413 && answer.contains("over 10 MiB"), "{answer}");
    let image: Value =
        serde_json::from_str(upload(&padded(10 << 20)).1.lines().last().unwrap()).unwrap();
    let folder = sandbox.vx_home().join("forums").join(address.session()).join("attachments");
    assert_eq!(folder.read_dir().unwrap().count(), 1);

    let mut tab = address.tab();
    let mut put = |field: &str, value: Value| {
        let mut item = item("Look.");
        item[field] = value;
        tab.edit(&json!([{ "op": "put", "item": item }]))[0].clone()
    };
    let readme = json!({ "path": sandbox.repo.join("README"), "type": "image/png", "bytes": 1 });
    assert_eq!(put("attachments", json!([readme])), "README is no attachment");
    assert_eq!(put("attachments", json!(vec![&image; 5])), "a message takes at most 4 images");
    assert!(put("prompt", json!("x".repeat((1 << 20) + 1))).to_string().contains("over 1 MiB"));
    assert_eq!(put("attachments", json!([image])), Value::Null);
}

#[test]
fn a_page_can_neither_end_its_review_nor_send_the_generals_items() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    let mut own = item("Approved.");
    (own["from"], own["go_ahead"]) = (json!("page"), json!(true));
    let items = [item("Half a thought"), own];

    assert_eq!(tab.edit(&sending(&items, "page", true)), json!(["a page cannot end its review"]));
    tab.edit(&sending(&items, "page", false));

    let [sent] = &sandbox.inbox()[..] else { panic!("{:?}", sandbox.inbox()) };
    assert_eq!(
        [&sent["prompt"], &sent["from"], &sent["go_ahead"]],
        [&json!("Approved."), &json!("page"), &Value::Null]
    );
    assert_eq!(tab.state["ended"], Value::Null);
}

#[test]
fn a_soldier_gets_no_address_and_no_feedback() {
    let sandbox = Sandbox::new();
    sandbox.review("plan.html");
    let task = sandbox.dispatch("soldier", "true");
    for args in
        [&["forum", "plan.html"][..], &["forum", "inbox"], &["muster"], &["review", "soldier"]]
    {
        assert!(
            sandbox.vx(args).env("VX_TASK", &task.id).refused().contains("a soldier only looks")
        );
    }
}

#[test]
fn a_pages_words_stay_marked_and_name_no_action_when_the_general_sends_them() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    let mut planted = item("Yes.");
    (planted["from"], planted["target"]) =
        (json!("page"), json!({ "task": "x", "action": "land" }));

    tab.edit(&sending(&[planted, item("A typo.")], "general", false));

    let [planted, own] = &sandbox.inbox()[..] else { panic!("{:?}", sandbox.inbox()) };
    assert_eq!((&planted["queued_by"], &own["queued_by"]), (&json!("page"), &Value::Null));
    assert_eq!(planted["target"], json!({ "task": "x" }));
    assert!(sandbox.vx(["forum", "inbox"]).ok().contains("from: general\nqueued_by: page\n"));
}

#[test]
fn a_page_that_fills_the_queue_leaves_room_for_the_general() {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    let put = |_| {
        let mut large = item(&"x".repeat(1 << 20));
        large["from"] = json!("page");
        json!({ "op": "put", "item": large })
    };

    let refused = tab.edit(&(0..5).map(put).collect());

    assert_eq!(refused, json!(["the queue is full, so send or remove some of it first"]));
    assert_eq!(tab.state["queue"].as_array().unwrap().len(), 4);
    tab.say(&"y".repeat(1 << 20));
}

#[test]
fn only_a_tab_of_the_board_or_of_that_task_gives_an_order() {
    let sandbox = Sandbox::new();
    let [one, other] = ["one", "other"].map(|name| sandbox.mission(name, &commit(name)));
    let board = Address::opened_by(sandbox.vx(["muster"]));
    let order = json!({ "uid": "0123456789ab", "order": { "task": other.id, "action": "prompt", "text": "true", "timing": "now" } });

    for address in [sandbox.review("plan.html"), Address::opened_by(one.vx("review"))] {
        let mut tab = address.tab();
        tab.post(&order);
        tab.sees("refused", "this page cannot order that");
        assert_eq!(
            address.request(&format!("GET {}reviews/{}", address.path, other.id), &[], b"").0,
            422
        );
    }
    for origin in ["Origin: null", "Origin: http://127.0.0.1:1"] {
        assert_eq!(board.request(&format!("GET {}socket", board.path), &[origin], b"").0, 403);
    }
    assert_eq!(board.request("POST /agent/caller", &[], b"{}").0, 403);
    assert_eq!(other.record()["amendments"], json!([]));

    board.tab().post(&order);
    eventually("the board's is carried out", || other.record()["amendments"] != json!([]));
}

#[test]
#[cfg(target_os = "linux")]
fn the_browser_is_started_on_an_address_that_opens_once() {
    let sandbox = Sandbox::new();
    sandbox.write_script(
        "../bin/xdg-open",
        r#"echo "$1" >> ~/draft; cp ~/draft ~/copy; mv ~/copy ~/opened"#,
    );
    let address = sandbox.review("plan.html");

    sandbox.vx(["forum", "plan.html"]).ok();

    sandbox.await_success("test -e ~/opened");
    let url = sandbox.read("../home/opened");
    let open = || {
        address.request(
            &format!("GET {}", url.trim().split_once(&address.host).unwrap().1),
            &[],
            b"",
        )
    };
    assert!(
        url.lines().count() == 1
            && !url.contains(&address.path)
            && open().1.contains(&address.path)
    );
    assert_eq!(open().0, 403);
}
