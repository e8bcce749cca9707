//! From `vx dispatch` to a soldier that can work, on real projects with the set-up that `vx init`
//! proposes. It needs npm, Cargo and their registries.

use std::time::Duration;

use crate::camps::{first_instruction, prepare};
use crate::linux::Ground;
use crate::measure::{beside, median, ratio, time};
use crate::support::{Sandbox, commit};

const EXPRESS: &str =
    "npm pack --silent express@5.1.0 | xargs -I{} sh -c 'tar -xf {} --strip-components=1; rm {}'
    npm install --silent --no-audit --no-fund; echo node_modules > .gitignore";

pub const HEXYL: &str = r#"cargo info -q hexyl@0.16.0 > /dev/null
    cp -R "$CARGO_HOME"/registry/src/*/hexyl-0.16.0/. .; echo target > .gitignore; cargo build -q"#;

pub fn npm() {
    let ground = project(EXPRESS);
    let is_installed = "test -e node_modules/mocha";
    let [ours, plain, peer] =
        race(&ground, ("lib/utils.js", 7), ["npm ci", is_installed], |sandbox| {
            first_instruction(sandbox, &format!("{is_installed} && {}", commit("work")))
        });
    ratio("first instruction / git worktree add, npm ci", ours, plain, 0.02);
    beside("worktrunk, copying node_modules", peer, plain);
}

pub fn cargo() {
    let ground = project(HEXYL);
    let [ours, plain, peer] = race(&ground, ("src/main.rs", 3), ["cargo build"; 2], |sandbox| {
        let dispatch = sandbox.dispatching("task", &format!("cargo build && {}", commit("work")));
        time(|| drop((dispatch.ok(), sandbox.vx(["wait", "task"]).ok())))
    });
    ratio("finished cargo build / in a fresh worktree", ours, plain, 0.1);
    beside("worktrunk, copying target", peer, plain);
}

/// The project that `script` fetches, with one idle camp.
fn project(script: &str) -> Ground {
    let mut ground = Ground::empty();
    ground.sandbox.lend_package_managers();
    ground.install_worktrunk();
    prepare(&ground.sandbox);
    let set_up = "git add -A; git commit -qm Project; vx init --yes --detect --no-git-hook
        git add -A; git commit -qm 'Set up vexillum'; vx camp warm 1";
    ground.sandbox.sh(&format!("git init -q; {script}; {set_up}")).ok();
    ground
}

/// The medians of `ours`, of a fresh worktree, and of worktrunk's with the checkout's ignored files.
/// Each of those two goes on with its script. Before each round the base gets a change to `source`.
fn race(
    Ground { sandbox, .. }: &Ground,
    (source, rounds): (&str, usize),
    [in_fresh, in_copy]: [&str; 2],
    ours: impl Fn(&Sandbox) -> Duration,
) -> [Duration; 3] {
    let timed = |script: String| {
        nix::unistd::sync();
        time(|| drop(sandbox.sh(&script).ok()))
    };
    let round = |at| {
        sandbox.sh(&format!("echo // {at} >> {source}; git commit -qam Move")).ok();
        let plain =
            timed(format!("git worktree add -qb plain-{at} ../plain; cd ../plain; {in_fresh}"));
        let peer = timed(format!(
            "wt switch --create --no-cd peer-{at}; cd ../*.peer-{at}; wt step copy-ignored; {in_copy}"
        ));
        sandbox.sh("rm -rf ../plain ../*.peer-*; git worktree prune").ok();
        nix::unistd::sync();
        let ours = ours(sandbox);
        sandbox.sh("vx wait task && vx strike --discard task").ok();
        crate::support::eventually("the camp is idle", || {
            sandbox.processes_with("refresh-camps").is_empty()
        });
        [ours, plain, peer]
    };
    let samples: Vec<_> = (0..rounds).map(round).collect();
    [0, 1, 2].map(|at| median(samples.iter().map(|sample| sample[at])))
}
