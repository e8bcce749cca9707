//! `land`, `diff`, `radar` and `ship`.

mod camp;
mod checkout;
mod diff;
mod github_rules;
mod history;
mod queue;
mod radar;
mod review;
mod ship;
mod stress;
mod submodules;

use std::path::PathBuf;

use serde_json::json;

use crate::support::{Sandbox, TaskRef, commit};

/// A script that commits `file` with `text` in it.
pub fn edit(file: &str, text: &str) -> String {
    format!("echo {text} > {file} && git add {file} && git commit -qm 'Set {file} to {text}'")
}

impl Sandbox {
    /// Sets the checks in the user's own settings, so that the checkout stays clean.
    fn require(&self, checks: &[&str]) {
        self.configure(&json!({ "checks": checks }));
    }

    pub fn sign_with_ssh(&self) {
        let set_up = r#"ssh-keygen -qt ed25519 -N '' -f ~/key
            echo "test@example.invalid $(cat ~/key.pub)" > ~/signers
            git config gpg.format ssh; git config user.signingKey ~/key
            git config gpg.ssh.allowedSignersFile ~/signers"#;
        self.sh(set_up).ok();
    }

    pub fn id_of(&self, revision: &str) -> String {
        self.git(["rev-parse", revision]).ok()
    }

    /// The subjects on `branch`, oldest first, but for that of the first commit.
    pub fn subjects_on(&self, branch: &str) -> Vec<String> {
        let log = self.git(["log", "--reverse", "--format=%s", branch]).ok();
        log.lines().skip(1).map(str::to_owned).collect()
    }

    /// A done mission that adds the file `name`, and whose base has moved since.
    fn overtaken(&self, name: &str) -> TaskRef<'_> {
        let task = self.mission(name, &commit(name));
        self.sh(&commit(&format!("after-{name}"))).ok();
        task
    }

    /// A check that says when it has begun, and then waits until "check" is released.
    fn require_held_check(&self) -> PathBuf {
        let begun = self.root().join("begun");
        self.require(&[&format!(
            "git rev-parse HEAD >> {}; {}",
            begun.display(),
            self.held("check", ":")
        )]);
        begun
    }

    /// Where a camp stands: its branch, its commit and its changes.
    fn state_of(&self, task: &TaskRef) -> String {
        self.sh("git rev-parse HEAD; LC_ALL=C git status").within(task.camp()).ok()
    }
}
