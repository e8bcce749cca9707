//! What only some forges have.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{SOLDIER, on, ship};
use crate::support::forge::{Forge, Gitea, StandIn, Verdict};
use crate::support::{Sandbox, TaskRef, commit, eventually};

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
#[cfg(target_os = "linux")]
#[ignore = "needs gh"]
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
#[cfg(target_os = "linux")]
#[ignore = "needs gh"]
fn a_pull_request_that_has_passed_and_stays_blocked_is_told_of_and_merged_once_it_can_be() {
    let (mut sandbox, github) = on(StandIn::github);
    let mut clock = sandbox.fake_clock();
    github.protect();
    let task = sandbox.followed(&["--merge"]);
    github.report_ci(&task.field("last_pushed_sha"), true, "");
    task.shows("ci", "passed");

    clock.advance(Duration::from_hours(4));

    sandbox.wakes_with("its base still wants a review");
    github.review(1, "writer", Verdict::Approve, None);
    sandbox.wakes_in_time(&mut clock, "the task is struck");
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

#[test]
#[ignore = "needs gh"]
fn on_github_a_look_that_finds_no_change_is_not_counted() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.followed(&[]);
    task.shows("mergeable", true);
    let counts = || {
        let state = github.state();
        (state.counted, state.unchanged)
    };
    let (counted, unchanged) = counts();
    eventually("it has looked again", || counts().1 > unchanged + 5);
    assert_eq!(counts().0, counted);
}

#[test]
#[ignore = "needs Gitea"]
fn on_gitea_a_merge_that_has_left_its_pull_request_open_is_finished() {
    let (sandbox, gitea) = on(Gitea::host);
    let leave_open = |task: &TaskRef, merge: &str| {
        let script = format!("git fetch -q {} {}; {merge}", gitea.url(), task.field("camp_branch"));
        sandbox.push_as_another(&gitea.url(), "main", &script);
    };
    let squash = "git merge -q --squash FETCH_HEAD; git commit -qm Squashed";
    let [merged, squashed, reverted] = ["merged", "squashed", "reverted"].map(|name| {
        let two_commits = format!("{}; {}", commit(name), commit(&format!("{name}-too")));
        let task = sandbox.mission(name, &two_commits);
        ship(&task).ok();
        task
    });

    sandbox.sh(&commit("unpushed")).ok();
    ship(&merged).args(["--follow", "--merge"]).ok();
    leave_open(&merged, "git merge -q --no-ff --no-edit FETCH_HEAD");
    sandbox.wakes_with("main cannot follow");
    sandbox.git(["reset", "--hard", "HEAD~"]).ok();
    merged.vx("land").args(["--merge-pr", "--strike"]).ok();

    ship(&squashed).args(["--follow"]).ok();
    leave_open(&squashed, squash);
    sandbox.wakes_with("#2 is merged");
    let said = squashed.vx("land").args(["--merge-pr", "--squash"]).exits(0).stderr;
    assert!(said.contains("in main already, and had left it open; it is closed now"), "{said}");
    assert_eq!(sandbox.git(["log", "-1", "--format=%s"]).ok(), "Squashed");

    leave_open(&reverted, &format!("{squash}; git revert --no-edit HEAD"));
    reverted.vx("land").args(["--merge-pr"]).ok();

    assert_eq!([1, 2, 3].map(|number| gitea.pull(number).state), ["closed", "closed", "merged"]);
    sandbox.sh("ls merged squashed reverted").ok();
}
