//! The proxy and the camp's ports. Every server here is the test's own.

use std::io::Read;
use std::net::TcpStream;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::json;
use tiny_http::{Response, Server};

use super::confined;
use crate::support::{Sandbox, eventually, poll};

/// A server that answers "served", with its port and the requests that it gets.
fn server() -> (u16, Receiver<String>) {
    let (server, (sender, requests)) = (Server::http("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = server.server_addr().to_ip().unwrap().port();
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let login = request.headers().iter().find(|it| it.field.equiv("Proxy-Authorization"));
            let login = login.map(|it| format!(" {}", it.value)).unwrap_or_default();
            let _ = sender.send(format!("{}{login}", request.url()));
            let _ = request.respond(Response::from_string("served"));
        }
    });
    (port, requests)
}

/// A script that fetches `url` through the proxy, even from this machine.
fn fetch(url: &str) -> String {
    format!(
        "no_proxy= NO_PROXY= python3 -c 'import urllib.request as it; print(it.urlopen(\"{url}\").read())'"
    )
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_refused_host_is_in_the_log_and_the_wake_with_the_setting_that_then_allows_it() {
    let (sandbox, (port, requests)) = (confined(), server());
    let host = format!("127.0.0.1:{port}");
    sandbox.commits(&format!("echo registry=http://{host}/ > .npmrc"));
    let task = sandbox.dispatch("fetches", &fetch(&format!("http://{host}/file")));

    task.settles_as("failed");
    let setting = format!(r#""sandbox": {{"hosts": ["{host}"]}}"#);
    task.logs(&setting);
    let wake = sandbox.vx(["sentinel", "drain"]).ok();
    assert!(wake.contains(&host) && wake.contains("sandbox"), "{wake}");
    assert!(requests.try_recv().is_err());

    sandbox.confine(json!({ "sandbox": { "hosts": [host] } }));
    task.vx("resume").ok();

    task.settles_as("unconfirmed");
    task.logs("served");
    assert!(!sandbox.vx(["sentinel", "drain"]).ok().contains("refused"));
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_star_does_not_lead_to_this_machine() {
    let (sandbox, (port, requests)) = (confined(), server());
    sandbox.confine(json!({ "sandbox": { "hosts": [format!("*:{port}")] } }));

    let task = sandbox.dispatch("fetches", &fetch(&format!("http://localhost:{port}/")));

    task.settles_as("failed");
    task.logs("502");
    assert!(requests.try_recv().is_err());
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn the_users_own_registry_is_reached_through_their_own_proxy() {
    let (mut sandbox, (port, requests)) = (confined(), server());
    sandbox.write("../home/.npmrc", "\u{feff}registry=http://packages.invalid/npm/\r\n");
    sandbox.set_env("http_proxy", format!("http://me:pw@127.0.0.1:{port}"));

    let task = sandbox.dispatch("fetches", &fetch("http://packages.invalid/npm/a"));

    task.settles_as("unconfirmed");
    assert_eq!(requests.try_recv().unwrap(), "http://packages.invalid:80/npm/a Basic bWU6cHc=");
}

#[test]
#[ignore = "needs bubblewrap and socat"]
fn the_user_can_open_what_it_serves_on_its_ports() {
    let sandbox = confined();
    let script =
        "port=$((VX_PORT + 9)); echo $port > port; socat TCP-LISTEN:$port,fork EXEC:'echo inside'";
    let task = sandbox.dispatch("serves", script);

    let answer = poll(|| {
        let port =
            std::fs::read_to_string(task.record()["camp_path"].as_str()?.to_owned() + "/port")
                .ok()?;
        let mut answer = String::new();
        TcpStream::connect(format!("127.0.0.1:{}", port.trim()))
            .ok()?
            .read_to_string(&mut answer)
            .ok()?;
        Some(answer).filter(|it| !it.is_empty())
    });

    assert_eq!(answer.as_deref(), Some("inside\n"));
    task.vx("stop").ok();
    eventually("nothing of it is left", || sandbox.processes_with("socat").is_empty());
}

#[test]
#[ignore = "needs bubblewrap and git-lfs"]
fn git_lfs_asks_the_users_server_and_not_the_one_that_a_soldier_names() {
    let (sandbox, [(users, asked_users), (its, asked_its)]) =
        (Sandbox::new(), [server(), server()]);
    sandbox.confine(json!({}));
    let name = |port| format!("git config -f .lfsconfig lfs.url http://127.0.0.1:{port}/");
    sandbox.commits(&format!("git lfs install; git lfs track '*.bin'; {}", name(users)));
    let script = format!(
        "{}; echo absent | git lfs pointer --file /dev/stdin > a.bin; git add -A; git commit -qm Work",
        name(its)
    );
    let task = sandbox.mission("work", &script);

    task.vx("strike").args(["--discard"]).ok();
    task.vx("restore").run();

    assert!(asked_users.try_recv().is_ok() && asked_its.try_recv().is_err());
}
