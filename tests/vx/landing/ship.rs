//! `vx ship`, and what follows it: the push and the pull request.

use serde_json::json;

use crate::support::forge::StandIn;
use crate::support::{Call, Sandbox, TaskRef, commit, eventually};

pub fn hosted() -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new();
    let github = StandIn::github(&mut sandbox);
    (sandbox, github)
}

pub fn ship(task: &TaskRef) -> Call {
    task.vx("ship").args(["--no-review"])
}

pub fn follow_up(task: &TaskRef, script: &str) {
    task.vx("prompt").args([script]).ok();
    task.settles_as("done");
}

/// A script with which somebody else adds the file `name` to `branch` on GitHub.
fn intrusion(sandbox: &Sandbox, branch: &str, name: &str) -> String {
    let clone = sandbox.root().join(name).display().to_string();
    let url = "git@github.localhost:acme/app.git";
    let clone = format!(
        "git clone -q {url} {clone}; cd {clone}; git switch -q {branch} || git switch -qc {branch}"
    );
    format!("(unset GIT_DIR; {clone}; {}; git push -q origin HEAD)", commit(name))
}

#[test]
#[ignore = "needs gh"]
fn it_pushes_the_checked_commit_and_opens_one_pull_request_that_it_keeps_up_to_date() {
    let (sandbox, github) = hosted();
    sandbox.require(&["test ! -e bad"]);
    let message =
        r#"git commit -q --amend -m 'Add work' -m "See $PWD/work, $VX_PROJECT and $HOME/x.""#;
    let task =
        sandbox.mission("work", &format!("{}; {message}; git tag -am Tag tag", commit("work")));
    sandbox.git(["config", "push.followTags", "true"]).ok();
    let branch = task.field("camp_branch");

    let url = "http://github.localhost/acme/app/pull/1";
    let first = sandbox.id_of(&branch);
    assert_eq!(
        ship(&task).args(["--draft"]).json()["shipped"],
        json!({
            "id": task.id, "name": "work", "pr_url": url, "created": true, "commit": first,
            "checks": 1, "flaky": false, "findings": null, "rounds": 0,
        })
    );
    assert_eq!(
        ["status", "pr_url", "last_pushed_sha"].map(|name| task.field(name)),
        ["shipped", url, &first]
    );
    let pull = &github.pulls()[0];
    assert_eq!(
        json!([pull["title"], pull["draft"], pull["base"]["ref"]]),
        json!(["Add work", true, "main"])
    );
    assert!(pull["body"].as_str().unwrap().starts_with("See work, . and ~/x.\n"), "{pull:#}");
    assert_eq!(github.git(&["tag"]), "");
    assert!(task.vx("land").refused().contains("`vx land --merge-pr work` merges that"));

    follow_up(&task, &commit("bad"));
    assert!(ship(&task).refused().contains("the check `test ! -e bad`"));
    assert_eq!(github.git(&["rev-parse", &branch]), first);
    assert_eq!(sandbox.vx(["land", "--all"]).json()["refused"], json!([]));

    follow_up(
        &task,
        &format!("git reset -q --hard HEAD~2; {}; {}", commit("anew"), commit("more")),
    );
    assert_eq!(ship(&task).ok(), format!("Updated the pull request of work: {url}"));
    assert_eq!(github.git(&["rev-parse", &branch]), sandbox.id_of(&branch));
    assert!(github.pulls()[0]["body"].as_str().unwrap().starts_with("- Add anew\n- Add more\n"));

    let edited = format!("By hand. {}", github.pulls()[0]["body"].as_str().unwrap());
    github.state().pulls[0]["body"] = edited.as_str().into();
    ship(&task).ok();
    assert_eq!((github.pulls().len(), &github.pulls()[0]["body"]), (1, &json!(edited)));
}

#[test]
#[ignore = "needs gh"]
fn a_title_and_a_body_full_of_shell_syntax_arrive_as_text() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("work"));
    for round in ["new", "update"] {
        let title = format!("--{round} $(touch hit) `touch hit`; \"'{{owner}}\\");
        let body = format!("@README\n-F {round}=$HOME && touch hit | ñ\r\n\t*");
        ship(&task).args(["--title", &title, "--body", &body]).ok();
        let pull = &github.pulls()[0];
        assert_eq!((&pull["title"], &pull["body"]), (&json!(title), &json!(body)));
    }
    assert_eq!(sandbox.sh("find . -name hit").within(sandbox.root()).ok(), "");
}

#[test]
#[ignore = "needs gh"]
fn a_push_never_overwrites_the_commit_of_somebody_else() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("work"));
    let branch = task.field("camp_branch");
    let newest = || github.git(&["log", "-1", "--format=%s", &branch]);
    let take_in =
        || sandbox.git(["pull", "-q", "--rebase", "origin", &branch]).within(task.camp()).ok();

    // Before the first push; and fetching it does not make it ours.
    sandbox.sh(&format!("{}; git fetch -q", intrusion(&sandbox, &branch, "first"))).ok();
    assert!(ship(&task).refused().contains("somebody else has pushed"));
    assert_eq!(newest(), "Add first");
    take_in();
    ship(&task).ok();

    // During the checks.
    follow_up(&task, &commit("more"));
    sandbox.require(&[&intrusion(&sandbox, &branch, "second")]);
    assert!(ship(&task).refused().contains("somebody else has pushed"));
    assert_eq!(newest(), "Add second");
    sandbox.require(&[]);
    take_in();

    // After vx's last look, when only the lease can tell.
    let sneak = intrusion(&sandbox, &branch, "third");
    sandbox.write(
        sandbox.root().join("receive"),
        format!("{sneak} >&2 </dev/null; exec git-receive-pack \"$@\""),
    );
    sandbox.git(["config", "remote.origin.receivepack", "sh ../receive"]).ok();
    assert!(ship(&task).refused().contains("stale info"));
    assert_eq!(newest(), "Add third");
}

#[test]
#[ignore = "needs gh"]
fn a_ship_that_is_cut_off_after_its_push_is_finished_by_the_next() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("work"));
    let hook = github.bare.join("hooks/post-receive");
    let pid = sandbox.root().join("pid").display().to_string();
    sandbox.write(&hook, format!("#!/bin/sh\nrm \"$0\"; kill -9 $(cat {pid})\n"));
    sandbox.call("chmod").args(["+x"]).args([&hook]).ok();
    assert_eq!(
        sandbox.sh(&format!("echo $$ > {pid}; exec vx ship work --no-review")).run().code,
        None
    );

    follow_up(&task, "git commit -q --amend -m Reworded");
    github.state().objection = Some("Drafts are not supported here.");
    let refusal = ship(&task).refused();
    assert!(
        refusal.contains("its branch is pushed") && refusal.contains("Drafts are not"),
        "{refusal}"
    );
    github.state().objection = None;
    ship(&task).ok();
    assert_eq!(github.pulls()[0]["title"], "Reworded");
}

#[test]
#[ignore = "needs gh"]
fn what_is_missing_is_found_before_the_checks() {
    let (sandbox, github) = hosted();
    sandbox.require(&["touch $HOME/checked"]);
    let task = sandbox.mission("work", &commit("work"));
    let refused = |call: Call, words: &str| {
        let refusal = call.refused();
        assert!(refusal.contains(words), "{refusal}");
    };
    refused(ship(&task).env("GH_TOKEN", "stale"), "Bad credentials");
    refused(ship(&task).env("GH_TOKEN", ""), "`gh auth login` logs in");
    refused(ship(&task).env("GIT_SSH_COMMAND", "false"), "cannot reach the remote origin");
    refused(task.vx("ship"), "there is no reviewer: the claude harness needs `claude`");
    let models = json!({ "profiles": { "review": { "harness": "opencode" } } });
    sandbox.write(sandbox.vx_home().join("models.json"), models.to_string());
    refused(task.vx("ship"), "the opencode harness has no read-only mode");
    github.git(&["branch", "-m", "main", "trunk"]);
    refused(ship(&task), "origin has no branch main");
    std::fs::remove_file(sandbox.root().join("bin/gh")).unwrap();
    refused(ship(&task), "need GitHub's `gh`");
    sandbox.git(["remote", "remove", "origin"]).ok();
    refused(ship(&task), "no remote to push to");
    assert!(!sandbox.home().join("checked").exists());
}

#[test]
#[ignore = "needs gh"]
fn merge_pr_merges_in_a_way_that_is_allowed_and_brings_the_base_up() {
    let (sandbox, github) = hosted();
    let [one, two, three] =
        ["one", "two", "three"].map(|name| sandbox.mission(name, &commit(name)));
    assert!(one.vx("land").args(["--merge-pr"]).refused().contains("it has no pull request"));
    let merge = |task: &TaskRef| {
        ship(task).ok();
        task.vx("land").args(["--merge-pr", "--strike"])
    };
    sandbox.write("README", "edited\n");
    merge(&one).ok();
    merge(&two).args(["--squash"]).ok();
    github.state().settings = json!({ "allow_merge_commit": false, "allow_squash_merge": false });
    merge(&three).ok();

    assert_eq!(sandbox.id_of("main"), github.git(&["rev-parse", "main"]));
    assert_eq!(sandbox.git(["log", "-3", "--format=%s"]).ok(), "By rebase\nBy squash\nBy merge");
    assert_eq!(sandbox.sh("cat README one two three").ok(), "edited\none\ntwo\nthree");
    assert_eq!(three.field("status"), "struck");
}

#[test]
#[ignore = "needs gh"]
fn merge_pr_merges_only_what_was_shipped_and_loses_no_local_commit() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("work"));
    let merge = || task.vx("land").args(["--merge-pr"]);
    ship(&task).ok();
    follow_up(&task, &commit("more"));
    assert!(merge().refused().contains("has changed since it was shipped"));
    ship(&task).ok();
    github.git(&["branch", "release", "main"]);
    github.state().pulls[0]["base"]["ref"] = "release".into();
    assert!(merge().refused().contains("now goes into release"));
    github.state().pulls[0]["base"]["ref"] = "main".into();
    sandbox.sh(&intrusion(&sandbox, &task.field("camp_branch"), "theirs")).ok();
    assert!(merge().refused().contains("has commits that were not shipped from here"));

    github.merge(1, "squash");
    sandbox.sh(&commit("local")).ok();
    assert!(merge().refused().contains("is merged, but main cannot follow"));
    sandbox.git(["pull", "-q", "--rebase"]).ok();
    merge().ok();
    assert_eq!(sandbox.subjects_on("main"), ["By squash", "Add local"]);
    assert_eq!(task.field("status"), "landed");
}

#[test]
#[ignore = "needs gh"]
fn strike_knows_a_pull_request_that_was_merged_elsewhere() {
    let (sandbox, github) = hosted();
    let [merged, squashed, outgrown, open] =
        ["merged", "squashed", "outgrown", "open"].map(|name| {
            let task = sandbox
                .mission(name, &format!("{}; {}", commit(name), commit(&format!("{name}-2"))));
            ship(&task).ok();
            task
        });
    sandbox.sh(&intrusion(&sandbox, &squashed.field("camp_branch"), "theirs")).ok();
    for (number, method) in [(1, "merge"), (2, "squash"), (3, "squash")] {
        github.merge(number, method);
    }
    follow_up(&outgrown, &commit("afterthought"));

    let offline = merged.vx("strike").env("GH_TOKEN", "stale").refused();
    assert!(offline.contains("cannot tell whether"), "{offline}");
    merged.vx("strike").ok();
    assert_eq!(sandbox.vx(["strike", "--landed"]).json()["struck"][0]["name"], "squashed");
    assert!(
        outgrown.vx("strike").refused().contains("1 commit that main lacks: \"Add afterthought\"")
    );
    assert!(open.vx("strike").refused().contains("2 commits"));
}

#[test]
#[ignore = "needs gh"]
fn from_a_fork_the_branch_goes_to_the_fork_and_the_pull_request_upstream() {
    let (sandbox, github) = hosted();
    let fork = "git clone -q --bare . ../github/me/app.git; git remote rename origin upstream
        git remote add origin git@github.localhost:me/app.git; git config remote.pushDefault origin";
    sandbox.sh(&format!("{fork}; {}", commit("unpushed"))).ok();
    let task = sandbox.mission("work", &commit("work"));

    let warning = ship(&task).exits(0).stderr;
    assert!(warning.contains("will also hold 1 commit of main that upstream lacks"), "{warning}");
    assert_eq!(github.pulls()[0]["head"]["label"], format!("me:{}", task.field("camp_branch")));
    assert_eq!(github.git(&["branch"]), "* main");
    task.vx("land").args(["--merge-pr"]).ok();
    assert_eq!(sandbox.read("work"), "work\n");
}

#[test]
#[ignore = "needs gh"]
fn a_follower_of_a_shipped_mission_starts_only_once_the_local_base_has_its_work() {
    let (sandbox, github) = hosted();
    let follower_of = |name: &str| {
        ship(&sandbox.mission(name, &commit(name))).ok();
        let script = format!("cat {name}");
        sandbox.task(sandbox.dispatching(&format!("after-{name}"), &script).args(["--after", name]))
    };
    let follower = follower_of("here");
    sandbox.vx(["land", "here", "--merge-pr"]).ok();
    assert_eq!(follower.settles_as("unconfirmed")["output"], "here");

    let follower = follower_of("there");
    // With this edit in it, the squash no longer looks like the mission's work.
    let branch = sandbox.vx(["status", "there"]).json()["tasks"][0]["camp_branch"].take();
    let edit = intrusion(&sandbox, branch.as_str().unwrap(), "there");
    sandbox.sh(&edit.replace("echo there", "echo edited")).ok();
    github.merge(2, "squash");
    sandbox.vx(["sentinel", "drain"]).ok();
    sandbox.vx(["strike", "there"]).ok();
    let wake = sandbox.vx(["sentinel", "await"]).exits(2).stderr;
    assert!(wake.contains("is pending: cannot start until main is pulled"), "{wake}");
    assert!(sandbox.vx(["land", "there"]).refused().contains("main is behind"));

    sandbox.git(["pull", "-q"]).ok();
    eventually("it starts", || follower.field("status") != "pending");
    assert_eq!(follower.settles_as("unconfirmed")["output"], "edited");
}

#[test]
#[ignore = "needs gh"]
fn a_mission_lands_locally_only_once_its_pull_request_is_closed() {
    let (sandbox, github) = hosted();
    sandbox.vx(["yolo", "on"]).ok();
    let [shipped, revised] =
        ["shipped", "revised"].map(|name| sandbox.mission(name, &commit(name)));
    for task in [&shipped, &revised] {
        ship(task).ok();
    }
    follow_up(&revised, &commit("more"));

    let wake = sandbox.vx(["sentinel", "await"]).exits(2).stderr;
    assert!(wake.contains("`vx ship revised` updates") && !wake.contains("yolo"), "{wake}");
    assert!(sandbox.vx(["status"]).ok().contains("vx ship revised"));
    for (index, task) in [&shipped, &revised].into_iter().enumerate() {
        assert!(task.vx("land").refused().contains("it is shipped, as"));
        github.state().pulls[index]["state"] = "closed".into();
        task.vx("land").ok();
        assert!(task.record()["pr_url"].is_null());
    }
    assert_eq!(sandbox.subjects_on("main"), ["Add shipped", "Add revised", "Add more"]);
}

#[test]
#[ignore = "needs gh"]
fn checks_that_have_passed_run_again_only_on_request() {
    let (sandbox, _github) = hosted();
    sandbox.require(&["printf x >> $HOME/runs"]);
    let task = sandbox.mission("work", &commit("work"));
    task.vx("verify").ok();

    for (flag, runs) in [(None, "x"), (Some("--recheck"), "xx")] {
        assert_eq!(ship(&task).args(flag).json()["shipped"]["checks"], 1);
        assert_eq!(sandbox.read(sandbox.home().join("runs")), runs);
    }
}
