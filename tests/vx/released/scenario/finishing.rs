//! Landing, shipping and clearing up, each also refused.

use std::fs;

use serde_json::{Value, json};

use super::Scenario;
use crate::support::commit;

impl Scenario<'_> {
    pub(super) fn land(&mut self) {
        self.mission("clash", "echo clash >> README; git commit -qam Clash");
        self.mission("twin", "echo more >> README; git commit -qam Twin");
        self.mission("bad", &commit("bad"));
        self.vx("radar", &[]);

        self.vx("land", &["first"]);
        self.settles("follower", "done");
        self.vx("radar", &[]);
        self.exits(1, "land", &["clash", "bad", "fails"]);
        self.vx("land", &["twin", "first"]);
        self.vx("land", &["follower", "--strike"]);
    }

    pub(super) fn ship(&mut self) {
        self.sh("git clone -q --bare . ../origin; git remote add origin ../origin");
        for name in ["reviewed", "unreviewed"] {
            self.mission(name, &commit(name));
        }
        self.mission("unchecked", &commit("bad"));
        self.exits(1, "ship", &["slow"]);
        self.exits(1, "ship", &["unchecked"]);
        self.vx("ship", &["unreviewed", "--no-review"]);
        self.reviewer_finds("blocking");
        self.exits(1, "ship", &["reviewed"]);
        self.reviewer_finds("advisory");
        self.vx("ship", &["reviewed"]);
        self.vx("status", &["--all"]);
        self.sh("git remote remove origin");
    }

    fn reviewer_finds(&self, severity: &str) {
        let findings = json!({ "findings": [
            { "severity": severity, "file": "reviewed", "line": 1, "summary": "Here." },
            { "severity": "advisory", "summary": "Everywhere." },
        ]});
        self.sandbox
            .write(self.sandbox.home().join("findings"), format!("```json\n{findings}\n```"));
    }

    pub(super) fn strike_and_restore(&mut self) {
        self.mission("nested", &format!("{}; git init -q inner; touch inner/x", commit("nested")));
        self.dispatch("unstarted", "true", &["--after", "nested"]);
        self.vx("strike", &["unstarted"]);
        self.exits(1, "strike", &["nested"]);
        self.vx("strike", &["nested", "--discard"]);
        self.vx("strike", &["--landed", "--dry-run"]);
        self.vx("strike", &["--landed"]);
        self.vx("restore", &[]);
        self.vx("restore TASK", &["nested"]);

        let tasks = self.vx("status", &[])["tasks"].take();
        let ids = tasks.as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap());
        self.vx("strike", &ids.chain(["--discard"]).collect::<Vec<_>>());
        self.vx("status", &["--all"]);
    }

    pub(super) fn collect_garbage(&mut self) {
        let records = self.sandbox.vx_home().join("projects/app-*/tasks/*.json");
        for path in glob::glob(records.to_str().unwrap()).unwrap().map(Result::unwrap) {
            let mut record: Value = serde_json::from_str(&self.sandbox.read(&path)).unwrap();
            record["updated_at"] = "2020-01-01T00:00:00Z".into();
            fs::write(path, record.to_string()).unwrap();
        }
        self.sh("old=$(GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit-tree -m Old HEAD^{tree})
            git update-ref refs/vexillum/put-back/$old $old");
        self.vx("camp gc", &["--all", "--dry-run"]);
        self.vx("camp gc", &["--discarded"]);
    }
}
