//! `vx land` beside a script of git commands, and `vx radar` beside `git status`.

use std::fmt::Write;
use std::time::Duration;

use crate::linux::Ground;
use crate::measure::{median, ratio, time};
use crate::support::{Sandbox, TaskRef};

/// A script that adds a line to three files that no other mission has.
fn edit(mission: usize) -> String {
    let (first, last) = (mission * 3 + 1, mission * 3 + 3);
    format!(
        "git ls-files 'kernel/*.c' | sed -n {first},{last}p | while read f; do echo // >> $f; done"
    )
}

fn send(sandbox: &Sandbox, count: usize, script: impl Fn(usize) -> String) -> Vec<TaskRef<'_>> {
    let tasks: Vec<_> =
        (0..count).map(|at| sandbox.mission(&format!("m{at}"), &script(at))).collect();
    // git trusts a file's time only once the index is a second younger.
    std::thread::sleep(Duration::from_secs(1));
    for task in &tasks {
        sandbox.git(["status"]).within(task.camp()).ok();
    }
    nix::unistd::sync();
    tasks
}

pub fn land() {
    let ground = Ground::part();
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (0..7).map(|_| (round(&ground, false), round(&ground, true))).unzip();
    ratio("land --all, 10 missions / rebase and merge", median(ours), median(theirs), 1.2);
}

/// How long ten new missions take to land.
pub fn round(Ground { sandbox, folder }: &Ground, by_hand: bool) -> Duration {
    sandbox.write(folder.path().join("vexillum/settings.json"), r#"{"keep_camps": 10}"#);
    let tasks = send(sandbox, 10, |at| format!("{}; git commit -qam Edit", edit(at)));
    let mut script = String::new();
    for task in &tasks {
        let (camp, branch) = (task.field("camp_path"), task.field("camp_branch"));
        writeln!(script, "git -C {camp} rebase -q main; git merge -q --ff-only {branch}").unwrap();
    }
    let call = if by_hand { sandbox.sh(&script) } else { sandbox.vx(["land", "--all"]) };
    let took = time(|| drop(call.ok()));
    assert_eq!(sandbox.vx(["strike", "--landed"]).json()["struck"].as_array().unwrap().len(), 10);
    took
}

/// Every mission has a commit. Half have uncommitted and untracked files too, five change one file
/// in ways that conflict, and the base has moved.
pub fn radar() {
    let ground = Ground::whole();
    let sandbox = &ground.sandbox;
    let tasks = send(sandbox, 20, |at| {
        let clash = if at % 4 == 0 { format!("echo {at} >> README") } else { ":".into() };
        let loose =
            if at % 2 == 0 { format!("{}; echo > new{at}", edit(at + 20)) } else { ":".into() };
        format!("{}; {clash}; git commit -qam Edit; {loose}", edit(at))
    });
    sandbox.sh(&format!("{}; git commit -qam Base", edit(40))).ok();
    let statuses: Vec<_> =
        tasks.iter().map(|task| format!("git -C {} status", task.field("camp_path"))).collect();
    let round = |_| {
        let ours = time(|| {
            assert_eq!(sandbox.vx(["radar"]).json()["conflicts"].as_array().unwrap().len(), 10)
        });
        (ours, time(|| drop(sandbox.sh(&statuses.join("; ")).ok())))
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..5).map(round).unzip();
    ratio("radar, 20 missions / git status in each camp", median(ours), median(theirs), 1.5);
}
