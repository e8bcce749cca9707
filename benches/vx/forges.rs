//! What following costs a forge.

use std::thread;
use std::time::Duration;

use crate::measure;
use crate::support::forge::{Forge, StandIn};
use crate::support::{Sandbox, commit, eventually};

const PULL_REQUESTS: usize = 50;

/// The clock jumps this far once all followers have had time to see the last jump.
const JUMP: Duration = Duration::from_secs(20);
const REAL_PAUSE: Duration = Duration::from_millis(600);

pub fn run() {
    for host in [StandIn::github, StandIn::gitlab] {
        let mut sandbox = Sandbox::new();
        let (forge, mut clock) = (host(&mut sandbox), sandbox.fake_clock());
        forge.protect();
        forge.use_full_pages();
        // Each has passed its CI, and waits for a review.
        for number in 0..PULL_REQUESTS {
            let task =
                sandbox.mission(&format!("work-{number}"), &commit(&format!("file-{number}")));
            forge.report_ci(&sandbox.git(["rev-parse", &task.field("camp_branch")]).ok(), true, "");
            task.vx("ship").args(["--no-review", "--follow", "--merge"]).ok();
            eventually("it is seen", || task.record()["pull_request"]["mergeable"] == false);
        }
        for hour in ["first", "second"] {
            let before = forge.state().counted;
            for _ in 0..Duration::from_hours(1).as_secs() / JUMP.as_secs() {
                clock.advance(JUMP);
                thread::sleep(REAL_PAUSE);
            }
            let what = format!(
                "{}: counted requests for {PULL_REQUESTS} quiet pull requests in their {hour} hour",
                forge.name()
            );
            measure::at_most(&what, forge.state().counted - before, 1000);
        }
        let followers = sandbox.processes_with(" follow -- ");
        let megabytes: f64 = followers.into_iter().map(measure::own_megabytes).sum();
        measure::under("own memory of their followers and standbys", megabytes, 200.0, "MB");
    }
}
