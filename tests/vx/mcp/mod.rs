//! `vx mcp`, as any client sees it.

pub mod client;
mod commanders;

use serde_json::{Value, json};

use self::client::Client;
use crate::support::{Sandbox, commit, eventually};

fn connect(sandbox: &Sandbox) -> Client {
    Client::of(sandbox.vx(["mcp"]))
}

#[test]
fn the_tools_say_what_they_can_do_and_take_the_commands_flags() {
    let sandbox = Sandbox::new();
    let mut client = connect(&sandbox);
    assert!(client.greeting["instructions"].as_str().unwrap().contains("`dispatch`"));

    let tools = client.request("tools/list", &json!({}))["result"]["tools"].take();

    let tools = tools.as_array().unwrap();
    let with = |hint: &str| {
        let found = tools.iter().filter(|tool| tool["annotations"][hint] == true);
        found.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(tools.len(), 17);
    assert_eq!(with("readOnlyHint"), "status wait diff compare log report radar");
    assert_eq!(with("destructiveHint"), "stop pick land ship strike");
    let shape = |tool: &Value| {
        let names: Vec<_> = tool["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect();
        format!("{}: {}\n", tool["name"].as_str().unwrap(), names.join(" "))
    };
    insta::assert_snapshot!(tools.iter().map(shape).collect::<String>(), @r"
    dispatch: prompt name kind profile harness model effort machine permissions budget backend base from with_changes after project fresh verify no_verify issue pr branch tries try with
    status: task all all_projects offset
    wait: tasks any timeout
    prompt: task text steer now
    decide: task answer request dismiss
    resume: task all
    stop: task
    diff: task other stat offset
    compare: group offset
    log: task tail brief offset
    report: task offset
    radar: offset
    pick: task
    land: tasks all batch together expect dry_run squash strike fix no_checks recheck commit onto merge_pr
    ship: task title body branch draft label reviewer follow merge fix max_rounds no_review recheck
    strike: tasks landed discard force dry_run
    restore: task snapshot
    ");
}

#[test]
fn the_whole_loop_gives_the_commands_json() {
    let sandbox = Sandbox::new();
    let mut client = connect(&sandbox);
    let script = format!(
        r#"test -n "$VX_ANSWER" || {{ echo 'needs-decision: Now?'; exit; }}; {}"#,
        commit("a")
    );
    let job = json!({ "task": "job" });

    assert_eq!(client.dispatch("job", &script)["name"], "job");
    assert_eq!(client.call("wait", &json!({})).unwrap()["wakes"][0]["status"], "blocked");
    client.call("decide", &json!({ "task": "job", "answer": "--yes" })).unwrap();
    let wakes = client.call("wait", &json!({})).unwrap()["wakes"].take();
    assert!(wakes[0]["text"].as_str().unwrap().contains("file: a +1 -0"), "{wakes}");

    for tool in ["diff", "log"] {
        assert_eq!(client.call(tool, &job).unwrap(), sandbox.vx([tool, "job"]).json());
    }
    assert_eq!(client.call("radar", &json!({})).unwrap(), sandbox.vx(["radar"]).json());
    assert!(client.call("strike", &json!({ "tasks": ["job"] })).unwrap_err().contains("hint: "));
    client.call("land", &json!({ "tasks": ["job"], "strike": true })).unwrap();
    assert_eq!(sandbox.read("a"), "a\n");
    assert_eq!(
        client.call("status", &json!({ "all": true })).unwrap()["tasks"][0]["status"],
        "struck"
    );
    assert_eq!(client.call("wait", &json!({})).unwrap()["wakes"], json!([]));
}

#[test]
fn bad_arguments_are_named_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    let mut client = connect(&sandbox);
    for (tool, arguments, named) in [
        ("dispatch", json!({ "prompt": "x", "colour": 1 }), "colour"),
        ("dispatch", json!({ "prompt": "x", "kind": "spy" }), "spy"),
        ("dispatch", json!({ "prompt_file": "-" }), "prompt_file"),
        ("log", json!({}), "task"),
        ("log", json!({ "task": "nobody" }), "nobody"),
        ("log", json!({ "task": "x", "follow": true }), "follow"),
        ("prompt", json!({ "task": "x", "text": "y", "steer": true, "now": true }), "steer"),
    ] {
        let error = client.call(tool, &arguments).unwrap_err();
        assert!(error.to_lowercase().contains(named), "{error}");
    }
    assert_eq!(client.request("tools/call", &json!({ "name": "yolo" }))["error"]["code"], -32602);
    client.call("status", &json!({})).unwrap();
}

#[test]
fn a_long_result_is_cut_and_the_rest_can_be_had() {
    let sandbox = Sandbox::new();
    let task = sandbox
        .mission("job", "seq 20000 | sed 's/$/ é/' > long; git add long; git commit -qm Long");
    let mut client = connect(&sandbox);

    let (mut patch, mut offset) = (String::new(), Some(0));
    while let Some(from) = offset {
        let page = client.call("diff", &json!({ "task": "job", "offset": from })).unwrap();
        patch += page["patch"].as_str().unwrap();
        let rest = page["cut"].as_str().and_then(|note| note.split_once("`offset` "));
        offset = rest.map(|(_, rest)| rest.split(',').next().unwrap().parse::<u64>().unwrap());
    }

    assert_eq!(patch, task.vx("diff").json()["patch"]);
    let note = client.dispatch("long", &format!("true {}", "x".repeat(30_000)))["cut"].take();
    assert!(note.as_str().unwrap().contains("`vx status --json`"), "{note}");
}

#[test]
fn a_wait_tells_its_progress_and_a_cancelled_one_takes_no_wake() {
    let sandbox = Sandbox::new();
    let mut client = connect(&sandbox);
    client.dispatch("job", &sandbox.held("gate", &commit("a")));

    let id = client.begin_call("wait", &json!({}));
    client.next(|message| message["params"]["progressToken"] == "wait");
    client.notify("notifications/cancelled", &json!({ "requestId": id }));
    client.call("status", &json!({})).unwrap();
    sandbox.release("gate");
    sandbox.vx(["wait", "job"]).ok();

    assert_eq!(client.call("wait", &json!({})).unwrap()["wakes"][0]["status"], "done");
}

#[test]
fn a_landing_goes_on_when_the_client_is_killed_with_its_server() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("job", &commit("a"));
    let check = format!("touch $HOME/checking; {}", sandbox.held("gate", "true"));
    sandbox
        .write(sandbox.vx_home().join("settings.json"), json!({ "checks": [check] }).to_string());
    let mut client = connect(&sandbox);

    client.begin_call("land", &json!({ "tasks": ["job"] }));
    sandbox.await_success("test -e $HOME/checking");
    client.server.kill().unwrap();
    client.server.wait().unwrap();
    sandbox.release("gate");

    eventually("it has landed", || task.field("status") == "landed");
}

#[test]
fn the_server_ends_with_its_client_even_in_a_wait() {
    let sandbox = Sandbox::new();
    let mut client = connect(&sandbox);
    client.dispatch("job", &sandbox.held("gate", &commit("a")));
    client.begin_call("wait", &json!({}));
    client.next(|message| message["params"]["progressToken"] == "wait");

    drop(client.server.stdin.take());

    eventually("it has ended", || client.server.try_wait().unwrap().is_some());
    sandbox.release("gate");
    sandbox.vx(["wait", "job"]).ok();
    assert!(sandbox.vx(["sentinel", "drain"]).ok().contains("is done"));
}

#[test]
fn a_soldier_is_refused_as_on_the_command_line() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("job", &commit("a"));
    let mut client = Client::of(sandbox.vx(["mcp"]).env("VX_TASK", &task.id).within(task.camp()));

    for (tool, arguments) in [
        ("dispatch", json!({ "harness": "shell", "prompt": "true" })),
        ("land", json!({ "tasks": ["job"] })),
        ("strike", json!({ "tasks": ["job"], "discard": true })),
    ] {
        let error = client.call(tool, &arguments).unwrap_err();
        assert!(error.contains("soldier"), "{error}");
    }
    let _ = client.call("wait", &json!({}));
    assert!(sandbox.vx(["sentinel", "drain"]).ok().contains("is done"));
}

#[test]
fn tries_on_a_stack_are_awaited_compared_picked_and_landed() {
    let sandbox = Sandbox::new();
    let mut client = connect(&sandbox);
    sandbox.mission("a", &commit("a"));
    client.call("wait", &json!({})).unwrap();
    let prompt = "mkdir ~/first || sleep 1; echo $VX_TASK > b; git add b; git commit -qm 'Add b'";

    let tries =
        json!({ "name": "b", "harness": "shell", "prompt": prompt, "base": "a", "tries": 2 });
    assert_eq!(client.call("dispatch", &tries).unwrap()["group"], "b");

    let wakes = client.call("wait", &json!({})).unwrap()["wakes"].take();
    assert!(
        wakes[0]["text"].as_str().unwrap().contains("the 2 tries of b have stopped"),
        "{wakes}"
    );
    assert_eq!(
        client.call("compare", &json!({ "group": "b" })).unwrap()["tasks"][1]["size"]["files"],
        1
    );
    let diff = client.call("diff", &json!({ "task": "b-1", "other": "b-2" })).unwrap();
    assert_eq!(diff["files"][0]["removed"], 1);
    client.call("pick", &json!({ "task": "b-2" })).unwrap();
    client.call("land", &json!({ "all": true, "together": true })).unwrap();
    assert_eq!(sandbox.subjects_on("main"), ["Add a", "Add b"]);
}
