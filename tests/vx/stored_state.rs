//! What an earlier release left on disk still works. See `fixtures/README.md`.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::released::stand_ins;
use crate::support::forum::{Address, sending};
use crate::support::tools::in_project;
use crate::support::{Sandbox, commit};

const PAGE: &str = ".vexillum/forum/plan.html";
const VERSIONS: [&str; 2] = ["0.1.0", "0.2.0"];

/// Each is named after the status that it had.
const IN_EVERY_VERSION: &str =
    "landed shipped done scout blocked failed unconfirmed interrupted running pending struck";

/// Every copy has the same task ids, by which `vx` finds the processes to end. So only one is in use
/// at a time.
struct Unpacked {
    // First, so that its processes have ended before the next copy is made.
    sandbox: Sandbox,
    _only_copy: MutexGuard<'static, ()>,
}

impl Deref for Unpacked {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

fn unpacked(version: &str) -> Unpacked {
    static IN_USE: Mutex<()> = Mutex::new(());
    let only_copy = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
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
        ("far", sandbox.root().join("far/.vexillum")),
    ];
    for (folder, place) in places.into_iter().filter(|(folder, _)| fixture.join(folder).exists()) {
        let files = WalkDir::new(fixture.join(folder)).into_iter().map(Result::unwrap);
        for file in files.filter(|file| file.file_type().is_file()) {
            let name = file.path().strip_prefix(fixture.join(folder)).unwrap();
            let path = place.join(fill(name.to_str().unwrap()).replace("@GIT@", ".git"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match String::from_utf8(fs::read(file.path()).unwrap()) {
                _ if path.ends_with("@EMPTY@") => Ok(()),
                Ok(text) if path.extension() == Some("link".as_ref()) => {
                    symlink(fill(text.trim_end()), path.with_extension(""))
                }
                Ok(text) => fs::write(path, fill(&text)),
                Err(binary) => fs::write(path, binary.as_bytes()),
            }
            .unwrap();
        }
    }
    let check_out_camps = r#"chmod +x .git/hooks/pre-commit
        for registration in "$PWD"/.git/worktrees/* "$PWD"/../far/.vexillum/guests/*/repositories/*/app/.git/worktrees/*; do
            [ -d "$registration" ] || continue
            camp=$(dirname "$(cat "$registration/gitdir")"); mkdir -p "$camp"; cd "$camp"
            echo "gitdir: $registration" > .git
            git read-tree HEAD; git ls-files -z --deleted | git checkout-index -uz --stdin
        done"#;
    sandbox.sh(check_out_camps).ok();
    stand_ins::install_ssh(&sandbox);
    Unpacked { sandbox, _only_copy: only_copy }
}

#[test]
fn each_task_is_as_it_was_left_and_its_wake_still_comes() {
    for sandbox in VERSIONS.into_iter().map(unpacked) {
        let status = sandbox.vx(["status", "--all", "--json"]).exits(0);
        assert!(!status.stderr.contains("warning"), "{status}");
        let tasks = status.json()["tasks"].take();
        for name in IN_EVERY_VERSION.split(' ') {
            let task =
                tasks.as_array().unwrap().iter().find(|task| task["name"] == name).expect(name);
            let expected = match name {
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
}

#[test]
fn the_work_can_be_finished() {
    for sandbox in VERSIONS.into_iter().map(unpacked) {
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
}

#[test]
fn a_review_goes_on() {
    for sandbox in VERSIONS.into_iter().map(unpacked) {
        assert_eq!(sandbox.inbox()[0]["prompt"], "Start with the API.");

        let mut tab = Address::opened_by(sandbox.vx(["forum", PAGE])).tab();

        assert!(tab.state.to_string().contains("I will."), "{}", tab.state);
        let queued = tab.state["queue"][0].clone();
        assert_eq!(tab.edit(&sending(&[queued], "general", false)), json!([]));
        sandbox.await_success("vx forum inbox | grep -F 'And the docs?'");
    }
}

#[test]
fn the_project_can_be_upgraded_and_uninstalled() {
    for sandbox in VERSIONS.into_iter().map(unpacked) {
        assert!(sandbox.vx(["yolo", "status"]).ok().contains("is on"));

        sandbox.sh("vx upgrade --yes; vx upgrade --check; vx check; vx models").ok();
        let tasks = sandbox.vx(["status"]).json()["tasks"].take();
        for task in tasks.as_array().unwrap() {
            sandbox.vx(["strike", "--discard", task["id"].as_str().unwrap()]).ok();
        }
        sandbox.vx(["uninstall", "--yes"]).ok();

        for gone in
            ["AGENTS.md", "CLAUDE.md", ".claude", ".pi", ".opencode", ".git/hooks/pre-commit"]
        {
            assert!(!sandbox.repo.join(gone).exists(), "{gone}");
        }
    }
}

#[test]
fn the_stack_the_tries_the_companion_and_the_budget_of_0_2_go_on() {
    let sandbox = unpacked("0.2.0");
    sandbox.release("home/go");
    let task = |name| sandbox.vx(["status", name]).json()["tasks"][0].take();
    assert_eq!(task("child")["parent"], task("parent")["id"]);
    assert_eq!(task("companion")["with"], task("agent")["id"]);
    assert_eq!(task("parent")["checks"]["state"], "passed");
    assert_eq!(sandbox.vx(["usage", "--since", "36500d"]).json()["total"]["cost_usd"], 0.25);

    sandbox
        .sh("vx pick try-2; vx decide spent more; vx wait spent --timeout 3m
             vx land agent companion --together; vx land parent child try-2 spent --batch --strike")
        .ok();

    let files = "agent companion parent child try spent";
    assert_eq!(sandbox.sh(&format!("cat {files}")).ok().replace('\n', " "), files);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_sandboxed_and_the_remote_soldier_of_0_2_go_on() {
    let sandbox = unpacked("0.2.0");

    for name in ["sandboxed", "remote"] {
        let more = format!("test -e {name} && echo $HOME > {name} && git commit -qam More");
        sandbox.vx(["prompt", name, &more]).ok();
        sandbox.sh(&format!("vx wait {name} --timeout 3m; vx land {name} --strike")).ok();
    }

    assert!(sandbox.read("sandboxed").ends_with(".sandbox/home\n"));
    assert!(sandbox.read("remote").ends_with("/far\n"));
}
