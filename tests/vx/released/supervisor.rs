//! After an upgrade in place, a supervisor of 0.1.0 lives on and starts the new binary as its helper.
//! Here the test plays the released side, with the messages as 0.1.0 spells them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::stand_ins;
use crate::support::{Outcome, PATIENCE, Sandbox, TaskRef, commit, finish, poll};

/// One end of a connection, which carries one JSON value a line.
struct Connection(BufReader<UnixStream>);

impl Connection {
    fn new(stream: UnixStream) -> Self {
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    fn to(socket: &Path) -> Self {
        Self::new(poll(|| UnixStream::connect(socket).ok()).expect("the supervisor listens"))
    }

    fn accept(listener: &UnixListener) -> Self {
        listener.set_nonblocking(true).unwrap();
        Self::new(poll(|| listener.accept().ok()).expect("somebody calls the supervisor").0)
    }

    fn send(&mut self, message: &Value) {
        // In one write, since the other end may hang up as soon as it has the value.
        self.0.get_ref().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line:?}"))
    }
}

fn os_string(text: &str) -> Value {
    json!({ "Unix": text.as_bytes() })
}

fn run_file(sandbox: &Sandbox, task: &TaskRef, name: &str) -> PathBuf {
    sandbox.project_store().join("runs").join(&task.id).join(name)
}

/// Takes the lock of a settled task's supervisor, once that has left.
fn take_lock(sandbox: &Sandbox, task: &TaskRef) -> File {
    let path = run_file(sandbox, task, "supervisor.lock");
    let lock = File::options().read(true).write(true).open(path).unwrap();
    poll(|| lock.try_lock().ok()).expect("the supervisor leaves");
    lock
}

/// Stands in for the supervisor of a task that is not running.
fn take_over(sandbox: &Sandbox, task: &TaskRef) -> (File, UnixListener) {
    let (lock, socket) = (take_lock(sandbox, task), run_file(sandbox, task, "socket"));
    let _ = fs::remove_file(&socket);
    (lock, UnixListener::bind(socket).unwrap())
}

#[test]
fn hook_passes_an_event_to_a_supervisor_of_0_1_and_prints_its_reply() {
    let sandbox = Sandbox::without_repo();
    let socket = sandbox.root().join("socket");
    let listener = UnixListener::bind(&socket).unwrap();

    let hook = sandbox.vx(["hook"]).args([&socket]).stdin(r#"{"event": 1}"#).spawn();

    let mut connection = Connection::accept(&listener);
    assert_eq!(connection.receive(), json!({ "Hook": { "event": 1 } }));
    connection.send(&json!({ "reply": 2 }));
    let outcome = Outcome::from(hook);
    assert_eq!((outcome.code, outcome.json()), (Some(0), json!({ "reply": 2 })));
}

#[test]
fn host_runs_a_harness_for_a_supervisor_of_0_1() {
    let sandbox = Sandbox::without_repo();
    sandbox.write("message", "told");
    let socket = sandbox.root().join("socket");
    let listener = UnixListener::bind(&socket).unwrap();

    let host = sandbox.vx(["host"]).args([&socket]).within("/").spawn();

    let mut connection = Connection::accept(&listener);
    assert_eq!(connection.receive(), "Host");
    for (script, news) in [
        (
            r#"read -r line; printf %s "$line $KEY"; exit 3"#,
            [json!({ "Stdout": b"told value" }), json!({ "Ended": { "Exited": 3 } })],
        ),
        (
            "printf %s * >&2; kill -9 $$",
            [json!({ "Stderr": b"message" }), json!({ "Ended": { "Killed": 9 } })],
        ),
    ] {
        connection.send(&json!({
            "program": os_string("/bin/sh"),
            "args": [os_string("-c"), os_string(script)],
            "folder": sandbox.repo,
            "environment": [[os_string("KEY"), os_string("value")]],
            "input": sandbox.repo.join("message"),
            "draws": false,
        }));
        assert!(connection.receive()["Started"].is_u64());
        for news in news {
            assert_eq!(connection.receive(), json!({ "Child": news }));
        }
    }
    drop(connection);
    assert_eq!(Outcome::from(host).code, Some(0));
}

#[test]
fn prompt_rings_a_supervisor_of_0_1_with_the_order_and_its_environment() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("a"));
    let (_lock, listener) = take_over(&sandbox, &task);

    task.vx("prompt").args(["true"]).env("KEY", "value").ok();

    let ring = Connection::accept(&listener).receive()["Ring"].take();
    assert_eq!(ring.as_array().map(Vec::len), Some(2), "{ring}");
    assert_eq!(ring[0], json!({ "order": "follow-up", "amendment": 0 }));
    assert!(ring[1].as_array().unwrap().contains(&json!([os_string("KEY"), os_string("value")])));
}

#[test]
fn a_landing_rings_the_supervisor_of_0_1_that_waited_for_it() {
    let sandbox = Sandbox::new();
    let first = sandbox.mission("first", &commit("a"));
    let follower = sandbox.task(sandbox.dispatching("follower", "true").args(["--after", "first"]));
    follower.supervisor();
    sandbox.kill_all();
    let (_lock, listener) = take_over(&sandbox, &follower);

    first.vx("land").ok();

    assert_eq!(Connection::accept(&listener).receive(), json!({ "Ring": null }));
}

#[test]
fn supervise_takes_a_task_as_a_command_of_0_1_hands_it_over() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("work", &format!("echo up; {}", sandbox.held("go", &commit("a"))));
    task.logs("\nup");
    sandbox.kill_all();
    let lock = take_lock(&sandbox, &task);
    // With the lock held and no socket to ring, this only queues the order.
    task.vx("prompt").args([commit("b")]).ok();
    sandbox.release("go");
    let key = sandbox.project_store().file_name().unwrap().to_str().unwrap().to_owned();

    let supervise = sandbox.vx(["supervise", "--", &key, &task.id]).env("VX_TASK", &task.id);
    let supervisor = { supervise.within("/").command }.stdin(lock).spawn().unwrap();

    task.settles_as("done");
    assert!(task.camp().join("b").exists());
    assert!(finish(supervisor).status.success());
}

#[test]
fn a_supervisor_understands_a_command_and_a_host_of_0_1() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("work", "echo up; sleep 600");
    task.logs("\nup");
    let mut connection = Connection::to(&run_file(&sandbox, &task, "socket"));
    let harness = sandbox.call("sleep").args(["600"]).spawn();
    let environment = json!([[os_string("KEY"), os_string("value")]]);
    let orders = [
        json!({ "order": "brief" }),
        json!({ "order": "follow-up", "amendment": 0 }),
        json!({ "order": "answer", "text": "Yes." }),
        json!({ "order": "resume" }),
        json!({ "order": "pause-over" }),
    ];

    // A supervisor hangs up at the first message that it does not understand.
    for order in orders {
        connection.send(&json!({ "Ring": [order, environment] }));
    }
    connection.send(&json!({ "Ring": null }));
    // A headless supervisor turns a host away, so this leaves out the greeting.
    connection.send(&json!({ "Started": harness.id() }));
    connection.send(&json!({ "Child": { "Stdout": b"said\n" } }));
    connection.send(&json!({ "Child": { "Stderr": b"complained\n" } }));
    connection.send(&json!({ "Child": { "Ended": { "Exited": 7 } } }));

    let record = task.settles_as("failed");
    assert!(record["reason"].as_str().unwrap().contains("status 7"), "{record:#}");
    let log = task.vx("log").ok();
    assert!(log.contains("said") && log.contains("complained"), "{log}");
    sandbox.kill_all();
    finish(harness);
}

#[test]
fn a_supervisor_understands_a_hook_of_0_1() {
    let sandbox = Sandbox::new();
    stand_ins::install_claude(&sandbox);
    let task = sandbox.task(sandbox.vx(["dispatch", "--harness", "claude", "Make it."]));
    task.settles_as("blocked");
    let said = json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": "By a hook." }] } });

    Connection::to(&run_file(&sandbox, &task, "socket")).send(&json!({ "Hook": said }));

    task.logs("By a hook.");
}
