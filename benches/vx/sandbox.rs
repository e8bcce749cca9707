//! What the sandbox adds to a dispatch, a build and a download. It needs bubblewrap and curl.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::camps::{first_instruction, move_base, prepare};
use crate::dependencies::HEXYL;
use crate::linux::Ground;
use crate::measure::{beside, median, ratio, time, under};
use crate::support::{Sandbox, eventually};

const KINDS: [&str; 2] = ["sandboxed", "guarded"];

pub fn small() {
    let [inside, outside] = warm_dispatch(&Ground::part().sandbox, 21);
    beside("warm dispatch, sandboxed / not", inside, outside);
    under("added by the sandbox", inside.saturating_sub(outside).as_secs_f64() * 1e3, 50.0, "ms");
}

pub fn large() {
    let [inside, outside] = warm_dispatch(&Ground::whole().sandbox, 7);
    ratio("warm dispatch, sandboxed / not", inside, outside, 1.25);
}

pub fn build() {
    let mut ground = Ground::empty();
    ground.sandbox.lend_package_managers();
    let sandbox = &ground.sandbox;
    sandbox.sh(&format!("git init -q; {HEXYL}; git add -A; git commit -qm Project")).ok();
    one_task_of_each_kind(sandbox, "cargo fetch");

    let [inside, outside] = race(7, |task| {
        let cargo = |verb| drop(sandbox.vx(["exec", task, "--", "cargo", verb, "-q"]).ok());
        cargo("clean");
        nix::unistd::sync();
        time(|| cargo("build"))
    });
    ratio("cargo build from nothing, sandboxed / not", inside, outside, 1.05);
}

pub fn proxy() {
    let (sandbox, server) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let host = server.local_addr().unwrap();
    thread::spawn(move || serve_a_gibibyte(&server));
    sandbox.configure(&json!({ "sandbox": { "hosts": [host] } }));
    one_task_of_each_kind(&sandbox, "true");

    for (what, sink) in [("to a file", "download"), ("to /dev/null", "/dev/null")] {
        // With no exception, curl asks the proxy where there is one.
        let script = format!(
            "curl -sf --noproxy '' -w %{{time_total}} -o {sink} http://{host}/ && rm -f download"
        );
        let [through, direct] = race(9, |task| {
            let seconds = sandbox.vx(["exec", task, "--", "sh", "-c", &script]).ok();
            Duration::from_secs_f64(seconds.parse().unwrap())
        });
        ratio(&format!("1 GiB {what}, through the proxy / direct"), through, direct, 1.2);
    }
}

fn serve_a_gibibyte(server: &TcpListener) {
    let piece = vec![b'x'; 1 << 20];
    for mut client in server.incoming().flatten() {
        BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
        write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", 1 << 30).unwrap();
        (0..1 << 10).for_each(|_| client.write_all(&piece).unwrap());
    }
}

/// The median of `measure` for each of [`KINDS`], which take turns.
fn race(rounds: usize, measure: impl Fn(&str) -> Duration) -> [Duration; 2] {
    let samples: Vec<_> = (0..rounds).map(|_| KINDS.map(&measure)).collect();
    [0, 1].map(|at| median(samples.iter().map(|sample| sample[at])))
}

/// Each is named for its kind.
fn one_task_of_each_kind(sandbox: &Sandbox, script: &str) {
    for kind in KINDS {
        let dispatch = sandbox.dispatching(kind, script).args(["--permissions", kind]);
        sandbox.task(dispatch).settles_as("unconfirmed");
    }
}

fn warm_dispatch(sandbox: &Sandbox, rounds: usize) -> [Duration; 2] {
    prepare(sandbox);
    one_task_of_each_kind(sandbox, "true");
    sandbox.vx(["strike"]).args(KINDS).ok();
    race(rounds, |kind| {
        let pipe = sandbox.root().join("begun");
        sandbox.configure(&json!({ "permissions": kind, "sandbox": { "write": [pipe] } }));
        eventually("the camps are idle", || sandbox.processes_with("refresh-camps").is_empty());
        move_base(sandbox);
        nix::unistd::sync();
        let taken = first_instruction(sandbox, "echo inside=$VX_SANDBOXED");
        assert_eq!(sandbox.vx(["log", "task"]).ok().contains("inside=1"), kind == "sandboxed");
        sandbox.vx(["strike", "task"]).ok();
        taken
    })
}
