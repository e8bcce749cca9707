use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, commit, eventually, poll};

const RECORD: &str = "cat >> $HOME/told";

/// Waits until the general has been told `count` times.
fn told(sandbox: &Sandbox, count: usize) -> Vec<Value> {
    let read = || {
        let text = fs::read_to_string(sandbox.home().join("told")).ok()?;
        let told: Vec<Value> =
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        (told.len() >= count).then_some(told)
    };
    poll(read).expect("the general is told")
}

fn await_quiet(sandbox: &Sandbox) {
    eventually("no notifier is left", || sandbox.processes_with(" notify -- ").is_empty());
}

#[test]
fn each_event_reaches_a_command_once() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "notify": [RECORD] }));
    let last = sandbox.dispatch("last", &sandbox.held("go", "true"));
    let good = sandbox.mission("good", &commit("a"));
    assert_eq!(
        told(&sandbox, 1)[0],
        json!({
            "event": "done", "project": sandbox.repo, "task": good.id, "name": "good", "status": "done",
            "summary": "done: 1 commit, 1 file changed", "next": "vx land good",
        })
    );
    sandbox.dispatch("bad", "exit 3");
    sandbox.dispatch("asks", "echo 'needs-decision: $(touch pwned)?'");
    sandbox.task(sandbox.dispatching("slow", "sleep 600").args(["--budget", "time=1s"]));
    sandbox.vx(["pending", "add", "Keep v1?"]).ok();
    told(&sandbox, 5);

    sandbox.release("go");
    last.settles_as("unconfirmed");

    told(&sandbox, 7);
    await_quiet(&sandbox);
    let mut events: Vec<_> =
        told(&sandbox, 7).iter().map(|it| it["event"].as_str().unwrap().to_owned()).collect();
    events.sort();
    assert_eq!(events, ["blocked", "budget", "decision", "done", "failed", "failed", "idle"]);
    assert!(!sandbox.holds("pwned"));
}

#[test]
fn what_a_live_commander_settles_within_a_minute_is_not_told() {
    let mut sandbox = Sandbox::new();
    sandbox.configure(&json!({ "notify": [RECORD], "notify_on": ["blocked"] }));
    sandbox.set_env("VX_COMMANDER", format!("pi:{}", std::process::id()));
    let ask = format!(
        r#"test -n "$VX_ANSWER" || {{ echo 'needs-decision: Now?'; exit; }}; {}"#,
        commit("a")
    );
    let [settled, left] = ["settled", "left"].map(|name| sandbox.dispatch(name, &ask));
    settled.settles_as("blocked");
    left.settles_as("blocked");

    settled.vx("decide").args(["yes"]).ok();

    told(&sandbox, 1);
    await_quiet(&sandbox);
    assert_eq!(told(&sandbox, 1).iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["left"]);
}

#[test]
fn a_notifier_that_hangs_or_fails_holds_nothing_up_and_doctor_names_it() {
    let sandbox = Sandbox::new();
    let failing = "test -e $HOME/fixed || { echo no route; exit 7; }";
    sandbox.configure(&json!({ "notify": ["sleep 600", failing, RECORD], "notify_on": ["done"] }));

    sandbox.dispatch("job", &commit("a"));

    sandbox.vx(["sentinel", "await", "--timeout", "3m"]).exits(2);
    told(&sandbox, 1);
    await_quiet(&sandbox);
    assert_eq!(sandbox.processes_with("sleep 600"), []);
    let report = sandbox.vx(["doctor"]).run().stdout;
    assert!(
        report.contains("`sleep 600` failed") && report.contains("status 7: no route"),
        "{report}"
    );

    sandbox.configure(&json!({ "notify": [failing] }));
    sandbox.write(sandbox.home().join("fixed"), "");
    sandbox.vx(["pending", "add", "Test"]).ok();
    eventually("doctor is content", || {
        !sandbox.vx(["doctor"]).run().stdout.contains("failed when")
    });
}

#[test]
fn a_project_cannot_name_a_notifier() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"notify": ["true"]}"#);
    assert!(sandbox.dispatching("job", "true").refused().contains("may not set `notify`"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs D-Bus, notify-send and python-dbusmock"]
fn the_desktop_gets_a_soldiers_words_as_text() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "notify": ["desktop"], "notify_on": ["blocked"] }));
    sandbox.write("../ask", r"printf '%s\n' 'needs-decision: <b>this</b> & C:\new?'");
    let session = "/usr/bin/python3 -m dbusmock --session --template notification_daemon --logfile $HOME/shown & \
                   until notify-send ready 2> /dev/null; do sleep 0.1; done; \
                   vx dispatch --harness shell --name job --prompt-file ../ask; wait";

    let mut desktop = sandbox.call("dbus-run-session").args(["--", "sh", "-c", session]).spawn();

    sandbox.await_success("grep -q 'app: job' $HOME/shown");
    let shown = sandbox.read("../home/shown");
    assert!(shown.contains(r"asks: &lt;b&gt;this&lt;/b&gt; &amp; C:\new?"), "{shown}");
    desktop.kill().and_then(|()| desktop.wait()).unwrap();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_soldiers_window_shows_its_status_and_rings_when_it_needs_somebody() {
    use crate::support::model::{Model, say, shell};
    let model = Model::scripted(vec![(
        "Ask",
        vec![shell("until test -e go; do sleep 0.1; done"), say("needs-decision: Now?")],
    )]);
    let sandbox = super::with_agent("claude", &model);
    let task = sandbox.task(sandbox.vx(["dispatch", "--backend", "tmux", "Ask"]));
    let shows = |end: &str| {
        let windows = || {
            sandbox
                .tmux(["list-windows", "-a", "-F", "#{window_name} #{window_bell_flag}"])
                .run()
                .stdout
        };
        eventually(end, || windows().ends_with(end));
    };

    shows(" running 0\n");
    sandbox.write(task.camp().join("go"), "");
    shows(" blocked 1\n");
}
