//! This build beside another one, which `VX_BASELINE` names: start-up, dispatch, wake and landing, with
//! no feature in use that the other lacks.

use std::env;
use std::path::Path;
use std::time::Duration;

use crate::linux::Ground;
use crate::measure::{median, ratio, time};
use crate::{camps, landing, supervision};

const ROUNDS: usize = 15;

pub fn run() {
    let Some(baseline) = env::var_os("VX_BASELINE") else {
        return println!("  skipped: set VX_BASELINE to the binary of the last release");
    };
    let grounds = [Ground::part(), Ground::part()];
    grounds[1].sandbox.install("vx", Path::new(&baseline));
    for ground in &grounds {
        camps::prepare(&ground.sandbox);
    }
    compare(&grounds, "50 times `vx status`, with no task", |ground| {
        let starts = ground.sandbox.sh("for _ in $(seq 50); do vx status; done");
        time(|| drop(starts.ok()))
    });
    compare(&grounds, "wake", |ground| supervision::one_wake(&ground.sandbox));
    compare(&grounds, "dispatch, cold", |ground| {
        let taken = camps::first_instruction(&ground.sandbox, "true");
        ground.sandbox.sh("vx strike task; vx camp gc --all").ok();
        taken
    });
    compare(&grounds, "dispatch, warm", |ground| {
        ground.sandbox.vx(["camp", "warm", "1"]).ok();
        camps::move_base(&ground.sandbox);
        let taken = camps::first_instruction(&ground.sandbox, "true");
        ground.sandbox.sh("vx strike task; vx camp gc --all").ok();
        taken
    });
    compare(&grounds, "land --all, 10 missions", |ground| {
        landing::round(ground, landing::Lander::Queue, &[])
    });
}

/// Takes the two in turn, so that a change in the machine's load falls on both alike.
fn compare(grounds: &[Ground; 2], what: &str, measure: impl Fn(&Ground) -> Duration) {
    let round = |_| {
        let [ours, theirs] = grounds.each_ref().map(|ground| {
            nix::unistd::sync();
            measure(ground)
        });
        (ours, theirs)
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
    ratio(&format!("{what} / the baseline"), median(ours), median(theirs), 1.1);
}
