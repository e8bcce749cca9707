//! What the pre-commit check adds to a commit in a large repository.

use std::fmt::Write;

use crate::measure::{median, ratio, time};
use crate::support::Sandbox;

const FILES: usize = 60_000;
const ROUNDS: usize = 101;

pub fn run() {
    let sandbox = Sandbox::new();
    // Neither command looks at the working tree, so the files need only be in the index.
    let blob = sandbox.git(["rev-parse", "HEAD:README"]).ok();
    let mut entries = String::new();
    for n in 0..FILES {
        writeln!(entries, "100644 {blob}\tsrc/area-{}/module-{}/file-{n}.rs", n / 1000, n / 20)
            .unwrap();
    }
    sandbox.git(["update-index", "--index-info"]).stdin(entries).ok();
    sandbox.sh("vx init --yes; git add .vexillum; git commit -qm Large").ok();

    for (what, script, differs) in
        [("nothing staged", ":", 0), ("one file staged", "echo edit > README; git add README", 1)]
    {
        sandbox.sh(script).ok();
        let round = |_| {
            let ours = time(|| drop(sandbox.vx(["check"]).exits(0)));
            (ours, time(|| drop(sandbox.git(["diff", "--cached", "--quiet"]).exits(differs))))
        };
        let (ours, git): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
        ratio(
            &format!("vx check / git diff --cached --quiet, {what}"),
            median(ours),
            median(git),
            2.0,
        );
    }
}
