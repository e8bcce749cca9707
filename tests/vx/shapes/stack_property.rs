//! Random stacks, with git as the oracle: each change reaches main once, and no child is stranded.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use super::RESOLVE;
use crate::support::{Call, Outcome, Sandbox};

/// `VX_TEST_SEEDS=200` tries more.
fn seeds() -> u64 {
    std::env::var("VX_TEST_SEEDS").map_or(6, |count| count.parse().unwrap())
}

/// Every change is a line of its own. Those in `shared` conflict with each other.
struct Mission {
    name: String,
    lines: Vec<String>,
    is_discarded: bool,
}

struct Scene {
    sandbox: Sandbox,
    rng: Rng,
    missions: Vec<Mission>,
    /// What was done, for a failure to show.
    story: Vec<String>,
}

/// Adds `line` unless its commit is there, so that a turn can be run again after a kill.
fn add(line: &str, file: &str, how: &str) -> String {
    format!(
        "{RESOLVE}; git grep -qw {line} HEAD && exit; git reset -q --hard; git clean -qf
        echo {line} >> {file}; git add -A; git commit -q {how} -m {line}"
    )
}

impl Scene {
    fn status_of(&self, name: &str) -> String {
        self.sandbox.vx(["status", name]).json()["tasks"][0]["status"].as_str().unwrap().into()
    }

    fn any(&mut self, status: &str) -> Option<usize> {
        let all = 0..self.missions.len();
        let fitting: Vec<_> =
            all.filter(|&at| self.status_of(&self.missions[at].name) == status).collect();
        self.rng.choice(fitting)
    }

    fn change(&mut self, at: usize, how: &str) -> String {
        let Mission { name, lines, .. } = &mut self.missions[at];
        let line = format!("{name}-{}", lines.len());
        lines.push(line.clone());
        // A conflict of a discarded mission's line could be resolved by keeping it.
        add(&line, if self.rng.bool() && !name.starts_with("own") { "shared" } else { name }, how)
    }

    /// Runs `command`, or now and then kills everything while it runs. Tells whether it got through.
    fn run(&mut self, command: Call, may_kill: bool) -> bool {
        let is_killed = may_kill && self.rng.u8(..3) == 0;
        let child = command.spawn();
        if is_killed {
            thread::sleep(Duration::from_millis(self.rng.u64(..150)));
            self.sandbox.kill_all();
        }
        let outcome = Outcome::from(child);
        self.story.push(format!("killed: {is_killed}\n{outcome}"));
        self.settle();
        outcome.code == Some(0)
    }

    fn settle(&self) {
        self.sandbox.await_stacks();
        self.sandbox.vx(["resume", "--all"]).run();
        self.sandbox.await_stacks();
    }

    fn dispatch(&mut self) {
        let (at, parent) = (self.missions.len(), self.any("done").filter(|_| self.rng.u8(..5) > 0));
        let name = format!("{}{at}", if self.rng.bool() { "own" } else { "any" });
        let base = parent.map_or("main".into(), |parent| self.missions[parent].name.clone());
        self.story.push(format!("dispatch {name} on {base}"));
        self.missions.push(Mission { name: name.clone(), lines: Vec::new(), is_discarded: false });
        let script = self.change(at, "");
        assert!(self.run(self.sandbox.dispatching(&name, &script).args(["--base", &base]), false));
    }

    fn step(&mut self) {
        let choice = self.rng.u8(..10);
        let Some(at) = self.any(if choice == 9 { "struck" } else { "done" }).filter(|_| choice > 1)
        else {
            return self.dispatch();
        };
        let name = self.missions[at].name.clone();
        self.story.push(format!("step {choice} on {name}"));
        match choice {
            2..=4 => {
                let script = self.change(at, if choice == 2 { "--amend" } else { "" });
                self.sandbox.vx(["prompt", &name, &script]).ok();
                self.run(self.sandbox.sh("true"), true);
            }
            5..=7 => {
                let flags = ["--squash", "--strike", "--batch", "--fix"]
                    .into_iter()
                    .filter(|_| self.rng.bool());
                let flags: Vec<_> = flags.collect();
                let which = if choice == 5 { "--all" } else { &name };
                self.story.push(format!("land {which} {flags:?}"));
                self.run(self.sandbox.vx(["land", which]).args(flags), true);
            }
            8 if name.starts_with("own") => {
                // One whose landing was killed may be in all the same.
                let is_in = self.sandbox.git(["cat-file", "-e", &format!("main:{name}")]).run();
                if is_in.code != Some(0) {
                    let strike = |scene: &Self| scene.sandbox.vx(["strike", "--discard", &name]);
                    assert!(self.run(strike(self), true) || self.run(strike(self), false));
                    self.missions[at].is_discarded = true;
                }
            }
            9 if self.missions[at].is_discarded => {
                assert!(self.run(self.sandbox.vx(["restore", &name]), false));
                self.missions[at].is_discarded = false;
            }
            // A killed landing may have left git's locks, and then the user's commit fails.
            _ => drop(
                self.sandbox.sh("echo x >> other; git add other; git commit -qm Other other").run(),
            ),
        }
    }

    /// Lands all that is left, and holds main to what was made.
    fn finish(&mut self) {
        for _ in 0..self.missions.len() {
            if self.any("done").is_some() {
                self.run(self.sandbox.vx(["land", "--all", "--fix"]), false);
            }
        }
        let story = format!("{}\n{}", self.story.join("\n"), self.sandbox.vx(["status"]).ok());
        for Mission { name, .. } in &self.missions {
            assert!(["landed", "struck"].contains(&&*self.status_of(name)), "{name}: {story}");
        }
        let kept = self.missions.iter().filter(|mission| !mission.is_discarded);
        let expected: BTreeSet<_> = kept.flat_map(|it| &it.lines).map(String::as_str).collect();
        let pattern = "^[a-z]*[0-9]*-[0-9]*$";
        let files = self.sandbox.git(["grep", "-h", pattern, "main"]).run().stdout;
        assert_eq!(files.lines().collect::<BTreeSet<_>>(), expected, "{story}");
        let log = self.sandbox.git(["log", "-p", "--format=", "main"]).ok();
        for line in expected {
            let times = log.lines().filter(|it| it.strip_prefix('+') == Some(line)).count();
            assert_eq!(times, 1, "{line}: {story}\n{log}");
        }
    }
}

#[test]
fn each_change_reaches_the_real_base_once_and_no_child_is_stranded() {
    for seed in 0..seeds() {
        let (sandbox, rng) = (Sandbox::new(), Rng::with_seed(seed));
        let story = vec![format!("seed {seed}")];
        let mut scene = Scene { sandbox, rng, missions: Vec::new(), story };
        (0..3).for_each(|_| scene.dispatch());
        (0..10).for_each(|_| scene.step());
        scene.finish();
    }
}
