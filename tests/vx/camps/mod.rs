//! The pool, `strike` and `restore`, with git as the oracle.

mod checkout;
mod gc;
mod identity;
mod repair;
mod reuse;
mod stress;
mod strike;
mod submodules;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::os::unix::PermissionsExt;

use serde_json::Value;
use walkdir::WalkDir;

use crate::support::{Sandbox, TaskRef};

/// What a folder holds but for `.git`: each path's mode, and its bytes or where it leads.
fn files(top: &Path) -> BTreeMap<PathBuf, String> {
    let walk = WalkDir::new(top).min_depth(1).into_iter();
    let entries = walk.filter_entry(|entry| entry.file_name() != ".git").map(Result::unwrap);
    let describe = |entry: walkdir::DirEntry| {
        let (path, mode) = (entry.path(), entry.metadata().unwrap().permissions().mode());
        let content = match fs::read_link(path) {
            Ok(target) => format!("-> {}", target.display()),
            Err(_) if path.is_dir() => "/".into(),
            Err(_) => format!("{mode:o} {}", fs::read(path).unwrap().escape_ascii()),
        };
        (path.strip_prefix(top).unwrap().to_owned(), content)
    };
    entries.map(describe).collect()
}

/// All that a strike must keep of a camp. git keeps no empty folder.
#[derive(Debug, PartialEq)]
struct Work {
    head: String,
    branch: String,
    tip: String,
    index: Vec<String>,
    files: BTreeMap<PathBuf, String>,
}

impl Work {
    fn of(sandbox: &Sandbox, task: &TaskRef) -> Self {
        let camp = task.camp();
        let git = |line: &str| sandbox.git(line.split(' ')).within(&camp).ok();
        let mut files = files(&camp);
        files.retain(|_, content| content != "/");
        Self {
            head: git("rev-parse HEAD"),
            branch: git("branch --show-current"),
            tip: git(&format!("rev-parse vexillum/{}", task.id)),
            index: git("ls-files --stage").lines().map(str::to_owned).collect(),
            files,
        }
    }
}

impl Sandbox {
    /// Runs a script in the repository, and commits all that it changed.
    pub fn commits(&self, script: &str) {
        self.sh(&format!("{script}\ngit add -A && git commit -qm Change")).ok();
    }

    /// Dispatches a soldier, and waits until it has ended in any way.
    #[track_caller]
    fn soldier(&self, name: &str, script: &str) -> TaskRef<'_> {
        let task = self.dispatch(name, script);
        task.vx("wait").args(["--timeout", "120s"]).run();
        task
    }

    /// Checks a new task's camp against `git worktree add`, apart from the files in `extra`.
    #[track_caller]
    fn assert_fresh(&self, task: &TaskRef, extra: &[&str]) {
        let (camp, oracle) = (task.camp(), self.root().join("oracle"));
        let start = task.field("base_commit");
        self.git(["worktree", "add", "--detach"]).args([oracle.as_os_str(), start.as_ref()]).ok();
        let mut found = files(&camp);
        found.retain(|path, _| !extra.iter().any(|extra| path.starts_with(extra)));
        assert_eq!(found, files(&oracle));
        for asked in ["ls-files --stage -v", "status --porcelain -uall", "rev-parse HEAD"] {
            let [ours, gits] =
                [&camp, &oracle].map(|at| self.git(asked.split(' ')).within(at).ok());
            assert_eq!(ours, gits, "git {asked}");
        }
        let status = self.git(["status", "-uall"]).within(&camp).ok();
        assert!(status.starts_with(&format!("On branch vexillum/{}\n", task.id)), "{status}");
        assert!(status.ends_with("working tree clean") && !status.contains("rebas"), "{status}");
        self.git(["worktree", "remove", "--force"]).args([oracle]).ok();
    }

    /// Brings a task's branch into the one that is checked out.
    #[track_caller]
    fn merge(&self, task: &str) {
        let status = self.vx(["status", task]).json();
        self.git(["merge", "--no-edit", status["tasks"][0]["camp_branch"].as_str().unwrap()]).ok();
    }

    fn camps(&self) -> Vec<Value> {
        self.vx(["camp", "list"]).json()["camps"].as_array().unwrap().clone()
    }

    fn camp_states(&self) -> Vec<String> {
        self.camps().iter().map(|camp| camp["state"].as_str().unwrap().to_owned()).collect()
    }

    fn task_branches(&self) -> String {
        self.git(["for-each-ref", "--format=%(refname:short)", "refs/heads/vexillum"]).ok()
    }

    /// Drops every object that no ref holds.
    fn prune(&self) {
        self.sh("git reflog expire --expire=now --all && git gc -q --prune=now").ok();
    }

    /// Changes a JSON file of the project's state.
    fn edit_state(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let path = self.project_store().join(file);
        let mut document = serde_json::from_str(&self.read(&path)).unwrap();
        change(&mut document);
        self.write(path, document.to_string());
    }
}

impl TaskRef<'_> {
    #[track_caller]
    fn discard(&self) -> Value {
        self.vx("strike").args(["--discard"]).json()["struck"][0].take()
    }
}
