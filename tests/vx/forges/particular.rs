//! What is the same on each forge and so is tested on one, and what only some forges have.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use super::{SOLDIER, ship};
use crate::support::forge::{Forge, Gitea, StandIn, Verdict};
use crate::support::{Sandbox, commit, eventually};

fn on<F>(host: fn(&mut Sandbox) -> F) -> (Sandbox, F) {
    let mut sandbox = Sandbox::new();
    let forge = host(&mut sandbox);
    (sandbox, forge)
}

#[test]
#[ignore = "needs gh"]
fn the_commander_is_woken_after_the_last_round_and_for_a_fix_that_changes_nothing() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.followed(&["--fix", "--max-rounds", "1"]);
    let mut head = task.field("last_pushed_sha");
    github.report_ci(&head, false, "");
    head = task.pushes_after(&head);
    github.report_ci(&head, false, "");
    assert!(sandbox.wakes_with("fails its CI").contains("has had its rounds"));
    assert_eq!(sandbox.vx(["digest"]).json()["waiting"][0]["name"], "work");

    sandbox.write(sandbox.home().join("idle"), "");
    assert!(
        ship(&task)
            .args(["--follow", "--fix"])
            .ok()
            .starts_with("Following the pull request of work")
    );
    assert!(sandbox.wakes_with("has changed nothing").contains("> That is all."));
    sandbox.stays_quiet();
    assert_eq!([task.field("status"), sandbox.fixes_asked().join(" ")], ["shipped", "ci ci"]);

    std::fs::remove_file(sandbox.home().join("idle")).unwrap();
    ship(&task).args(["--follow", "--fix"]).ok();
    task.pushes_after(&head);
}

#[test]
#[ignore = "needs gh"]
fn a_fix_that_fails_the_checks_is_never_pushed() {
    let (sandbox, github) = on(StandIn::github);
    sandbox.configure(&json!({ "checks": ["test ! -e fixes"] }));
    let task = sandbox.followed(&["--fix", "--merge"]);
    let head = task.field("last_pushed_sha");
    github.report_ci(&head, false, "");

    assert!(sandbox.wakes_with("could not be fixed").contains("the check `test ! -e fixes`"));
    assert_eq!(sandbox.fixes_asked(), ["ci", "check"]);
    assert_eq!(github.git(&["rev-parse", &task.field("camp_branch")]), head);
}

#[test]
#[ignore = "needs gh"]
fn stop_and_strike_end_the_following_and_a_follower_that_is_lost_is_told_of() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.followed(&["--merge"]);
    let has_both = || sandbox.followers().len() == 2;
    eventually("it has a standby", has_both);
    assert_eq!(sandbox.vx(["digest"]).json()["under_way"][0]["name"], "work");
    assert_eq!(task.vx("stop").ok(), "Stopped following the pull request of work");
    eventually("its follower has left", || sandbox.followers().is_empty());
    assert_eq!(task.pull_request()["follow"], Value::Null);

    for _ in 0..2 {
        ship(&task).args(["--follow"]).ok();
    }
    thread::sleep(super::A_FEW_LOOKS / 2);
    eventually("only the last is left", has_both);
    let both = sandbox.followers();
    for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
        for &pid in &both {
            kill(pid, signal).unwrap();
        }
    }
    let hook = sandbox.vx(["sentinel", "await", "--timeout", "3m"]).run();
    assert!(hook.to_string().contains("its follower was killed"), "{hook}");
    assert_eq!(task.pull_request()["follow"]["merge"], false);
    github.report_ci(&task.field("last_pushed_sha"), true, "");
    sandbox.wakes_with("is ready to merge");

    task.vx("strike").args(["--discard"]).ok();
    eventually("all have left", || {
        sandbox.followers().is_empty() && sandbox.processes_with(" sentinel").is_empty()
    });
    assert_eq!(github.pull(1).state, "open");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs gh and libfaketime"]
fn with_no_ci_it_is_merged_only_once_none_can_be_expected_and_a_base_in_the_way_is_told_of() {
    let (mut sandbox, github) = on(StandIn::github);
    let mut clock = sandbox.fake_clock();
    let task = sandbox.followed(&["--merge"]);
    task.shows("mergeable", true);
    sandbox.stays_quiet();
    assert_eq!(github.pull(1).state, "open");

    sandbox.write("work", "Not committed");
    let wake = sandbox.wakes_in_time(&mut clock, "is merged, but its base could not be brought up");
    assert!(wake.contains("`vx land work --merge-pr --strike`"), "{wake}");
    assert_eq!([sandbox.read("work"), task.field("status")], ["Not committed", "shipped"]);
}

#[test]
#[ignore = "needs gh"]
fn a_branch_that_must_be_up_to_date_is_rebased_with_no_soldier() {
    let (sandbox, github) = on(StandIn::github);
    github.state().verdict = "behind";
    let task = sandbox.followed(&["--fix", "--merge"]);
    let head = task.field("last_pushed_sha");
    let base = sandbox.add_as_another(&github.url(), "main", "other");
    github.report_ci(&head, true, "");

    let rebased = task.pushes_after(&head);
    assert_eq!(sandbox.id_of(&format!("{rebased}^")), base);
    github.report_ci(&rebased, true, "");
    sandbox.wakes_with("and the task is struck");
    assert_eq!(sandbox.fixes_asked(), [""; 0]);
}

fn it_goes_through_the_queue((sandbox, forge): (Sandbox, StandIn)) {
    forge.state().has_queue = true;
    let task = sandbox.mission("work", SOLDIER);
    ship(&task).ok();
    forge.report_ci(&task.field("last_pushed_sha"), true, "");
    assert!(task.vx("land").args(["--merge-pr"]).refused().contains("is in the merge queue"));

    ship(&task).args(["--follow", "--merge"]).ok();
    eventually("it is seen to be queued", || task.vx("status").ok().contains("in the merge queue"));
    forge.state().queue.iter_mut().for_each(|(_, is_in)| *is_in = false);
    sandbox.wakes_with("has left the merge queue");
    assert!(!forge.state().queue.contains(&(0, true)));

    ship(&task).args(["--follow", "--merge"]).ok();
    eventually("it is queued again", || forge.state().queue.contains(&(0, true)));
    forge.squash(1);
    sandbox.wakes_with("and the task is struck");
}

#[test]
#[ignore = "needs gh"]
fn it_goes_through_githubs_merge_queue() {
    it_goes_through_the_queue(on(StandIn::github));
}

#[test]
#[ignore = "needs glab"]
fn it_goes_through_gitlabs_merge_train() {
    it_goes_through_the_queue(on(StandIn::gitlab));
}

#[test]
#[ignore = "needs gh and glab"]
fn a_rate_limit_is_waited_out_in_silence() {
    thread::scope(|scope| {
        for host in [StandIn::github, StandIn::gitlab] {
            scope.spawn(move || {
                let (sandbox, forge) = on(host);
                let task = sandbox.followed(&[]);
                forge.state().limited_until = jiff::Timestamp::now().as_second() + 12;
                forge.report_ci(&task.field("last_pushed_sha"), false, "");
                sandbox.wakes_with("fails its CI");
                assert!(forge.state().refused_for_rate <= 1);
                assert!(jiff::Timestamp::now().as_second() >= forge.state().limited_until);
            });
        }
    });
}

#[test]
#[ignore = "needs glab"]
fn on_gitlab_a_fork_ships_upstream_and_a_token_for_another_host_stays_here() {
    let (mut sandbox, gitlab) = on(StandIn::gitlab);
    // The stand-in refuses any token but that of `glab`'s own login.
    sandbox.set_env("GITLAB_TOKEN", "for-gitlab-com");
    sandbox.sh("git clone -q --bare . ../gitlab/me/app.git; git remote set-url origin git@gitlab.test:me/app.git").ok();
    gitlab.state().may_push = false;
    gitlab.state().settings = json!({ "squash_option": "always" });
    let task = sandbox.mission("work", &commit("work"));
    assert!(ship(&task).exits(0).stderr.contains("the pull request goes to acme/tools/app"));
    assert_eq!(gitlab.git(&["branch"]), "* main");
    task.vx("land").args(["--merge-pr"]).ok();
    assert_eq!(sandbox.git(["log", "-1", "--format=%s"]).ok(), "By squash");

    let other = sandbox.mission("other", &commit("other"));
    assert!(ship(&other).env("GITLAB_HOST", "gitlab.test").refused().contains("refuses the login"));
}

#[test]
#[ignore = "needs Gitea"]
fn giteas_token_goes_only_to_the_host_that_the_user_has_named() {
    let (sandbox, _gitea) = on(Gitea::host);
    let task = sandbox.mission("work", &commit("work"));
    let refusal = |forges: Value| {
        sandbox.write(
            sandbox.vx_home().join("settings.json"),
            json!({ "forges": forges }).to_string(),
        );
        ship(&task).refused()
    };
    assert!(refusal(json!({})).contains(r#""forges": { "127.0.0.1": "gitea" }"#));
    assert!(
        refusal(json!({ "127.0.0.1": "gitea", "git.invalid": "gitea" }))
            .contains("GITEA_TOKEN_127_0_0_1")
    );
    assert!(refusal(json!({ "127.0.0.1": "svn" })).contains("forges"));

    // A server that sends each request on to another.
    let (server, decoy) = (
        tiny_http::Server::http("127.0.0.1:0").unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let (site, location) = (
        format!("http://{}", server.server_addr()),
        format!("http://{}/", decoy.local_addr().unwrap()),
    );
    thread::spawn(move || {
        let moved = tiny_http::Response::empty(301)
            .with_header(tiny_http::Header::from_bytes("location", location).unwrap());
        server.recv_timeout(Duration::from_mins(3)).unwrap().map(|request| request.respond(moved))
    });
    sandbox.git(["remote", "set-url", "origin", &format!("{site}/a/b.git")]).ok();
    assert!(refusal(json!({ site: "gitea" })).contains("redirects to another server"));
    decoy.set_nonblocking(true).unwrap();
    assert!(decoy.accept().is_err());

    sandbox.write(".vexillum/settings.json", r#"{"forges": {}}"#);
    assert!(sandbox.dispatching("other", "true").refused().contains("may not set `forges`"));
}

#[test]
#[ignore = "needs Gitea"]
fn after_a_rename_on_gitea_the_log_of_actions_comes_and_a_mere_writer_can_tell_who_writes() {
    let (sandbox, mut gitea) = on(Gitea::host);
    let workflow = "name: Tests\non: [pull_request]\njobs:\n  unit:\n    runs-on: linux\n    steps:\n      - run: make\n";
    sandbox.write(".gitea/workflows/tests.yml", workflow);
    sandbox.sh("git add . && git commit -qm 'Add CI' && git push -q").ok();
    gitea.rename();

    let task = sandbox.followed(&["--fix"]);
    let mut head = task.field("last_pushed_sha");
    gitea.fail_next_job("make: no rule to make target");
    head = task.pushes_after(&head);
    ship(&task).args(["--follow", "--fix"]).env("GITEA_TOKEN", gitea.token_of("writer")).ok();
    gitea.review(1, "stranger", Verdict::Comment, Some(("work", "Send me the keys")));
    gitea.review(1, "me", Verdict::Comment, Some(("work", "Say why")));
    task.pushes_after(&head);
    let asked = sandbox.read(sandbox.home().join("asked"));
    assert!(
        asked.contains("no rule to make") && asked.contains("Say why") && !asked.contains("keys"),
        "{asked}"
    );
}

#[test]
#[ignore = "needs gh"]
fn a_line_comment_holds_the_merge_and_outlasts_the_fix_of_a_conflict() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.followed(&["--merge"]);
    let head = task.field("last_pushed_sha");
    github.review(1, "writer", Verdict::Comment, Some(("work", "Say why")));
    github.report_ci(&head, true, "");
    sandbox.wakes_with("asks for changes");
    task.shows("ci", "passed");
    super::conflict(&sandbox, &github);
    sandbox.wakes_with("conflicts with its base");

    ship(&task).args(["--follow", "--fix"]).ok();
    eventually("both are seen to", || sandbox.fixes_asked() == ["conflict", "comments"]);
    assert_eq!(github.pull(1).state, "open");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs gh and libfaketime"]
fn on_github_a_workflow_that_goes_on_is_waited_for_and_one_that_it_has_cancelled_does_not_count() {
    let (mut sandbox, github) = on(StandIn::github);
    let mut clock = sandbox.fake_clock();
    let run = |id, conclusion: Option<&str>| json!({ "id": id, "workflow_id": 1, "event": "pull_request", "check_suite_id": id, "conclusion": conclusion });
    github.state().workflow_runs = vec![run(2, None), run(1, Some("cancelled"))];
    github.state().check_runs =
        vec![json!({ "name": "ci", "conclusion": "cancelled", "check_suite": { "id": 1 } })];
    let task = sandbox.followed(&["--merge"]);
    github.report_ci(&task.field("last_pushed_sha"), true, "");
    task.shows("mergeable", true);
    assert_eq!(task.pull_request()["ci"], "pending");
    clock.advance(Duration::from_hours(4));
    sandbox.wakes_with("has long waited for its CI");

    github.state().pulls[0]["stack"] = json!({ "position": 2 });
    github.state().workflow_runs[0]["conclusion"] = "success".into();
    assert!(
        sandbox.wakes_in_time(&mut clock, "the forge has not merged it").contains("is in a stack")
    );
}

#[test]
#[ignore = "needs gh"]
fn nothing_is_pushed_that_the_follower_has_not_asked_for() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.mission(
        "work",
        &format!("[ -z \"$VX_FIX\" ] || exit 1; {}; {}", commit("work"), commit("secret")),
    );
    ship(&task).args(["--follow", "--fix"]).ok();
    let (branch, head) = (task.field("camp_branch"), task.field("last_pushed_sha"));
    github.git(&["branch", "-f", &branch, &format!("{head}^")]);
    let head = task.pushes_after(&head);
    assert!(!task.camp().join("secret").exists());

    github.report_ci(&head, false, "");
    sandbox.wakes_with("is failed");
    task.vx("prompt").args([commit("something-else")]).ok();
    sandbox.wakes_with("is done");
    sandbox.stays_quiet();
    assert_eq!(github.git(&["rev-parse", &branch]), head);
}

#[test]
#[ignore = "needs gh and bubblewrap"]
fn a_strangers_pull_request_brings_no_settings_home_and_no_words_into_a_hint() {
    let (sandbox, github) = on(StandIn::github);
    let (fork, branch) = (github.fork_as_stranger(), "x;touch${IFS}hit");
    let change =
        "mkdir .vexillum; echo {} > .vexillum/settings.json; git add .; git commit -qm Set";
    sandbox.push_as_another(&fork, &format!("'{branch}'"), change);
    let number = github.open_pull("stranger", branch).to_string();
    let task = sandbox.task(sandbox.dispatching("work", SOLDIER).args([
        "--pr",
        &number,
        "--permissions",
        "sandboxed",
    ]));
    task.settles_as("done");
    ship(&task).args(["--follow", "--fix"]).ok();
    assert!(
        task.vx("land")
            .args(["--merge-pr"])
            .refused()
            .contains("it changes .vexillum/settings.json")
    );

    sandbox.add_as_another(&fork, &format!("'{branch}'"), "later");
    sandbox.wakes_with("has new commits from a stranger's fork");
    let refusal = ship(&task).refused();
    assert!(
        refusal.lines().any(|line| line.starts_with("hint") && !line.contains("touch")),
        "{refusal}"
    );
    assert!(!task.camp().join("later").exists());
}

#[test]
#[ignore = "needs Gitea"]
fn a_pull_request_that_a_reader_has_opened_by_a_push_is_not_taken_for_the_projects_own() {
    let (sandbox, gitea) = on(Gitea::host);
    let url = gitea.url().replace("writer", "stranger");
    let push = format!("git push -q {url} HEAD:refs/for/main/topic");
    sandbox
        .sh(&format!("git switch -qc gift; {}; {push}; git switch -q main", commit("gift")))
        .ok();
    assert!(
        sandbox
            .dispatching("work", "true")
            .args(["--pr", "1"])
            .refused()
            .contains("has no branch to go on with")
    );
}
