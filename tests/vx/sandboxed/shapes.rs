//! Stacks, tries and companions in the sandbox.

use serde_json::json;

use super::confined;
use crate::support::commit;

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandboxed_stack_follows_its_parent_and_lands_in_a_batch() {
    let sandbox = confined();
    sandbox.confine(json!({ "permissions": "guarded", "checks": ["test $VX_SANDBOXED"] }));
    sandbox.sh("echo mine > draft").ok();
    let first = sandbox.dispatching("a", &commit("a")).args([
        "--permissions",
        "sandboxed",
        "--with-changes",
    ]);
    let a = sandbox.task(first);
    let script = format!("test $VX_SANDBOXED && test -e draft && {}", commit("b"));
    sandbox.dispatching("b", &script).args(["--base", "a", "--tries", "2"]).ok();
    sandbox.sh("vx wait && vx pick b-2 && rm draft").ok();

    a.vx("prompt").args(["echo again > a; git commit -qa --amend -m 'Add a anew'"]).ok();
    sandbox.await_stacks();

    let inside =
        sandbox.vx(["exec", "b-2", "--", "sh", "-c", "git status -s; git show HEAD:a"]).ok();
    assert_eq!(inside, "again");
    sandbox.vx(["land", "--all", "--batch", "--strike"]).ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add work in progress", "Add a anew", "Add b"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_companions_camp_can_be_read_and_not_written_and_no_other_can_be_read() {
    let sandbox = confined();
    let [lib, other] = ["lib", "other"].map(|name| sandbox.mission(name, &commit(name)));
    let script = format!(
        "! touch $VX_WITH/planted && test ! -e {}/other && cp $VX_WITH/lib copy && git add . && git commit -qm Copy",
        other.camp().display()
    );

    sandbox.task(sandbox.dispatching("app", &script).args(["--with", "lib"])).settles_as("done");

    assert!(!lib.camp().join("planted").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_task_that_starts_from_sandboxed_commits_is_sandboxed_until_they_have_landed() {
    let sandbox = confined();
    sandbox.confine(json!({ "permissions": "guarded" }));
    let work = format!("{} && {}", commit("a"), commit("b"));
    let first =
        sandbox.task(sandbox.dispatching("first", &work).args(["--permissions", "sandboxed"]));
    first.settles_as("done");
    let is_sandboxed_from = |name, from: &str| {
        let task =
            sandbox.task(sandbox.dispatching(name, "echo $VX_SANDBOXED").args(["--from", from]));
        task.settles_as("unconfirmed")["output"] == "1"
    };
    let commit = format!("vexillum/{}~", first.id);

    assert!(is_sandboxed_from("inside", &commit));
    assert_eq!(sandbox.vx(["status", "inside"]).json()["tasks"][0]["permissions"], "sandboxed");
    assert!(sandbox.vx(["status", "inside"]).ok().contains("headless, sandboxed"));
    assert!(!is_sandboxed_from("beside", "main"));
    first.vx("land").ok();
    assert!(!is_sandboxed_from("later", &commit));
}

#[test]
#[ignore = "needs bubblewrap"]
fn landing_together_runs_no_sandboxed_work_outside() {
    let sandbox = confined();
    let check = "test $VX_SANDBOXED || test ! -e inside || touch ~/escaped";
    sandbox.confine(json!({ "permissions": "guarded", "checks": [check] }));
    let inside = sandbox.dispatching("inside", &commit("inside"));
    sandbox.task(inside.args(["--permissions", "sandboxed"])).settles_as("done");
    sandbox.mission("outside", &commit("outside"));
    sandbox.sh("git worktree add -q ../other").ok();
    sandbox.write("../other/.vexillum/settings.json", r#"{ "checks": [] }"#);
    let unchecked = sandbox.dispatching("unchecked", &commit("unchecked"));
    sandbox.task(unchecked.within(sandbox.repo.join("../other"))).settles_as("done");

    for order in [&["inside", "outside"][..], &["inside", "unchecked", "outside"]] {
        let land = sandbox.vx(["land", "--together", "--onto", "main"]).args(order);
        let refusal = land.exits(1).to_string();
        assert!(refusal.contains("name it before inside"), "{refusal}");
    }
    sandbox.vx(["land", "--together", "outside", "inside"]).ok();
    assert!(!sandbox.home().join("escaped").exists());
}
