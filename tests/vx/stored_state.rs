//! What an earlier release left on disk still works. See `fixtures/README.md`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::forum::{Address, sending};
use crate::support::tools::in_project;
use crate::support::{Sandbox, commit};

const PAGE: &str = ".vexillum/forum/plan.html";

fn unpacked(version: &str) -> Sandbox {
    let (sandbox, fixture) =
        (Sandbox::without_repo(), in_project(&format!("fixtures/state-{version}")));
    let history = fs::read(fixture.join("repository.fast-export")).unwrap();
    sandbox.sh("git init -q; git fast-import --quiet; git reset -q --hard").stdin(history).ok();

    let session = hex::encode(&Sha256::digest(sandbox.repo.join(PAGE).to_str().unwrap())[..8]);
    let fill = |text: &str| {
        text.replace("@ROOT@", sandbox.root().to_str().unwrap()).replace("@SESSION@", &session)
    };
    let places = [
        ("git-dir", sandbox.repo.join(".git")),
        ("app", sandbox.repo.clone()),
        ("home", sandbox.vx_home()),
    ];
    for (folder, place) in places {
        let files = WalkDir::new(fixture.join(folder)).into_iter().map(Result::unwrap);
        for file in files.filter(|file| file.file_type().is_file()) {
            let name = file.path().strip_prefix(fixture.join(folder)).unwrap();
            let (path, text) =
                (place.join(fill(name.to_str().unwrap())), fill(&sandbox.read(file.path())));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if path.extension() == Some("link".as_ref()) {
                symlink(text.trim_end(), path.with_extension("")).unwrap();
            } else {
                fs::write(path, text).unwrap();
            }
        }
    }
    let check_out_camps = r#"chmod +x .git/hooks/pre-commit
        for registration in "$PWD"/.git/worktrees/*; do
            camp=$(dirname "$(cat "$registration/gitdir")"); mkdir -p "$camp"; cd "$camp"
            echo "gitdir: $registration" > .git
            git read-tree HEAD; git ls-files -z --deleted | git checkout-index -uz --stdin
        done"#;
    sandbox.sh(check_out_camps).ok();
    sandbox
}

#[test]
fn each_task_of_0_1_is_as_it_was_left_and_its_wake_still_comes() {
    let sandbox = unpacked("0.1.0");

    let status = sandbox.vx(["status", "--all", "--json"]).exits(0);
    assert!(!status.stderr.contains("warning"), "{status}");
    let tasks = status.json()["tasks"].take();
    assert_eq!(tasks.as_array().unwrap().len(), 11);
    for task in tasks.as_array().unwrap() {
        // Each is named after the status that it had.
        let expected = match task["name"].as_str().unwrap() {
            "running" | "pending" => "interrupted",
            "scout" => "done",
            name => name,
        };
        assert_eq!(task["status"], expected, "{task:#}");
    }
    let told = sandbox.vx(["sentinel", "drain"]).ok();
    for news in [
        "mission done",
        "scout scout",
        "mission blocked",
        "mission failed",
        "mission unconfirmed",
        "mission running",
        "mission pending",
        PAGE,
    ] {
        assert!(told.contains(news), "{news}:\n{told}");
    }
    assert_eq!(sandbox.vx(["pending"]).json()["pending"][0]["text"], "Keep the v1 API?");
    assert!(sandbox.vx(["log", "failed"]).ok().contains("No luck."));
    assert!(sandbox.vx(["status", "shipped"]).ok().contains("/pull/1"));
    let findings = sandbox.vx(["doctor", "--json"]).run().json()["findings"].take();
    let mut state =
        findings.as_array().unwrap().iter().filter(|finding| finding["topic"] == "state");
    assert!(state.all(|finding| finding["level"] == "ok"), "{findings:#}");
}

#[test]
fn the_work_of_0_1_can_be_finished() {
    let sandbox = unpacked("0.1.0");
    sandbox.release("home/go");

    sandbox
        .sh("vx restore struck; vx land done; vx decide blocked 2; vx resume --all
         set -- blocked failed interrupted running pending struck
         vx wait --timeout 3m $*; vx land --commit $* unconfirmed")
        .ok();

    let files = "cat README colour draft half staged loose first second failed interrupted running pending struck";
    assert_eq!(
        sandbox.sh(files).ok().replace('\n', " "),
        "hello edited blue draft half staged loose first second failed interrupted running pending struck"
    );
    assert_eq!(
        sandbox.sh("cat $VX_HOME/projects/*/reports/*").ok(),
        "The build is slow in the linker."
    );
    sandbox.sh("vx strike --landed; vx strike scout").ok();
    sandbox.mission("new", &commit("new")).vx("land").ok();
    assert_eq!(sandbox.git(["status", "--porcelain"]).ok(), "");
}

#[test]
fn a_review_of_0_1_goes_on() {
    let sandbox = unpacked("0.1.0");
    assert_eq!(sandbox.inbox()[0]["prompt"], "Start with the API.");

    let mut tab = Address::opened_by(sandbox.vx(["forum", PAGE])).tab();

    assert!(tab.state.to_string().contains("I will."), "{}", tab.state);
    let queued = tab.state["queue"][0].clone();
    assert_eq!(tab.edit(&sending(&[queued], "general", false)), json!([]));
    sandbox.await_success("vx forum inbox | grep -F 'And the docs?'");
}

#[test]
fn a_project_that_0_1_set_up_can_be_upgraded_and_uninstalled() {
    let sandbox = unpacked("0.1.0");
    assert!(sandbox.vx(["yolo", "status"]).ok().contains("is on"));

    sandbox.sh("vx upgrade --yes; vx upgrade --check; vx check; vx models").ok();
    let tasks = sandbox.vx(["status"]).json()["tasks"].take();
    for task in tasks.as_array().unwrap() {
        sandbox.vx(["strike", "--discard", task["id"].as_str().unwrap()]).ok();
    }
    sandbox.vx(["uninstall", "--yes"]).ok();

    for gone in ["AGENTS.md", "CLAUDE.md", ".claude", ".pi", ".opencode", ".git/hooks/pre-commit"] {
        assert!(!sandbox.repo.join(gone).exists(), "{gone}");
    }
}
