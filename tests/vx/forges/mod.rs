//! Pull requests on each forge. What holds on all three is written once, and run on each.

mod follow;
mod follower;
mod particular;
mod stack;
mod start;
mod trouble;
mod whole_way;

use std::thread;
use std::time::Duration;

use nix::unistd::Pid;
use serde_json::Value;

use crate::support::forge::{Forge, Gitea, StandIn};
use crate::support::{Call, Clock, Sandbox, TaskRef, commit, eventually, poll};

macro_rules! on_each_forge {
    ($($(#[$only:meta])? $module:ident::$test:ident,)+) => {
        on_each_forge!(@on github, "needs gh", StandIn::github, $($(#[$only])? $module::$test)+);
        on_each_forge!(@on gitlab, "needs glab", StandIn::gitlab, $($(#[$only])? $module::$test)+);
        on_each_forge!(@on gitea, "needs Gitea", Gitea::host, $($(#[$only])? $module::$test)+);
    };
    (@on $forge:ident, $needs:literal, $host:expr, $($(#[$only:meta])? $module:ident::$test:ident)+) => {
        mod $forge {
            use super::*;
            $(
                #[test]
                $(#[$only])?
                #[ignore = $needs]
                fn $test() {
                    let mut sandbox = Sandbox::new();
                    let forge = $host(&mut sandbox);
                    $module::$test(&mut sandbox, &forge);
                }
            )+
        }
    };
}

on_each_forge! {
    start::an_issue_becomes_a_pull_request_in_the_repositorys_own_form,
    start::a_pull_request_is_taken_over_and_a_strangers_only_knowingly,
    stack::a_stack_of_three_is_shipped_and_squashed_in_order,
    follow::each_event_wakes_the_commander_once,
    follow::failures_go_to_the_soldier_until_it_is_merged,
    follow::commits_of_others_are_taken_in_and_never_rewritten,
    #[cfg(target_os = "linux")]
    trouble::an_outage_and_an_expired_token_each_wake_once,
    trouble::a_closed_pull_request_and_a_deleted_branch_lose_nothing,
}

/// A soldier that writes `work`, and notes in `~/asked` each fix that it is asked for.
const SOLDIER: &str = r#"
    [ -z "$VX_FIX" ] || printf '%s\n' "$VX_FIX $VX_FIX_DETAILS" >> ~/asked
    case $VX_FIX in
        '') echo mine > work; git add work; git commit -qm 'Add work' ;;
        conflict) echo both > work; git add work; git commit -qC REBASE_HEAD; git rebase --continue ;;
        merge) git merge -q "$VX_FIX_DETAILS" || { echo both > work; git commit -qa --no-edit; } ;;
        *) [ -e ~/idle ] || { echo "$VX_FIX" >> fixes; git add fixes; git commit -qm "Fix the $VX_FIX"; } ;;
    esac; echo 'That is all.'"#;

/// Longer than a follower's first pauses, so that it has looked again.
const A_FEW_LOOKS: Duration = Duration::from_secs(5);

fn on<F>(host: fn(&mut Sandbox) -> F) -> (Sandbox, F) {
    let mut sandbox = Sandbox::new();
    let forge = host(&mut sandbox);
    (sandbox, forge)
}

fn ship(task: &TaskRef) -> Call {
    task.vx("ship").args(["--no-review"])
}

impl Sandbox {
    /// A mission of [`SOLDIER`]'s that is shipped with `--follow` and `flags`.
    fn followed(&self, flags: &[&str]) -> TaskRef<'_> {
        let task = self.mission("work", SOLDIER);
        ship(&task).args(["--follow"]).args(flags).ok();
        task
    }

    fn wakes(&self) -> String {
        let wakes = self.vx(["sentinel", "drain"]).json()["wakes"].take();
        wakes.as_array().unwrap().iter().map(|wake| wake["text"].as_str().unwrap()).collect()
    }

    /// The next wake, which must say `words`.
    #[track_caller]
    fn wakes_with(&self, words: &str) -> String {
        let wake = poll(|| Some(self.wakes()).filter(|wake| !wake.is_empty()));
        let wake =
            wake.unwrap_or_else(|| panic!("no wake came:\n{}", self.vx(["status", "work"]).run()));
        assert!(wake.contains(words), "{wake}");
        wake
    }

    #[track_caller]
    fn stays_quiet(&self) {
        thread::sleep(A_FEW_LOOKS);
        assert_eq!(self.wakes(), "");
    }

    /// As [`Self::wakes_with`], while the minutes go by.
    #[track_caller]
    fn wakes_in_time(&self, clock: &mut Clock, words: &str) -> String {
        let waiting = self.project_store().join("wakes");
        eventually("a wake waits", || {
            clock.advance(Duration::from_secs(10));
            waiting.read_dir().unwrap().next().is_some()
        });
        self.wakes_with(words)
    }

    /// The first word of each request that [`SOLDIER`] has had.
    fn fixes_asked(&self) -> Vec<String> {
        let asked = std::fs::read_to_string(self.home().join("asked")).unwrap_or_default();
        asked.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    }

    fn followers(&self) -> Vec<Pid> {
        self.processes_with(" follow -- ")
    }

    /// The older first. It looks twice, since one that is dying or has just been forked looks the same.
    fn follower_and_standby(&self) -> Option<[Pid; 2]> {
        let look = || {
            let mut both: [Pid; 2] = self.followers().try_into().ok()?;
            both.sort();
            Some(both)
        };
        let first = look()?;
        thread::sleep(Duration::from_millis(100));
        look().filter(|second| *second == first)
    }
}

impl TaskRef<'_> {
    fn pull_request(&self) -> Value {
        self.record()["pull_request"].take()
    }

    #[track_caller]
    fn shows(&self, field: &str, value: impl Into<Value>) {
        let value = value.into();
        let shown = poll(|| (self.pull_request()[field] == value).then_some(()));
        assert!(
            shown.is_some(),
            "{field} never was {value}:\n{}\n{}",
            self.vx("status").run(),
            self.vx("log").run()
        );
    }

    /// Waits until it is shipped with another head than `old`, and gives that.
    #[track_caller]
    fn pushes_after(&self, old: &str) -> String {
        let new = poll(|| {
            Some(self.record())
                .filter(|it| it["status"] == "shipped" && it["last_pushed_sha"] != old)
        });
        let new = new.unwrap_or_else(|| {
            panic!("nothing was pushed:\n{}\n{}", self.vx("status").run(), self.vx("log").run())
        });
        new["last_pushed_sha"].as_str().unwrap().to_owned()
    }
}

/// Moves `main` on the forge into a conflict with [`SOLDIER`]'s work.
fn conflict(sandbox: &Sandbox, forge: &dyn Forge) {
    sandbox.push_as_another(
        &forge.url(),
        "main",
        &format!("echo theirs > work; git add work; {}", commit("other")),
    );
}
