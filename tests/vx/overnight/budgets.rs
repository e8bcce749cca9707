use serde_json::json;

use super::with_agent;
use crate::support::model::{Model, say, shell};
use crate::support::{Sandbox, commit, eventually};

/// Each request is 110 tokens.
fn busy_model(requests: usize) -> Model {
    let steps = (0..requests).map(|number| shell(format!("sleep 0.5; echo step {number}")));
    let steps: Vec<_> = steps.chain([shell(commit("a")), say("Done.")]).collect();
    Model::scripted(vec![
        ("Work on", steps.clone()),
        ("cut short", steps),
        ("Say so", vec![say("So.")]),
    ])
}

#[test]
#[ignore = "needs the agent CLIs and tmux"]
fn a_soldier_is_halted_within_one_request_and_more_grants_as_much_again() {
    for (harness, backend) in
        [("claude", "headless"), ("claude", "tmux"), ("codex", "headless"), ("pi", "tmux")]
    {
        let model = busy_model(50);
        let sandbox = with_agent(harness, &model);
        let flags =
            ["--name", "job", "--harness", harness, "--backend", backend, "--budget", "tokens=300"];
        let task = sandbox.task(sandbox.vx(["dispatch", "Work on"]).args(flags));

        assert_eq!(task.settles_as("blocked")["decision"]["kind"], "budget");
        eventually("nothing of it runs", || {
            sandbox.processes_with(&format!("/{harness}")).is_empty()
        });
        let first = model.conversations().len();
        assert!((3..=4).contains(&first), "{harness} in {backend} made {first}");
        let wake = sandbox.vx(["sentinel", "drain"]).ok();
        assert!(
            wake.contains("its budget of 300 tokens") && wake.contains("`vx decide job more`"),
            "{wake}"
        );

        assert!(task.vx("decide").args(["yes"]).refused().contains("say `more`"));
        task.vx("decide").args(["more"]).ok();

        task.settles_as("blocked");
        let second = model.conversations().len() - first;
        assert!(
            (3..=4).contains(&second),
            "{harness} in {backend} made {second}\n{}",
            task.vx("log").ok()
        );
        assert!(model.heard("cut short").unwrap().heard().contains("step 0"));
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn money_is_a_budget_and_a_last_answer_that_reaches_it_still_ends_the_turn() {
    let model = busy_model(50);
    let sandbox = with_agent("claude", &model);
    let dispatch =
        |prompt| sandbox.task(sandbox.vx(["dispatch", "--budget", "usd=0.0001", prompt]));

    let reason = dispatch("Work on").settles_as("blocked")["reason"].take();
    assert_eq!(reason, "it has reached its budget of $0.0001");
    dispatch("Say so").settles_as("unconfirmed");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_daily_budget_halts_all_holds_new_tasks_back_and_is_granted_once() {
    let model = busy_model(50);
    let sandbox = with_agent("claude", &model);
    sandbox.configure(&json!({ "daily_budget": { "tokens": 1000 } }));
    let dispatch = |prompt| sandbox.task(sandbox.vx(["dispatch", prompt]));
    let running = [dispatch("Work on"), dispatch("Work on")];
    for task in &running {
        assert!(
            task.settles_as("blocked")["reason"]
                .as_str()
                .unwrap()
                .contains("daily budget of 1000 tokens")
        );
    }
    let later = dispatch("Say so");
    assert_eq!(later.field("status"), "pending");
    assert!(later.field("reason").contains("daily budget"));
    sandbox.mission("script", &commit("b"));

    for task in &running {
        task.vx("decide").args(["more"]).ok();
    }

    later.settles_as("unconfirmed");
    for task in &running {
        task.settles_as("blocked");
    }
    let used = sandbox.vx(["usage"]).json()["total"]["output_tokens"].as_u64().unwrap() * 11;
    assert!((2000..2900).contains(&used), "{used}");
}

#[test]
fn time_is_a_budget_that_counts_across_turns_and_a_halt_keeps_the_work() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "budget": { "time": "2s" } }));
    let task = sandbox.dispatch("job", &format!("test -e a || {{ {}; }}; sleep 600", commit("a")));

    assert_eq!(
        task.settles_as("blocked")["decision"]["question"],
        "it has reached its budget of 2s"
    );
    assert_eq!(sandbox.processes_with("sleep 600"), []);
    assert!(task.vx("prompt").args(["true"]).refused().contains("vx decide job more"));
    task.vx("decide").args(["more"]).ok();
    task.vx("prompt").args(["true"]).ok();
    task.settles_as("blocked");

    assert_eq!(task.vx("decide").args(["--dismiss"]).json()["status"], "done");
    task.vx("land").ok();
}

#[test]
fn a_budget_that_is_set_while_a_soldier_works_holds() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("job", "echo up; sleep 600");
    task.logs("\nup");
    sandbox.configure(&json!({ "budget": { "time": "1s" } }));
    task.settles_as("blocked");
}

#[test]
fn a_project_can_lower_the_users_budget_and_a_flag_can_raise_it() {
    for (user, project, flag, reached) in
        [("1s", "1h", "tokens=1", "1s"), ("1h", "1s", "usd=1", "1s"), ("1s", "1s", "time=2s", "2s")]
    {
        let sandbox = Sandbox::new();
        sandbox.configure(&json!({ "budget": { "time": user } }));
        sandbox
            .write(".vexillum/settings.json", json!({ "budget": { "time": project } }).to_string());
        let task = sandbox.task(sandbox.dispatching("job", "sleep 600").args(["--budget", flag]));
        assert!(
            task.settles_as("blocked")["reason"]
                .as_str()
                .unwrap()
                .ends_with(&format!("of {reached}"))
        );
    }
}

#[test]
fn a_budget_that_makes_no_sense_or_cannot_hold_is_named() {
    let sandbox = Sandbox::new();
    for bad in
        ["5", "usd=$5", "usd=0", "usd=inf", "tokens=1.5", "time=soon", "eur=1", "usd=1,usd=2", ""]
    {
        sandbox.dispatching("job", "true").args(["--budget", bad]).exits(2);
    }
    for bad in [json!({ "budget": { "usd": -1 } }), json!({ "daily_budget": { "time": "1h" } })] {
        sandbox.configure(&bad);
        assert!(sandbox.dispatching("job", "true").refused().contains("budget."));
    }
    sandbox.configure(&json!({}));
    sandbox.write_script("../bin/codex", "");
    let said =
        sandbox.vx(["dispatch", "--harness", "codex", "--budget", "usd=5", "Go"]).exits(0).stderr;
    assert!(said.contains("a budget in `usd` cannot hold"), "{said}");
    sandbox.write(".vexillum/settings.json", r#"{"daily_budget": {"usd": 999}}"#);
    assert!(sandbox.dispatching("job", "true").refused().contains("may not set `daily_budget`"));
}

#[test]
fn a_task_that_has_reached_its_budget_is_not_started_over_in_vain() {
    let sandbox = Sandbox::new();
    let script = format!("{}; sleep 600", commit("a"));
    let task = sandbox.task(sandbox.dispatching("job", &script).args(["--budget", "time=1s"]));
    task.settles_as("blocked");

    assert!(task.vx("redispatch").refused().contains("`vx decide job more`"));
    assert_eq!(task.record()["redispatches"], 0);
}
