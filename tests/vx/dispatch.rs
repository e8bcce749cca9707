//! `vx dispatch`: what it refuses, what reaches the soldier, and when a task has to wait.

use std::fs;

use crate::support::{Sandbox, commit, eventually};

#[test]
fn a_mission_works_in_its_own_camp_and_is_done_with_a_commit() {
    let sandbox = Sandbox::new();
    let base = sandbox.git(["rev-parse", "HEAD"]).ok();

    let task = sandbox.dispatch("add", &format!("{} && echo finished", commit("a")));
    let record = task.settles_as("done");

    assert_eq!(record["reason"], "1 commit, 1 file changed");
    assert_eq!((&record["output"], &record["base_commit"]), (&"finished".into(), &base.into()));
    assert_eq!(sandbox.git(["show", &format!("vexillum/{}:a", task.id)]).ok(), "a");
    assert_eq!(task.vx("path").ok(), task.field("camp_path"));
    assert_eq!(sandbox.git(["status", "--porcelain"]).ok(), "");
    assert!(!sandbox.repo.join("a").exists());
}

#[test]
fn the_record_has_the_promised_fields() {
    let sandbox = Sandbox::new();
    let record = sandbox.dispatching("x", "true").json();
    let fields: Vec<_> = record.as_object().unwrap().keys().map(String::as_str).collect();
    insta::assert_snapshot!(fields.join(" "), @"schema_version id name kind prompt status reason created_at updated_at harness backend permissions machine pod out_of_reach_since model effort camp_slot camp_path camp_branch camp_base base_commit checkout origin commander after parent group with output report decision amendments warnings redispatches usage resumes_at last_pushed_sha pr_url pull_request issue_url phase activity port checks");
}

#[test]
fn a_large_and_awkward_prompt_arrives_byte_for_byte() {
    let mut sandbox = Sandbox::new();
    let home =
        sandbox.root().join("a home with spaces, and a name that is too long for any socket;");
    sandbox.set_env("VX_HOME", home);
    let body = "-x 'single' \"double\" $HOME `id` \\ é\n".repeat(6000);
    let script = format!("cat > \"$VX_REPORT\" <<'END'\n{body}END\n");

    let dispatch = ["dispatch", "--harness", "shell", "--kind", "scout", "--prompt-file", "-"];
    let task = sandbox.task(sandbox.vx(dispatch).stdin(script.clone()));

    assert_eq!(task.settles_as("done")["prompt"], script);
    assert_eq!(sandbox.read(task.field("report")), body);
}

#[test]
fn the_soldier_gets_the_dispatchers_variables_less_its_session_and_no_file_gets_them() {
    let sandbox = Sandbox::new();
    let dispatch =
        sandbox.dispatching("env", "env | grep -c hunter; env | cut -d= -f1 | sort | xargs");
    let dispatch = dispatch
        .env("SECRET", ["hunter", "2"].concat())
        .env("CLAUDECODE", "1")
        .env("GIT_INDEX_FILE", "/x");

    let output =
        sandbox.task(dispatch).settles_as("unconfirmed")["output"].as_str().unwrap().to_owned();

    let names: Vec<_> = output.split_whitespace().collect();
    for name in ["SECRET", "VX_TASK", "VX_PROJECT", "VX_REPORT", "VX_PAUSE", "VX_PORT"] {
        assert!(names.contains(&name), "{name} is missing from {output}");
    }
    assert!(!names.contains(&"CLAUDECODE") && !names.contains(&"GIT_INDEX_FILE"), "{output}");
    sandbox.sh("grep -r hunter2 \"$VX_HOME\"").exits(1);
}

#[test]
fn dispatch_keeps_none_of_its_callers_pipes_open() {
    let sandbox = Sandbox::new();
    let said = sandbox
        .sh("echo \"$(vx dispatch --harness shell --name slow 'sleep 600' 3>&1 2>&1)\"")
        .ok();
    assert!(said.starts_with("Dispatched mission slow"), "{said}");
}

#[test]
fn what_can_be_known_at_once_is_refused_before_anything_is_made() {
    let sandbox = Sandbox::new();
    let refusal = |args: &[&str]| sandbox.vx(["dispatch"]).args(args).refused();
    let shell = |args: &[&str]| refusal(&[&["--harness", "shell"], args].concat());
    sandbox.write("../big", "x".repeat((1 << 20) + 1));
    let refusals = [
        refusal(&["work"]),
        refusal(&["--profile", "fancy", "work"]),
        shell(&["--base", "nowhere", "true"]),
        shell(&["--model", "opus", "true"]),
        shell(&["--after", "nobody", "true"]),
        shell(&["--backend", "herdr", "true"]),
        shell(&[" "]),
        shell(&["--prompt-file", "../big"]),
        shell(&["--prompt-file", "/dev/zero"]),
    ];

    insta::assert_snapshot!(refusals.concat().replace(sandbox.root().to_str().unwrap(), ""));
    assert!(!sandbox.vx_home().exists());
    assert_eq!(sandbox.git(["branch", "--list", "vexillum/*"]).ok(), "");
}

#[test]
fn a_repository_needs_a_commit_and_a_branch() {
    let sandbox = Sandbox::without_repo();
    sandbox.git(["init", "-q"]).ok();
    assert!(sandbox.dispatching("x", "true").refused().contains("main has no commit yet"));

    sandbox.sh("git commit -q --allow-empty -m one && git checkout -q --detach").ok();
    assert!(sandbox.dispatching("x", "true").refused().contains("name one with `--base BRANCH`"));
    sandbox
        .task(sandbox.dispatching("x", &commit("a")).args(["--base", "main"]))
        .settles_as("done");
}

#[test]
fn a_name_is_free_text_and_unique_among_unstruck_tasks() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("feature/año nuevo", &commit("a"));

    assert!(sandbox.dispatching("feature/año nuevo", "true").refused().contains("exists already"));
    assert_eq!(fs::read_dir(sandbox.project_store().join("runs")).unwrap().count(), 1);
    assert!(sandbox.vx(["status"]).ok().contains("vx land 'feature/año nuevo'"));
    for query in ["feature/año nuevo", &task.id, &task.id[..5]] {
        assert_eq!(sandbox.vx(["path", query]).ok(), task.field("camp_path"));
    }
    let unnamed =
        || sandbox.vx(["dispatch", "--harness", "shell", "echo Hello"]).json()["name"].take();
    assert_eq!([unnamed(), unnamed()], ["echo-hello", "echo-hello-2"]);
}

#[test]
fn uncommitted_changes_stay_behind_and_it_says_so() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.dispatching("clean", "true").exits(0).stderr, "");
    sandbox.write("README", "edited");

    assert!(
        sandbox
            .dispatching("dirty", "cat README")
            .exits(0)
            .stderr
            .contains("uncommitted changes are not in the camp")
    );
    assert_eq!(
        sandbox.vx(["wait", "dirty", "--json"]).exits(1).json()["tasks"][0]["output"],
        "hello"
    );
}

#[test]
fn a_soldier_only_looks() {
    let sandbox = Sandbox::new();
    let script = "vx status | grep -c spy; vx dispatch --harness shell true 2>&1; vx stop spy 2>&1; vx sentinel await; echo await $?";
    let record = sandbox.dispatch("spy", script).settles_as("unconfirmed");

    let output = record["output"].as_str().unwrap();
    assert!(output.starts_with("1\n") && output.ends_with("await 0"), "{output}");
    assert_eq!(output.matches("a soldier only looks").count(), 2, "{output}");
}

#[test]
fn set_up_runs_before_the_soldier_and_its_failure_fails_the_task() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".vexillum/settings.json",
        r#"{"setup": ["echo warming", "test -e $VX_PROJECT/ok || { echo no network; exit 3; }"]}"#,
    );
    let task = sandbox.dispatch("x", &commit("a"));

    let reason = task.settles_as("failed")["reason"].take();
    assert!(reason.as_str().unwrap().ends_with("exited with status 3: no network"), "{reason}");
    task.logs("\nwarming");
    assert!(sandbox.vx(["sentinel", "drain"]).ok().contains("is failed: the set-up command"));

    sandbox.write("ok", "");
    task.vx("resume").ok();
    task.settles_as("done");
}

#[test]
fn beyond_max_soldiers_a_task_waits_without_a_camp_and_starts_by_itself() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"max_soldiers": 1}"#);
    let first = sandbox.dispatch("first", &sandbox.held("go", "true"));
    let second =
        sandbox.task(sandbox.dispatching("second", "echo $KEY; cat late").env("KEY", "kept"));
    let third = sandbox.dispatch("third", "sleep 600");

    assert_eq!(
        (second.field("status"), second.record()["camp_path"].take()),
        ("pending".into(), ().into())
    );
    second.vx("prompt").args(["echo joined"]).ok();
    sandbox.sh(&commit("late")).ok();
    sandbox.release("go");

    first.settles_as("unconfirmed");
    assert_eq!(second.settles_as("unconfirmed")["output"], "kept\nlate\njoined");
    eventually("the third runs", || third.field("status") == "running");
}

#[test]
fn a_task_follows_a_scout_that_is_done_and_a_mission_that_was_merged_by_hand() {
    let sandbox = Sandbox::new();
    let scout = sandbox.dispatching("look", &sandbox.held("go", "echo found > $VX_REPORT"));
    let scout = sandbox.task(scout.args(["--kind", "scout"]));
    let mission = sandbox.mission("build", &commit("a"));
    let last = sandbox
        .task(sandbox.dispatching("last", "cat a").args(["--after", "look", "--after", "build"]));
    assert_eq!(last.field("reason"), "waits for look to report and build to land");

    sandbox.release("go");
    scout.settles_as("done");
    eventually("only the mission is awaited", || last.field("reason") == "waits for build to land");
    sandbox.git(["merge", "-q", &mission.field("camp_branch")]).ok();

    assert_eq!(last.settles_as("unconfirmed")["output"], "a");
}

#[test]
fn a_task_sent_to_another_project_is_named_and_woken_for_here() {
    let sandbox = Sandbox::new();
    let other = sandbox.make_repo("other");
    let task =
        sandbox.task(sandbox.dispatching("away", &commit("a")).args(["--project", "../other"]));
    let record = task.settles_as("done");

    assert_eq!(record["origin"], sandbox.repo.to_str().unwrap());
    assert_eq!(sandbox.git(["show", &format!("vexillum/{}:a", task.id)]).within(&other).ok(), "a");
    assert_eq!(sandbox.vx(["sentinel", "drain"]).within(&other).ok(), "");
    assert!(
        sandbox.vx(["sentinel", "drain"]).ok().contains(&format!("project: {}", other.display()))
    );
    assert!(sandbox.vx(["status"]).ok().contains("other/away"));
    assert_eq!(
        sandbox.vx(["status", "--all-projects"]).within("/").json()["tasks"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_follower_starts_when_its_mission_has_landed_and_fails_if_that_is_discarded() {
    let sandbox = Sandbox::new();
    let (kept, dropped) =
        (sandbox.mission("kept", &commit("a")), sandbox.mission("dropped", &commit("b")));
    let follow =
        |name, first| sandbox.task(sandbox.dispatching(name, "cat a").args(["--after", first]));
    let (lucky, unlucky) = (follow("lucky", "kept"), follow("unlucky", "dropped"));

    kept.vx("land").ok();
    kept.vx("strike").ok();
    dropped.vx("strike").args(["--discard"]).ok();

    assert_eq!(lucky.settles_as("unconfirmed")["output"], "a");
    assert_eq!(
        unlucky.settles_as("failed")["reason"],
        "dropped, which it was to follow, was struck before its work was in"
    );
}

#[test]
fn neither_a_branch_that_only_followed_its_base_nor_a_failed_scout_releases_a_follower() {
    let sandbox = Sandbox::new();
    let idle = sandbox.dispatch("idle", &sandbox.held("go", "git rebase -q main"));
    let scout = sandbox.task(
        sandbox.dispatching("scout", "echo half > $VX_REPORT; false").args(["--kind", "scout"]),
    );
    sandbox.sh(&commit("theirs")).ok();
    sandbox.release("go");
    idle.settles_as("unconfirmed");
    scout.settles_as("failed");

    assert_eq!(
        sandbox.dispatching("a", "true").args(["--after", "idle"]).json()["status"],
        "pending"
    );
    let follower = sandbox.task(sandbox.dispatching("b", "true").args(["--after", "scout"]));
    scout.vx("strike").ok();

    follower.settles_as("failed");
    assert!(follower.vx("resume").refused().contains("b cannot start"));
    scout.vx("wait").exits(1);
}

#[test]
fn a_typo_in_the_settings_holds_a_pending_task_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"max_soldiers": 1}"#);
    sandbox.dispatch("first", "echo up; sleep 600").logs("\nup");
    let second = sandbox.dispatch("second", &commit("a"));

    sandbox.write(".vexillum/settings.json", r#"{"max_soldier": 2}"#);
    assert!(
        sandbox
            .vx(["sentinel", "await"])
            .exits(2)
            .stderr
            .contains("is pending: cannot start until")
    );

    sandbox.write(".vexillum/settings.json", r#"{"max_soldiers": 2}"#);
    second.settles_as("done");
}

#[test]
fn a_struck_tasks_name_never_picks_another_task_by_its_id() {
    let sandbox = Sandbox::new();
    let victim = sandbox.dispatch("victim", "sleep 600");
    let namesake = sandbox.dispatch(&victim.id[..3], "true");
    namesake.settles_as("unconfirmed");
    namesake.vx("strike").ok();
    assert!(sandbox.vx(["stop", &victim.id[..3]]).refused().contains("is struck"));
}

#[test]
fn a_server_that_the_set_up_starts_goes_on_writing_to_the_log() {
    let sandbox = Sandbox::new();
    let server = format!("({}) &", sandbox.held("go", "echo still $((6 * 7))"));
    sandbox.write(".vexillum/settings.json", serde_json::json!({ "setup": [server] }).to_string());
    let task = sandbox.mission("x", &commit("a"));
    sandbox.release("go");
    task.logs("still 42");
}

#[test]
fn a_name_means_one_task_also_among_those_sent_to_another_project() {
    let sandbox = Sandbox::new();
    sandbox.make_repo("other");
    let cross_project = |name| sandbox.dispatching(name, "true").args(["--project", "../other"]);
    let near = sandbox.dispatch("near", "true");
    cross_project("far").ok();

    for clash in [cross_project("near"), sandbox.dispatching("far", "true")] {
        assert!(clash.refused().contains("exists already"));
    }
    near.vx("strike").args(["--discard"]).ok();
    cross_project("near").ok();
    near.vx("restore").ok();
    assert_eq!(near.field("name"), "near-2");
}

#[test]
fn a_task_that_was_sent_to_another_project_is_not_read_once_it_is_struck() {
    let sandbox = Sandbox::new();
    let other = sandbox.make_repo("other");
    sandbox.dispatching("native", "true").within(&other).ok();
    let far = sandbox.task(sandbox.dispatching("far", "true").args(["--project", "../other"]));
    let names = || {
        let status = sandbox.vx(["status", "--json"]).exits(0);
        let tasks = status.json()["tasks"].as_array().unwrap().clone();
        (tasks.iter().map(|task| task["name"].clone()).collect::<Vec<_>>(), status.stderr)
    };
    far.vx("strike").args(["--discard"]).ok();
    far.vx("restore").ok();
    assert_eq!(names(), (vec!["far".into()], String::new()));

    far.vx("strike").args(["--discard"]).ok();
    let record = sandbox.sh(&format!("ls \"$VX_HOME\"/projects/*/tasks/{}.json", far.id)).ok();
    sandbox.write(record, "damaged");

    assert_eq!(names(), (vec![], String::new()));
    let all = sandbox.vx(["status", "--all"]).run();
    assert!(all.stderr.contains(&far.id), "{all}");
}

#[test]
fn a_task_whose_repository_is_gone_for_good_is_struck_as_the_hint_says_and_its_files_are_kept() {
    let sandbox = Sandbox::new();
    let gone = sandbox.make_repo("gone");
    let script = format!("{}; echo loose > b", commit("a"));
    let lost = sandbox.task(sandbox.dispatching("lost", &script).args(["--project", "../gone"]));
    lost.settles_as("done");
    std::fs::remove_dir_all(gone).unwrap();

    let refusal = lost.vx("strike").refused();
    assert!(refusal.contains(&format!("`vx strike --discard {}`", lost.id)), "{refusal}");
    let struck = lost.vx("strike").args(["--discard"]).json();

    let salvage = struck["struck"][0]["salvage"].as_str().unwrap();
    assert_eq!(sandbox.sh("cat gone/a gone/b").within(salvage).ok(), "a\nloose");
    assert_eq!(sandbox.vx(["status"]).json()["tasks"], serde_json::json!([]));
    sandbox.dispatching("lost", "true").ok();
}

#[test]
fn land_all_takes_a_mission_that_was_sent_to_another_project() {
    let sandbox = Sandbox::new();
    let other = sandbox.make_repo("other");
    let away = sandbox.dispatching("away", &commit("a")).args(["--project", "../other"]);
    sandbox.task(away).settles_as("done");
    let gone = sandbox.make_repo("gone");
    let lost = sandbox.dispatching("lost", &commit("b")).args(["--project", "../gone"]);
    sandbox.task(lost).settles_as("done");
    std::fs::remove_dir_all(gone).unwrap();

    assert!(sandbox.vx(["land", "--all"]).exits(1).stderr.contains("is no longer at"));

    assert_eq!(sandbox.read(other.join("a")), "a\n");
}
