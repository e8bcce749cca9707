//! Ten times the work should cost at most twelve times the time and memory.

use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::measure::{growth, median, peak_megabytes, ratio, run_for_peak, time};
use crate::support::forum::{item, sending};
use crate::support::{Sandbox, commit, eventually};

/// A project with `count` copies of the record of one real task, which is struck or not.
fn with_tasks(count: u64, struck: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("model", &commit("a"));
    if struck {
        task.vx("strike").args(["--discard"]).ok();
    }
    let store = sandbox.project_store();
    let mut record: Value =
        sandbox.read(store.join(format!("tasks/{}.json", task.id))).parse().unwrap();
    for number in 1..count {
        let id = format!("{number:016x}");
        (record["id"], record["name"]) = (id.as_str().into(), format!("copy-{number}").into());
        fs::write(store.join(format!("tasks/{id}.json")), record.to_string()).unwrap();
        if !struck {
            fs::write(store.join("roster").join(id), "").unwrap();
        }
    }
    sandbox
}

/// A project that has sent `count` tasks into another, all of them struck.
fn with_struck_cross_project(count: u64) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.make_repo("other");
    let task = sandbox.task(sandbox.dispatching("model", "true").args(["--project", "../other"]));
    task.vx("strike").args(["--discard"]).ok();
    for folder in ["tasks", "abroad"] {
        let file = sandbox.sh(&format!("ls \"$VX_HOME\"/projects/*/{folder}/*.json")).ok();
        let text = sandbox.read(&file);
        for id in (1..count).map(|number| format!("{number:016x}")) {
            fs::write(file.replace(&task.id, &id), text.replace(&task.id, &id)).unwrap();
        }
    }
    sandbox
}

/// The medians of `measure` on two sandboxes, which take turns.
fn side_by_side(sandboxes: &[Sandbox; 2], measure: impl Fn(&Sandbox) -> Duration) -> [Duration; 2] {
    let rounds: Vec<_> = (0..15).map(|_| sandboxes.each_ref().map(&measure)).collect();
    [0, 1].map(|side| median(rounds.iter().map(|round| round[side])))
}

pub fn status() {
    let sandboxes = [1000, 10_000].map(|count| with_tasks(count, false));
    for (name, args) in [("status", &["status"][..]), ("status --json", &["status", "--json"])] {
        let [small, large] =
            side_by_side(&sandboxes, |sandbox| time(|| drop(sandbox.vx(args).ok())));
        ratio(&format!("{name}: 10,000 tasks against 1,000"), large, small, 12.0);
        let [small, large] = sandboxes.each_ref().map(|sandbox| run_for_peak(sandbox, args));
        growth("the same, memory", large, small, 12.0);
    }

    let dispatch = |sandbox: &Sandbox| {
        let took = time(|| drop(sandbox.dispatching("timed", "true").ok()));
        sandbox.vx(["wait", "timed"]).exits(1);
        sandbox.vx(["strike", "timed"]).ok();
        took
    };
    let [few, many] = side_by_side(&[1, 10_000].map(|count| with_tasks(count, true)), dispatch);
    ratio("dispatch: 10,000 struck tasks against 1", many, few, 1.2);
    let [few, many] = side_by_side(&[1, 10_000].map(with_struck_cross_project), dispatch);
    ratio("the same, sent into another project", many, few, 1.2);
}

/// The time to send `count` soldiers and to be told of all, and what `vx` then had resident in all.
fn troop(count: usize) -> (Duration, f64) {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.vx_home().join("settings.json"), r#"{"max_soldiers": 100}"#);
    let gate = sandbox.root().join("gate");
    sandbox.call("mkfifo").args([&gate]).ok();
    let keeper = fs::File::options().read(true).write(true).open(&gate).unwrap();
    let script = format!(
        "exec < {}; {}; touch {}/up-$VX_TASK; cat",
        gate.display(),
        commit("a"),
        sandbox.root().display()
    );
    let are_up = || {
        fs::read_dir(sandbox.root())
            .unwrap()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("up-"))
            .count()
    };

    let sending = time(|| {
        (0..count)
            .for_each(|number| drop(sandbox.dispatching(&format!("s{number}"), &script).ok()));
        eventually("all are at work", || are_up() == count);
    });
    thread::sleep(Duration::from_millis(200));
    let ours =
        [" supervise ", " sentinel"].into_iter().flat_map(|kind| sandbox.processes_with(kind));
    let memory = ours.map(peak_megabytes).sum();
    let hearing = time(|| {
        drop(keeper);
        let mut told = 0;
        while told < count {
            told += sandbox.vx(["sentinel", "await"]).exits(2).stderr.matches("is done").count();
        }
    });
    (sending + hearing, memory)
}

pub fn soldiers() {
    let rounds: Vec<_> = (0..5).map(|_| [8, 80].map(troop)).collect();
    let [few, many] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side].0)));
    ratio("80 soldiers against 8, sent and heard from", many, few, 12.0);
    growth("the same, memory of supervisors and sentinel", rounds[0][1].1, rounds[0][0].1, 12.0);
}

/// A sandbox with one review, in which `count` messages have been sent and none has been read.
fn with_messages(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    for _ in 0..count / 50 {
        let items: Vec<_> =
            (0..50).map(|_| item(&"A comment of some length. ".repeat(8))).collect();
        assert_eq!(tab.edit(&sending(&items, "general", false)), Value::Array(Vec::new()));
    }
    eventually("all is forwarded", || {
        sandbox.vx(["forum", "inbox"]).json()["remaining"] == count - 20
    });
    sandbox
}

pub fn messages() {
    let sandboxes = [500, 5000].map(with_messages);
    let compare = |what: &str, measure: &dyn Fn(&Sandbox) -> Duration| {
        let [small, large] = side_by_side(&sandboxes, measure);
        ratio(&format!("{what}: 5,000 messages against 500"), large, small, 12.0);
    };
    compare("opening a tab", &|sandbox| {
        let address = sandbox.review("plan.html");
        time(|| drop(address.tab()))
    });
    compare("sending one more", &|sandbox| {
        let mut tab = sandbox.review("plan.html").tab();
        time(|| drop(tab.say("One more.")))
    });
    compare("forum inbox", &|sandbox| time(|| drop(sandbox.inbox())));
    let [small, large] = sandboxes.each_ref().map(|sandbox| peak_megabytes(sandbox.forum_server()));
    growth("the server's memory", large, small, 12.0);
}
