//! Checks, stacks, tries, another machine, and the morning after.

use serde_json::json;

use super::Scenario;
use crate::support::{commit, eventually};

impl Scenario<'_> {
    pub(super) fn stack_and_try(&mut self) {
        let machines = json!({ "far": { "ssh": "far" } });
        let checks = ["cat README; test ! -e bad"];
        self.sandbox.configure(&json!({ "checks": checks, "machines": machines }));
        self.mission("parent", &commit("parent"));
        self.mission("bad", &commit("bad"));
        self.vx("verify", &["parent"]);
        self.exits(1, "verify", &["bad"]);
        self.dispatch("child", &commit("child"), &["--base", "parent"]);
        self.settles("child", "done");
        self.dispatch("user", &commit("user"), &["--with", "child"]);
        self.settles("user", "done");

        self.vx(
            "dispatch TRIES",
            &["--harness", "shell", "--name", "try", "--tries", "2", &commit("try")],
        );
        self.settles("try", "done");
        self.vx("compare", &["try"]);
        self.vx("diff TWO", &["try-1", "try-2"]);
        self.vx("land", &["--all", "--dry-run"]);
        self.exits(1, "land", &["bad"]);
        self.vx("pick", &["try-1"]);
        self.vx("land", &["try-1"]);
        self.vx("land", &["parent"]);
        self.vx("land", &["child", "user", "--together"]);
    }

    pub(super) fn work_elsewhere(&mut self) {
        self.vx("machine check", &["far"]);
        self.dispatch("remote", &commit("remote"), &["--machine", "far"]);
        self.settles("remote", "done");
        self.vx("machine list", &[]);
    }

    pub(super) fn look_back(&mut self) {
        self.dispatch("scout", "echo Found. > $VX_REPORT", &["--kind", "scout"]);
        self.settles("scout", "done");
        self.vx("report", &["scout"]);
        self.dispatch("spent", "sleep 600", &["--budget", "time=1s"]);
        self.settles("spent", "blocked");
        self.dispatch("fails", "exit 3", &[]);
        self.settles("fails", "failed");
        self.dispatch("waits", "true", &["--after", "remote"]);
        self.vx("dispatch", &["--name", "agent", "Make it."]);
        self.settles("agent", "blocked");
        self.vx("decide", &["agent", "allow"]);
        self.settles("agent", "unconfirmed");
        self.vx("pending add", &["Why?"]);
        self.vx("digest", &[]);
        self.vx("usage", &[]);
    }

    pub(super) fn watch_a_slow_set_up(&mut self) {
        self.sandbox.configure(&json!({ "setup": ["echo installing; sleep 600"] }));
        self.dispatch("slow", "true", &[]);
        eventually("it shows what it does", || {
            self.vx("status", &["slow"])["tasks"][0]["activity"].is_string()
        });
    }
}
