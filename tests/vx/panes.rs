//! The tmux and herdr backends, with `shell` soldiers.

use crate::support::{Sandbox, TaskRef, commit, eventually, finish};

fn in_tmux<'a>(sandbox: &'a Sandbox, name: &str, script: &str) -> TaskRef<'a> {
    sandbox.task(sandbox.dispatching(name, script).args(["--backend", "tmux"]))
}

fn windows(sandbox: &Sandbox) -> String {
    sandbox
        .tmux(["list-windows", "-a", "-F", "#{session_name} #{window_name} #{window_active}"])
        .run()
        .stdout
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_gets_the_dispatchers_environment_and_no_command_line_does() {
    let mut sandbox = Sandbox::new();
    sandbox.tmux(["new-session", "-d", "sleep 600"]).env("STALE", "server").ok();
    let home = sandbox.root().join("odd #(touch pwned) home;");
    sandbox.set_env("VX_HOME", home);
    let script = format!(
        "test -t 0; echo \"$KEY ${{STALE:-fresh}} $TMUX_PANE\"; read line; echo got $line; {}",
        commit("a")
    );
    let task = sandbox.task(
        sandbox.dispatching("#(id); x", &script).env("VX_BACKEND", "tmux").env("KEY", "s3cret"),
    );

    task.logs("s3cret");
    let pane = sandbox.pane("=vexillum:");
    pane.shows("s3cret fresh %1");
    assert_eq!(sandbox.processes_with("s3cret"), []);
    pane.enter("typed");

    assert!(task.settles_as("done")["output"].as_str().unwrap().ends_with("got typed"));
    eventually("its window has closed", || !windows(&sandbox).contains("vexillum"));
}

#[test]
#[ignore = "needs tmux"]
fn inside_tmux_a_soldier_gets_a_window_beside_the_commander_without_the_focus() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.terminal(
        "vx dispatch --harness shell --name near 'echo up; sleep 600'; read _; vx attach near",
    );
    terminal.shows("shell, tmux");
    eventually("its window is open", || {
        windows(&sandbox).lines().any(|line| line.starts_with("0 vx-near-") && line.ends_with(" 0"))
    });
    sandbox.pane("=0:vx-near").shows("up");

    terminal.press("Enter");

    terminal.shows("[exit 0]");
    assert!(
        windows(&sandbox)
            .lines()
            .any(|line| line.starts_with("0 vx-near-") && line.ends_with(" 1"))
    );
}

#[test]
#[ignore = "needs tmux"]
fn a_closed_pane_interrupts_its_task_and_stopping_one_spares_the_others() {
    let sandbox = Sandbox::new();
    let tasks = ["first", "closed", "spared"].map(|name| {
        let task = in_tmux(&sandbox, name, "echo up; nohup sleep 600 >/dev/null 2>&1 & sleep 600");
        task.logs("\nup");
        task
    });

    tasks[0].vx("stop").ok();
    sandbox.tmux(["kill-window", "-t", "=vexillum:vx-closed"]).ok();

    tasks[1].settles_as("interrupted");
    assert_eq!(tasks[2].field("status"), "running");
    assert_eq!(sandbox.processes_with("sleep 600").len(), 2);
    eventually("one window is left", || windows(&sandbox).lines().count() == 1);
}

#[test]
#[ignore = "needs tmux"]
fn soldiers_that_start_at_once_share_one_new_session() {
    let sandbox = Sandbox::new();
    let script = sandbox.held("go", &commit("a"));
    let dispatches: Vec<_> = (0..6)
        .map(|n| sandbox.dispatching(&format!("s{n}"), &script).args(["--backend", "tmux"]).spawn())
        .collect();
    for dispatch in dispatches {
        assert!(finish(dispatch).status.success());
    }
    eventually("six windows are open", || windows(&sandbox).matches("vexillum vx-s").count() == 6);
    sandbox.release("go");
    sandbox.vx(["wait"]).ok();
}

#[test]
#[ignore = "needs tmux"]
fn a_tmux_server_that_one_soldier_started_outlives_it_for_anothers_pane() {
    let sandbox = Sandbox::new();
    let founder =
        sandbox.dispatch("founder", "tmux new-session -d 'sleep 601'; echo up; sleep 600");
    founder.logs("\nup");
    let tenant =
        in_tmux(&sandbox, "tenant", "(env -i HOME=$HOME setsid sleep 602 &); echo up; sleep 600");
    tenant.logs("\nup");

    founder.vx("stop").ok();
    assert!(windows(&sandbox).contains("vx-tenant"));
    assert_eq!(tenant.field("status"), "running");

    tenant.vx("stop").ok();
    assert!(sandbox.processes().iter().all(|(_, line)| !line.starts_with("sleep 60")));
}

mod herdr {
    use serde_json::json;

    use crate::support::herdr::{Herdr, pane};
    use crate::support::{Sandbox, commit};

    #[test]
    #[ignore = "needs tmux and herdr's schema"]
    fn inside_herdr_a_soldier_gets_a_tab_that_attach_finds_after_a_move() {
        let mut sandbox = Sandbox::new();
        let herdr = Herdr::start(&mut sandbox);
        let task = sandbox.task(
            sandbox
                .dispatching("x", "echo in $HERDR_PANE_ID; sleep 600")
                .env("HERDR_PANE_ID", "w1:p0"),
        );
        task.logs("in w1:p1");
        assert_eq!(task.field("backend"), "herdr");

        herdr.with(|state| state.panes[0]["pane_id"] = "w2:p7".into());
        task.vx("attach").ok();

        let requests = herdr.with(|state| state.requests.clone());
        let opened = requests.iter().find(|request| request["method"] == "layout.apply").unwrap();
        assert_eq!(opened["params"]["focus"], false);
        assert_eq!(requests.last().unwrap()["params"], json!({ "pane_id": "w2:p7" }));

        herdr.with(|state| state.panes[0]["terminal_id"] = "restarted".into());
        assert!(task.vx("attach").refused().contains("its pane has closed"));
    }

    #[test]
    #[ignore = "needs tmux and herdr's schema"]
    fn with_no_workspace_one_is_made() {
        let mut sandbox = Sandbox::new();
        let herdr = Herdr::start(&mut sandbox);
        herdr.with(|state| state.workspaces.clear());
        sandbox.mission("x", &commit("a"));
        assert_eq!(herdr.with(|state| state.workspaces.len()), 1);
    }

    #[test]
    #[ignore = "needs tmux and herdr's schema"]
    fn dispatch_records_the_commanders_pane() {
        let mut sandbox = Sandbox::new();
        let herdr = Herdr::start(&mut sandbox);
        herdr.with(|state| state.panes.push(pane("w1:p0")));
        let dispatch = sandbox.dispatching("x", "true").env("HERDR_PANE_ID", "w1:p0");
        dispatch.env("CLAUDE_PID", std::process::id().to_string()).ok();

        let seats: serde_json::Value =
            sandbox.read(sandbox.project_store().join("commanders.json")).parse().unwrap();
        assert_eq!(seats["commanders"], json!({ "claude": { "pane_id": "w1:p0" } }));
    }
}
