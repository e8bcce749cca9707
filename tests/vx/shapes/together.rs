//! A change across two repositories: `--with`, and `land --together`.

use std::path::PathBuf;

use serde_json::json;

use crate::support::{Outcome, Sandbox, TaskRef, commit};

/// The app's check passes only if it has the same `api` as the library.
const SAME_API: &str = r#"cmp api "${VX_WITH:-../library}/api""#;

struct Pair<'a> {
    library: PathBuf,
    lib: TaskRef<'a>,
    app: TaskRef<'a>,
}

fn set_api(version: u32) -> String {
    format!("echo {version} > api; git add api; git commit -qm 'Use {version}'")
}

fn pair<'a>(sandbox: &'a Sandbox, app_script: &str) -> Pair<'a> {
    let library = sandbox.make_repo("library");
    sandbox.write(".vexillum/settings.json", json!({ "checks": [SAME_API] }).to_string());
    sandbox.sh("git add .; git commit -qm Check").ok();
    let lib =
        sandbox.task(sandbox.dispatching("lib", &set_api(2)).args(["--project"]).args([&library]));
    let app =
        sandbox.task(sandbox.dispatching("app", app_script).args(["--with", "lib", "--verify"]));
    app.settles_as("done");
    Pair { library, lib, app }
}

impl Pair<'_> {
    /// Everything is killed once the library's base has moved.
    fn land_half(&self, sandbox: &Sandbox) {
        let filter = format!("touch $HOME/between; {}", sandbox.held("filter", "cat"));
        sandbox.git(["config", "filter.slow.smudge", &filter]).ok();
        sandbox.write(".git/info/attributes", "api filter=slow\n");
        let land = sandbox.vx(["land", "lib", "app", "--together"]).spawn();
        sandbox.await_success("test -e ~/between");
        sandbox.kill_all();
        drop(Outcome::from(land));
        sandbox.release("filter");
        assert_eq!(self.apis(sandbox), ["2\n", ""]);
    }

    fn apis(&self, sandbox: &Sandbox) -> [String; 2] {
        [&self.library, &sandbox.repo]
            .map(|repo| sandbox.git(["show", "main:api"]).within(repo).run().stdout)
    }
}

#[test]
fn a_task_starts_once_its_companion_in_any_project_is_done_and_that_camp_is_kept() {
    let sandbox = Sandbox::new();
    let library = sandbox.make_repo("library");
    sandbox.configure(
        &json!({ "setup": [{ "run": "echo ${VX_WITH:-none} >> ~/set-up", "inputs": ["README"] }] }),
    );
    let there = |args: &[&str]| sandbox.vx(args).within(&library);
    sandbox.dispatching("lib", &sandbox.held("go", &set_api(2))).within(&library).ok();
    let script = "cp $VX_WITH/api .; git add api; git commit -qm Follow";
    let app = sandbox.task(sandbox.dispatching("app", script).args(["--with", "lib"]));
    assert_eq!(app.field("reason"), "waits for lib to be done");

    sandbox.release("go");

    app.settles_as("done");
    let camp = there(&["path", "lib"]).ok();
    assert!(sandbox.read(sandbox.home().join("set-up")).ends_with(&format!("{camp}\n")));
    sandbox.refuses(app.vx("land"), "`vx land lib app --together`");
    there(&["land", "lib"]).ok();
    assert!(there(&["strike", "lib"]).refused().contains("the camp of lib is kept for app"));
    assert_eq!(there(&["strike", "--landed"]).json()["struck"], json!([]));
    app.vx("land").args(["--strike"]).ok();
    there(&["strike", "lib"]).ok();
    // The next task must not inherit a set-up that leads into that camp.
    sandbox.mission("next", &commit("next"));
    assert!(sandbox.read(sandbox.home().join("set-up")).ends_with("none\n"));
}

#[test]
fn the_wake_of_a_companion_asks_for_no_strike() {
    let sandbox = Sandbox::new();
    sandbox.dispatch("lib", &sandbox.held("go", &commit("lib")));
    sandbox.dispatching("app", "sleep 600").args(["--with", "lib"]).ok();

    sandbox.release("go");

    let wake = sandbox.vx(["sentinel", "await"]).exits(2).stderr;
    assert!(wake.contains("`vx land lib --expect") && !wake.contains("--strike"), "{wake}");
}

#[test]
fn a_pass_holds_only_for_the_companions_files() {
    let sandbox = Sandbox::new();
    let pair @ Pair { lib, app, .. } = &pair(&sandbox, &set_api(2));
    assert_eq!(app.record()["checks"]["state"], "passed");

    lib.vx("prompt").args([set_api(3)]).ok();
    lib.settles_as("done");

    assert_eq!(app.record()["checks"]["state"], "stale");
    let refused = sandbox.vx(["land", "app", "lib", "--together", "--json"]).exits(1).json();
    assert_eq!(refused["refused"][0]["setback"]["kind"], "check");
    assert_eq!(refused["refused"][1]["error"], "it lands only together with app");
    assert_eq!(pair.apis(&sandbox), ["", ""]);
}

#[test]
fn with_fix_all_wait_for_the_one_soldier_and_then_land_and_are_struck() {
    let sandbox = Sandbox::new();
    let script = r#"echo 2 > api; [ -z "$VX_FIX" ] || cp $VX_WITH/api .; git add api; git commit -qm Follow"#;
    let pair = pair(&sandbox, script);
    pair.lib.vx("prompt").args([set_api(3)]).ok();
    pair.lib.settles_as("done");

    sandbox.vx(["land", "--all", "--together", "--fix", "--strike"]).ok();

    assert_eq!(pair.apis(&sandbox), ["3\n", "3\n"]);
    assert_eq!(sandbox.vx(["status"]).json()["tasks"], json!([]));
}

#[test]
fn what_stands_in_the_way_of_the_second_base_keeps_the_first_from_moving() {
    let sandbox = Sandbox::new();
    let pair = pair(&sandbox, &format!("echo x >> README; git add .; {}", set_api(2)));
    sandbox.sh("echo mine >> README").ok();
    let land = || sandbox.vx(["land", "lib", "app", "--together"]);

    assert!(land().refused().contains("it would overwrite README"));
    assert_eq!(pair.apis(&sandbox), ["", ""]);

    sandbox.sh("git commit -qam Mine").ok();
    assert!(land().args(["--dry-run"]).exits(1).stdout.contains("0 of 2 missions would land"));
    assert!(land().refused().contains("conflicts with main"));
    assert_eq!(pair.apis(&sandbox), ["", ""]);
}

#[test]
fn a_base_that_moves_during_the_checks_has_all_checked_again() {
    let sandbox = Sandbox::new();
    let pair = pair(&sandbox, &set_api(2));
    let once = format!(
        "[ -e ~/moved ] || (cd {}; touch ~/moved; {})",
        pair.library.display(),
        commit("late")
    );
    sandbox.write(
        ".vexillum/settings.json",
        json!({ "checks": [once, "test -e ~/moved; ls $VX_WITH > ~/saw"] }).to_string(),
    );

    sandbox.vx(["land", "lib", "app", "--together"]).ok();

    assert_eq!(pair.apis(&sandbox), ["2\n", "2\n"]);
    assert!(sandbox.read(sandbox.home().join("saw")).contains("late"));
}

#[test]
fn a_kill_between_the_two_bases_is_finished_by_the_next_landing_in_either_project() {
    for is_in_library in [false, true] {
        let sandbox = Sandbox::new();
        let pair = pair(&sandbox, &set_api(2));
        pair.land_half(&sandbox);
        assert!(sandbox.vx(["status"]).exits(0).stderr.contains("only some of its bases"));

        let here = if is_in_library { &pair.library } else { &sandbox.repo };
        sandbox.vx(["land", "lib"]).within(here).ok();

        assert_eq!(pair.apis(&sandbox), ["2\n", "2\n"]);
        assert_eq!([pair.lib.field("status"), pair.app.field("status")], ["landed"; 2]);
        assert_eq!(sandbox.vx(["status"]).exits(0).stderr, "");
    }
}

#[test]
fn a_half_that_cannot_land_is_told_of_until_it_can_and_stops_no_other() {
    let sandbox = Sandbox::new();
    let pair = pair(&sandbox, &set_api(2));
    pair.land_half(&sandbox);
    sandbox.write("api", "Mine");
    let land_another = |name| {
        sandbox.mission(name, &commit(name)).vx("land").args(["--together", "--no-checks"]).exits(0)
    };

    assert!(land_another("one").stderr.contains("cannot land app"));
    assert!(sandbox.vx(["status"]).exits(0).stderr.contains("only some of its bases"));

    assert!(sandbox.vx(["doctor"]).run().stdout.contains("only some of its bases"));

    sandbox.sh("mv ../library ../moved; vx strike app --discard").ok();
    assert!(!land_another("two").stderr.contains("--together"));
}

#[test]
fn a_mission_that_is_in_already_holds_up_no_fix() {
    let sandbox = Sandbox::new();
    let edit = |text| format!("{}; echo {text} >> README; git commit -qam {text}", super::RESOLVE);
    let [x, _] = ["x", "y"].map(|name| sandbox.mission(name, &edit(name)));
    x.vx("land").ok();

    sandbox.vx(["land", "x", "y", "--together", "--fix"]).ok();

    assert_eq!(sandbox.subjects_on("main"), ["x", "y"]);
}

#[test]
fn a_companion_that_is_discarded_fails_what_waits_for_it_until_it_is_restored() {
    let sandbox = Sandbox::new();
    let lib = sandbox.dispatch("lib", &sandbox.held("go", &commit("lib")));
    let app = sandbox.task(sandbox.dispatching("app", &commit("app")).args(["--with", "lib"]));
    sandbox.refuses(sandbox.dispatching("new", "true").args(["--with", "nobody"]), "no task");

    lib.vx("strike").args(["--discard"]).ok();

    assert_eq!(app.settles_as("failed")["reason"], "lib, whose camp it needs, was struck");
    sandbox.release("go");
    sandbox.sh("vx restore lib && vx resume lib && vx resume app && vx wait").ok();
    sandbox.vx(["land", "--all", "--batch", "--strike"]).ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add lib", "Add app"]);
}

/// The library renames a function, and the app follows.
#[test]
#[ignore = "needs npm and bubblewrap"]
fn two_npm_packages_that_pass_only_together_land_both_or_neither() {
    let permissions: &[_] =
        if cfg!(target_os = "linux") { &["guarded", "sandboxed"] } else { &["guarded"] };
    for permissions in permissions {
        let mut sandbox = Sandbox::new();
        sandbox.lend_package_managers();
        let library = sandbox.make_repo("library");
        let package = |name, test| {
            json!({ "name": name, "version": "1.0.0", "scripts": { "test": test } }).to_string()
        };
        sandbox.write(library.join("package.json"), package("greeter", "node index.js"));
        sandbox.write(library.join("index.js"), "exports.hello = () => 'Hello';");
        sandbox.write(
            library.join(".vexillum/settings.json"),
            json!({ "checks": ["npm test"] }).to_string(),
        );
        sandbox.write("package.json", package("app", "node app.js"));
        sandbox.write("app.js", "console.log(require('greeter').hello());");
        let install = r#"npm install --no-save --no-audit --install-links "${VX_WITH:-$VX_PROJECT/../library}""#;
        let setup = format!("rm -rf node_modules; {install}");
        sandbox.write(
            ".vexillum/settings.json",
            json!({ "setup": [setup], "checks": ["npm test"] }).to_string(),
        );
        for repo in [&library, &sandbox.repo] {
            sandbox
                .sh("echo node_modules > .gitignore; git add .; git commit -qm Begin")
                .within(repo)
                .ok();
        }
        let rename = |from: &str, to: &str| {
            format!("sed -i.bak s/{from}/{to}/ *.js; rm *.bak; git commit -qam {to}")
        };
        let send = |name| sandbox.dispatching(name, &rename("hello", "greet")).args(["--verify"]);
        let tips = || {
            [&library, &sandbox.repo]
                .map(|repo| sandbox.git(["log", "-1", "--format=%s"]).within(repo).ok())
        };
        if *permissions == "guarded" {
            assert_eq!(sandbox.task(send("alone")).settles_as("done")["checks"]["state"], "failed");
        }
        send("lib").args(["--permissions", permissions]).within(&library).ok();
        let app = sandbox.task(send("app").args(["--with", "lib"]));
        assert_eq!(app.settles_as("done")["checks"]["state"], "passed", "{}", app.vx("log").ok());
        let follow_up = |script: String| {
            sandbox.sh(&format!("vx prompt lib '{script}' && vx wait lib")).within(&library).ok()
        };
        let land = || sandbox.vx(["land", "lib", "app", "--together", "--strike"]);

        follow_up(rename("greet", "welcome"));
        assert!(land().refused().contains("greet is not a function"));
        assert_eq!(tips(), ["Begin"; 2]);

        follow_up(rename("welcome", "greet"));
        land().ok();
        assert_eq!(tips(), ["greet"; 2]);
    }
}
