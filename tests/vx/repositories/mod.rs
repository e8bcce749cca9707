//! Repositories as people have them: beside their own git, after a kill, and with their tools.

mod beside_git;
mod config;
mod damage;
mod idle;
mod isolation;
mod kills;
mod odd;

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Sandbox, TaskRef, tools};

impl Sandbox {
    /// Runs `script` before each git command, with its arguments. The real one is `$git`.
    pub fn before_git(&self, script: &str) {
        let git = tools::system_programs().join("git");
        let wrapper = format!("git={}\n{script}\nexec $git \"$@\"", git.display());
        self.write_script(self.root().join("bin/git"), &wrapper);
    }

    /// Runs `script` once, before the first git command that has one of `words` as an argument.
    fn once_before_git(&self, words: &[&str], script: &str) {
        let patterns: Vec<_> = words.iter().map(|word| format!("*' {word} '*")).collect();
        let once = format!(
            "mkdir $HOME/once 2>/dev/null && (unset GIT_INDEX_FILE; {script}) >&2 </dev/null"
        );
        let _ = fs::remove_dir(self.home().join("once"));
        self.before_git(&format!("case \" $* \" in {}) {once};; esac", patterns.join("|")));
    }

    fn check_with(&self, check: &str) {
        self.configure(&json!({ "checks": [check] }));
    }

    /// What `vx doctor` finds about `topic` that is not in order.
    pub fn findings(&self, topic: &str) -> Vec<String> {
        let report = self.vx(["doctor", "--json"]).run().json();
        let findings = report["findings"].as_array().unwrap().iter();
        let faults = findings.filter(|it| it["topic"] == topic && it["level"] != "ok");
        faults.map(|it| it["message"].as_str().unwrap().to_owned()).collect()
    }

    /// `vx doctor` must see `fault`, and `--fix` must leave nothing for it or for git to find.
    #[track_caller]
    fn doctor_fixes(&self, fault: &str) {
        let found = self.findings("state");
        assert!(found.iter().any(|it| it.contains(fault)), "{fault:?} is not in {found:#?}");
        self.vx(["doctor", "--fix"]).run();
        assert_eq!(self.findings("state"), [""; 0]);
        self.assert_whole();
    }

    #[track_caller]
    pub fn assert_whole(&self) {
        assert_eq!(self.sh("git fsck --no-dangling; find .git -name '*.lock'; git gc -q").ok(), "");
    }
}

impl TaskRef<'_> {
    fn git_dir(&self) -> PathBuf {
        let link = fs::read_to_string(self.camp().join(".git")).unwrap();
        link.trim_start_matches("gitdir: ").trim_end().into()
    }
}
