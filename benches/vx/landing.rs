//! `vx land` beside a script of git commands and worktrunk, and `vx radar` beside `git status`.

use std::time::Duration;

use crate::linux::Ground;
use crate::measure::{at_most, beside, median, ratio, time};
use crate::support::{Sandbox, TaskRef, commit};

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

/// Who lands the missions.
#[derive(Clone, Copy)]
pub enum Lander {
    Queue,
    Batch,
    Git,
    Worktrunk,
}

pub fn land() {
    let ground = Ground::part();
    ground.install_worktrunk();
    let landers = [Lander::Queue, Lander::Batch, Lander::Git, Lander::Worktrunk];
    let samples: Vec<_> =
        (0..7).map(|_| landers.map(|lander| round(&ground, lander, &[]))).collect();
    let [queue, batch, git, worktrunk] =
        [0, 1, 2, 3].map(|at| median(samples.iter().map(|it| it[at])));
    ratio("land --all, 10 missions / rebase and merge", queue, git, 1.2);
    ratio("the same with --batch", batch, git, 1.0);
    beside("worktrunk", worktrunk, git);
}

pub fn batch() {
    const CHECK: &str = "sleep 5";
    let ground = Ground::part();
    let sandbox = &ground.sandbox;
    ground.install_worktrunk();
    let once = time(|| drop(sandbox.sh(CHECK).ok()));
    ratio(
        "10 missions, --batch / one run of a 5 s check",
        median((0..3).map(|_| round(&ground, Lander::Batch, &[CHECK]))),
        once,
        1.2,
    );
    beside("plain git", round(&ground, Lander::Git, &[CHECK]), once);
    beside("worktrunk", round(&ground, Lander::Worktrunk, &[CHECK]), once);

    require(&ground, &["echo >> $HOME/runs; test ! -e bad"]);
    let runs_of = |script| {
        sandbox.write(sandbox.home().join("runs"), "");
        sandbox.sh(script).run();
        sandbox.read(sandbox.home().join("runs")).len()
    };
    let with_one_bad = |bad| {
        send(sandbox, 10, |at| {
            if at == bad { commit("bad") } else { format!("{}; git commit -qam Edit", edit(at)) }
        });
        let runs = runs_of("vx land --all --batch --strike");
        sandbox.vx(["strike", "--discard", &format!("m{bad}")]).ok();
        runs
    };
    at_most(
        "runs, with one bad mission at the worst of 10 places",
        (0..10).map(with_one_bad).max().unwrap(),
        6,
    );
    sandbox
        .task(sandbox.dispatching("passed", &commit("good")).args(["--verify"]))
        .settles_as("done");
    at_most("runs, to land what has passed on an unmoved base", runs_of("vx land passed"), 0);
    assert_eq!(sandbox.read("good"), "good\n");
}

fn require(Ground { sandbox, folder }: &Ground, checks: &[&str]) {
    let settings = serde_json::json!({ "keep_camps": 10, "checks": checks });
    sandbox.write(folder.path().join("vexillum/settings.json"), settings.to_string());
}

/// How long ten new missions take to land. Without `vx`, the checks run for each after its rebase.
pub fn round(
    ground @ Ground { sandbox, .. }: &Ground,
    lander: Lander,
    checks: &[&str],
) -> Duration {
    require(ground, checks);
    let tasks = send(sandbox, 10, |at| format!("{}; git commit -qam Edit", edit(at)));
    let for_each = |script: &dyn Fn(&str, &str) -> String| {
        let scripts =
            tasks.iter().map(|task| script(&task.field("camp_path"), &task.field("camp_branch")));
        sandbox.sh(&scripts.collect::<Vec<_>>().join("\n"))
    };
    let checks = checks.join("\n");
    let call = match lander {
        Lander::Queue => sandbox.vx(["land", "--all"]),
        Lander::Batch => sandbox.vx(["land", "--all", "--batch"]),
        Lander::Git => for_each(&|camp, branch| {
            format!("git -C {camp} rebase -q main\n{checks}\ngit merge -q --ff-only {branch}")
        }),
        Lander::Worktrunk => for_each(&|camp, _| {
            format!("{checks}\nwt -C {camp} merge --no-squash --no-remove main")
        }),
    };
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

/// The lowest of 21 missions gets another commit, and the 20 on top of it are moved along.
pub fn restack(ground: &Ground) {
    const CHILDREN: usize = 20;
    let sandbox = &ground.sandbox;
    let mut tasks = vec![sandbox.mission("m0", &format!("{}; git commit -qam Edit", edit(0)))];
    for at in 1..=CHILDREN {
        let dispatch =
            sandbox.dispatching(&format!("m{at}"), &format!("{}; git commit -qam Edit", edit(at)));
        tasks.push(sandbox.task(dispatch.args(["--base", &format!("m{}", at - 1)])));
        tasks[at].settles_as("done");
    }
    let camps: Vec<_> = tasks.iter().map(TaskRef::camp).collect();
    // The same stack for git, as branches that no worktree has.
    for (at, task) in tasks.iter().enumerate() {
        sandbox.git(["branch", &format!("s{at}"), &format!("vexillum/{}", task.id)]).ok();
    }
    sandbox.git(["switch", "-q", &format!("s{CHILDREN}")]).ok();
    // A camp lies at `<key>/camps/<number>/<name>`.
    let key = camps[0].ancestors().nth(3).unwrap().file_name().unwrap();
    let statuses =
        || camps[1..].iter().for_each(|camp| drop(sandbox.git(["status"]).within(camp).ok()));

    let samples: Vec<_> = (0..5)
        .map(|round| {
            let old = sandbox.git(["rev-parse", "HEAD"]).within(&camps[0]).ok();
            sandbox.sh(&commit(&format!("more-{round}"))).within(&camps[0]).ok();
            std::thread::sleep(Duration::from_secs(1));
            statuses();
            nix::unistd::sync();
            let (parent, statuses) = (format!("vexillum/{}", tasks[0].id), time(statuses));
            let rebase = sandbox.git(["rebase", "-q", "--update-refs", "--onto", &parent, &old]);
            let git = time(|| drop(rebase.ok()));
            let restack = sandbox.vx(["restack", "--"]).args([key]);
            let ours = time(|| drop(restack.ok()));
            assert!(camps[CHILDREN].join(format!("more-{round}")).exists());
            [ours, git.mul_f64(1.5) + statuses, git + statuses]
        })
        .collect();
    let [ours, allowed, plain] = [0, 1, 2].map(|at| median(samples.iter().map(|it| it[at])));
    ratio(
        "20 children moved / 1.5 rebases with --update-refs, and 20 statuses",
        ours,
        allowed,
        1.0,
    );
    beside("one such rebase, and the statuses", plain, allowed);
}
