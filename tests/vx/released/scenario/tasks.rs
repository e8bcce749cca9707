//! Tasks in each status that a soldier can bring about, and all the ways to steer and to look.

use super::Scenario;
use crate::support::commit;

const ASKS: &str = r#"[ -n "$VX_ANSWER" ] || printf 'needs-decision: Which?\n- red\n- blue\n'"#;

impl Scenario<'_> {
    pub(super) fn send_and_steer(&mut self) {
        self.vx("camp warm", &["1"]);
        self.vx("camp list", &[]);
        self.mission("first", &format!("{}; echo Done.", commit("a")));
        self.vx("prompt", &["first", "echo more >> README; git mv NOTES OLD-NOTES; printf '\\0' > binary; git add .; git commit -qm More"]);
        self.settles("first", "done");
        self.vx("diff", &["first"]);
        self.vx("diff", &["first", "--stat"]);
        self.vx("log", &["first"]);
        self.vx("path", &["first"]);
        self.dispatch("follower", &commit("follower"), &["--after", "first"]);

        self.dispatch("scout", "echo Found. > $VX_REPORT", &["--kind", "scout"]);
        self.settles("scout", "done");
        self.dispatch("asks", ASKS, &[]);
        self.settles("asks", "blocked");
        self.vx("sentinel drain", &[]);
        self.vx("decide", &["asks", "2"]);
        self.settles("asks", "unconfirmed");

        self.dispatch("fails", "exit 3", &[]);
        self.settles("fails", "failed");
        self.vx("resume TASK", &["fails"]);
        self.settles("fails", "failed");
        self.vx("redispatch", &["fails"]);
        self.settles("fails", "failed");
        self.vx("resume", &["--all"]);
        self.settles("fails", "failed");

        self.dispatch("slow", "echo up; sleep 600", &[]);
        self.sandbox.await_success("vx log slow | grep -qx up");
        self.exits(124, "wait", &["slow", "--timeout", "10ms"]);
        self.sandbox.await_success("vx sentinel status --json | grep -q '\"version\": \"'");
        self.vx("sentinel status", &[]);
        self.vx("sentinel stop", &[]);
        self.vx("prompt", &["slow", "true"]);
        self.vx("stop", &["slow"]);

        self.vx("dispatch", &["--name", "agent", "--profile", "own", "Make it."]);
        self.settles("agent", "blocked");
        self.vx("decide", &["agent", "allow"]);
        self.settles("agent", "unconfirmed");

        self.vx("pending add", &["Why?"]);
        let flags = ["Keep it?", "--option", "keep", "--option", "drop", "--recommend", "keep"];
        let decision = self.vx("pending add", &flags);
        self.vx("pending", &[]);
        self.vx("pending list", &[]);
        self.vx("status", &[]);
        self.vx("status", &["--all-projects"]);
        self.vx("pending clear", &[decision["id"].as_str().unwrap()]);
        self.vx("camp list", &[]);
    }

    /// A commander that listens, and sends a soldier into another project.
    pub(super) fn command_from_an_agent(&mut self) {
        let sandbox = self.sandbox;
        sandbox.make_repo("other");
        let mut agent = sandbox.call("sleep").args(["600"]).spawn();
        let commander = format!("pi:{}", agent.id());
        self.vx("sentinel drain", &[]);
        let mut awaiter = sandbox.vx(["sentinel", "await"]).env("VX_COMMANDER", &commander).spawn();
        sandbox.await_success("ls $VX_HOME/sentinel-awaiters/*.json");
        self.note_stored();
        awaiter.kill().and_then(|()| awaiter.wait()).unwrap();

        let away = sandbox.dispatching("away", &commit("a")).args(["--project", "../other"]);
        away.env("VX_COMMANDER", &commander).ok();
        self.settles("away", "done");
        sandbox.await_success("ls $VX_HOME/projects/app-*/wakes/*.json");
        self.vx("status", &["away"]);
        agent.kill().and_then(|()| agent.wait()).unwrap();
    }
}
