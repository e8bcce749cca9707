//! Follow-ups, answers and resuming, and the commands that look.

use crate::support::{Outcome, Sandbox, commit};

const ASK: &str =
    r#"[ -n "$VX_ANSWER" ] || { printf 'needs-decision: Which colour?\n- red\n- blue\n'; exit; }"#;

#[test]
fn a_question_blocks_the_task_until_it_is_answered() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("paint", &format!("{ASK}; {}; echo $VX_ANSWER", commit("a")));
    let decision = task.settles_as("blocked")["decision"].take();
    assert_eq!(
        (&decision["question"], &decision["options"][1]),
        (&"Which colour?".into(), &"blue".into())
    );
    assert!(task.vx("prompt").args(["true"]).refused().contains("vx decide paint ANSWER"));
    assert!(task.vx("decide").args(["3"]).refused().contains("choose from 1 to 2"));

    assert_eq!(task.vx("decide").args(["2"]).json()["status"], "running");

    let record = task.settles_as("done");
    assert_eq!([&record["output"], &record["decision"]["answer"]], ["blue"; 2]);
    assert!(task.vx("decide").args(["1"]).refused().contains("has asked nothing"));
}

#[test]
fn a_dismissed_question_settles_by_the_proof() {
    let sandbox = Sandbox::new();
    for (name, work, status) in
        [("with", commit("a"), "done"), ("without", "true".into(), "unconfirmed")]
    {
        let task = sandbox.dispatch(name, &format!("{work}; {ASK}"));
        task.settles_as("blocked");
        let record = task.vx("decide").args(["--dismiss"]).json();
        assert_eq!(
            (&record["status"], &record["decision"]["dismissed"]),
            (&status.into(), &true.into())
        );
    }
    assert_eq!(sandbox.vx(["sentinel", "drain"]).ok(), "");
}

#[test]
fn follow_ups_to_a_busy_soldier_are_queued_and_each_arrives_once_in_order() {
    let sandbox = Sandbox::new();
    let task = sandbox
        .dispatch("busy", &format!("echo up; {}", sandbox.held("go", "echo brief >> heard")));
    task.logs("\nup");
    for word in ["one", "two"] {
        let follow_up =
            task.vx("prompt").args([format!("echo {word} $KEY >> heard")]).env("KEY", "new");
        assert_eq!(follow_up.json()["delivery"], "queued");
    }
    sandbox.release("go");
    task.settles_as("unconfirmed");

    let delivered = task.vx("prompt").args(["echo three $KEY >> heard"]).json();
    assert_eq!([&delivered["delivery"], &delivered["status"]], ["delivered", "running"]);
    assert_eq!(task.settles_as("unconfirmed")["amendments"].as_array().unwrap().len(), 3);
    assert_eq!(sandbox.read(task.camp().join("heard")), "brief\none new\ntwo new\nthree\n");
}

#[test]
fn a_queued_follow_up_outlives_a_crash() {
    let sandbox = Sandbox::new();
    let task =
        sandbox.dispatch("x", &format!("echo up; {}", sandbox.held("go", "echo brief >> heard")));
    task.logs("\nup");
    task.vx("prompt").args(["echo more >> heard"]).ok();
    sandbox.kill_all();
    sandbox.release("go");

    task.vx("resume").ok();

    task.settles_as("unconfirmed");
    assert_eq!(sandbox.read(task.camp().join("heard")), "brief\nmore\n");
}

#[test]
fn earlier_proof_counts_and_the_wake_says_that_nothing_was_added() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("x", &commit("a"));
    task.vx("prompt").args(["true"]).ok();
    task.settles_as("done");

    let wakes = sandbox.vx(["sentinel", "drain"]).ok();
    assert_eq!(wakes.matches("is done").count(), 1);
    assert!(wakes.contains("this turn added nothing"), "{wakes}");
    assert!(task.vx("resume").refused().contains("only an interrupted or failed task resumes"));
}

#[test]
fn wait_tells_success_failure_and_time_out_apart() {
    let sandbox = Sandbox::new();
    sandbox.vx(["wait"]).ok();
    sandbox.mission("good", &commit("a"));
    sandbox.dispatch("bad", "false").settles_as("failed");
    sandbox.dispatch("slow", "sleep 600");

    sandbox.vx(["wait", "good"]).exits(0);
    sandbox.vx(["wait", "good", "bad"]).exits(1);
    assert_eq!(
        sandbox.vx(["wait", "--any", "good", "slow"]).ok(),
        "good is done: 1 commit, 1 file changed"
    );
    sandbox.vx(["wait", "good", "slow", "--timeout", "100ms"]).exits(124);
    assert!(sandbox.vx(["wait", "--any"]).exits(1).stdout.contains("bad is failed"));
    assert_eq!(sandbox.vx(["sentinel", "drain"]).json()["wakes"].as_array().unwrap().len(), 2);
    sandbox.vx(["wait", "--any", "--timeout", "100ms"]).exits(124);
}

#[test]
fn status_puts_what_needs_somebody_first_with_its_next_command() {
    let sandbox = Sandbox::new();
    sandbox.mission("finished", &commit("a"));
    sandbox.dispatch("broken", "exit 4").settles_as("failed");
    sandbox.dispatch("curious", ASK).settles_as("blocked");
    sandbox
        .vx([
            "pending",
            "add",
            "Keep v1?",
            "--option",
            "keep",
            "--option",
            "drop",
            "--recommend",
            "keep",
        ])
        .ok();

    insta::with_settings!({ filters => [(r"(?m)^[0-9a-f]{6}", "<id>  "), (r"\d+[sm] +", "<t>  ")] }, {
        insta::assert_snapshot!(sandbox.vx(["status"]).ok());
    });
}

#[test]
fn pending_decisions_are_kept_until_they_are_cleared() {
    let sandbox = Sandbox::new();
    sandbox.vx(["pending", "add", "Which?", "--option", "a", "--recommend", "b"]).refused();
    let added = sandbox.vx(["pending", "add", "Which?", "--option", "a"]).json();
    assert_eq!(sandbox.vx(["pending", "list"]).json()["pending"][0]["options"][0], "a");

    sandbox.vx(["pending", "clear", "../tasks"]).refused();
    sandbox.vx(["pending", "clear", &added["id"].as_str().unwrap()[..3]]).ok();
    assert_eq!(sandbox.vx(["pending", "list"]).ok(), "No decision is pending.");
}

#[test]
fn a_followed_log_ends_with_the_task_and_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    let task = sandbox
        .dispatch("x", &sandbox.held("go", r"printf '\033[31mred\033[0m \033]0;title\007 end\n'"));
    let follower = task.vx("log").args(["--follow"]).spawn();
    sandbox.release("go");

    let log = Outcome::from(follower).stdout;
    assert!(log.contains("\nred ") && log.contains("unconfirmed"), "{log}");
    for text in [log, task.vx("status").ok(), sandbox.vx(["sentinel", "drain"]).ok()] {
        assert!(!text.contains(['\x1b', '\x07']), "{text:?}");
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_watched_status_follows_the_tasks() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.terminal("vx status --watch");
    terminal.shows("No tasks");
    sandbox.dispatch("later", &sandbox.held("go", &commit("a")));
    terminal.shows("running");
    sandbox.release("go");
    assert!(!terminal.shows("vx land later").contains("running"));
}

#[test]
fn redispatch_starts_over_from_the_present_base_with_the_amendments_and_can_be_undone() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("x", &format!("ls > seen; git add seen; {}", commit("a")));
    task.vx("prompt").args(["echo draft > loose"]).ok();
    task.settles_as("done");
    let first = sandbox.git(["rev-parse", &task.field("camp_branch")]).ok();
    sandbox.sh(&commit("newer")).ok();

    assert!(task.vx("redispatch").args(["--harness", "pi"]).refused().contains("not on your PATH"));
    assert_eq!(task.vx("redispatch").json()["redispatches"], 1);

    assert_eq!(task.settles_as("done")["reason"], "1 commit, 2 files changed");
    assert_eq!(sandbox.sh("cat seen loose").within(task.camp()).ok(), "README\nnewer\nseen\ndraft");
    task.vx("restore").ok();
    assert_eq!(sandbox.git(["rev-parse", &task.field("camp_branch")]).ok(), first);
}

#[test]
fn a_redispatched_scouts_old_report_is_kept_and_is_no_proof() {
    let sandbox = Sandbox::new();
    let task =
        sandbox.dispatching("x", "[ -z \"$SAY\" ] || echo $SAY > $VX_REPORT").env("SAY", "first");
    let task = sandbox.task(task.args(["--kind", "scout"]));
    let report = task.settles_as("done")["report"].take();

    task.vx("redispatch").ok();

    task.settles_as("unconfirmed");
    task.vx("restore").ok();
    assert_eq!(task.settles_as("done")["report"], report);
    assert_eq!(sandbox.read(task.field("report")), "first\n");
}

#[test]
fn a_later_attempts_report_is_no_proof_for_a_restored_one() {
    let sandbox = Sandbox::new();
    let scout = sandbox.dispatching("x", "[ -z \"$SAY\" ] || echo $SAY > $VX_REPORT");
    let task = sandbox.task(scout.args(["--kind", "scout"]));
    task.settles_as("unconfirmed");
    task.vx("redispatch").env("SAY", "second").ok();
    task.settles_as("done");

    task.vx("restore").ok();
    task.vx("prompt").args(["true"]).ok();

    task.settles_as("unconfirmed");
}

#[test]
#[ignore = "needs tmux"]
fn attach_forgets_the_pane_of_an_earlier_attempt() {
    let sandbox = Sandbox::new();
    let task =
        sandbox.task(sandbox.dispatching("x", "echo up; sleep 600").args(["--backend", "tmux"]));
    task.logs("\nup");

    task.vx("redispatch").args(["--backend", "headless"]).ok();

    assert!(task.vx("attach").refused().contains("is running, and has no pane"));
}

#[test]
#[ignore = "needs tmux"]
fn on_a_narrow_terminal_status_cuts_no_command() {
    let sandbox = Sandbox::new();
    sandbox.mission("a-task-with-a-long-name", &commit("a"));
    let screen = sandbox.terminal("stty cols 50; vx status").shows("[exit 0]");
    assert!(screen.contains("\nvx land a-task-with-a-long-name"), "{screen}");
    assert!(screen.lines().all(|line| line.trim_end().chars().count() <= 50), "{screen}");
}

#[test]
fn json_escapes_what_a_terminal_would_obey() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("x", "echo 'a\u{9b}2J\u{202e}b'");
    assert_eq!(task.settles_as("unconfirmed")["output"], "a\u{9b}2J\u{202e}b");
    assert!(task.vx("status").args(["--json"]).ok().contains(r#""a\u009b2J\u202eb""#));
}

#[test]
fn an_urgent_script_ends_the_running_one() {
    for flag in ["--steer", "--now"] {
        let sandbox = Sandbox::new();
        let task = sandbox.dispatch("busy", "echo up; sleep 600");
        task.logs("\nup");
        task.vx("prompt").args(["echo later >> heard"]).ok();

        let sent = task.vx("prompt").args([flag, "echo urgent >> heard", "--json"]).exits(0);

        assert_eq!(sent.json()["delivery"], "interrupted");
        assert_eq!(sent.stderr.contains("cannot be steered"), flag == "--steer", "{sent}");
        task.settles_as("unconfirmed");
        assert_eq!(sandbox.read(task.camp().join("heard")), "urgent\nlater\n");
        assert_eq!(sandbox.processes_with("sleep 600"), []);
    }
}

#[test]
fn a_question_is_answered_by_its_id_only_while_it_is_the_open_one() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("asks", "echo needs-decision: Again?");
    let first = task.settles_as("blocked")["decision"]["id"].take();
    let answer = || task.vx("decide").args(["--request", first.as_str().unwrap(), "yes"]);

    answer().ok();

    assert_ne!(task.settles_as("blocked")["decision"]["id"], first);
    assert!(answer().refused().contains("no longer"));
}

#[test]
fn the_log_can_be_had_in_brief_and_by_its_end() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("job", &format!("seq 1000 3000; {}", commit("a")));
    let log = |flags: &[&str]| task.vx("log").args(flags).ok();

    assert!(log(&[]).ends_with(&log(&["--tail", "3"])));
    assert!(log(&["--tail", "3"]).starts_with("2999\n3000\n"));
    assert_eq!(log(&["--tail", "0"]), "");
    assert_eq!(log(&["--tail", "9999"]), log(&[]));
    let brief = log(&["--brief"]);
    assert!(brief.contains("seq 1000 3000") && brief.contains("done") && !brief.contains("2999"));
}

#[test]
fn a_scouts_report_is_printed_even_once_it_is_struck() {
    let sandbox = Sandbox::new();
    let script = sandbox.held("go", r#"echo '# Findings' > "$VX_REPORT""#);
    let scout = sandbox.task(sandbox.dispatching("look", &script).args(["--kind", "scout"]));
    assert!(scout.vx("report").refused().contains("no report"));
    sandbox.release("go");
    scout.settles_as("done");
    scout.vx("strike").ok();

    assert_eq!(scout.vx("report").ok(), "# Findings");
    assert_eq!(scout.vx("report").json()["report"], "# Findings\n");
    assert!(sandbox.mission("job", &commit("a")).vx("report").refused().contains("vx diff job"));
}

/// So it is on macOS with all of Apple's own programs.
#[test]
fn an_orphan_whose_environment_cannot_be_seen_is_ended_before_the_next_soldier() {
    let sandbox = Sandbox::new();
    let script = "test -e $HOME/again || exec env -i HOME=$HOME sh -c 'trap \"touch $HOME/asked; exit\" TERM; echo up; tail -f /dev/null & wait'";
    let task = sandbox.dispatch("job", script);
    task.logs("\nup");
    nix::sys::signal::kill(task.supervisor(), nix::sys::signal::SIGKILL).unwrap();
    task.settles_as("interrupted");
    sandbox.write(sandbox.home().join("again"), "");

    task.vx("resume").ok();

    task.settles_as("unconfirmed");
    assert_eq!(sandbox.processes_with("tail -f"), []);
    assert!(sandbox.home().join("asked").exists(), "it had no chance to tidy up");
}
