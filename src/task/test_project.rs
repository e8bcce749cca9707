//! Tasks, and a project with a real repository, for the tests of this module.

use std::fmt::Display;
use std::fs;

use tempfile::TempDir;

use crate::git::{CommitId, Git};
use crate::project::Project;
use crate::store::{Home, TaskId};
use crate::task::{Records, RemoteNotes, RemoteTurn, State, Task, Transition};

pub struct TestProject {
    pub project: Project,
    _folder: TempDir,
}

impl TestProject {
    /// With one commit on `main`.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        Git::at(&root).make_scratch(None, &root.join("app")).unwrap();
        Git::at(root.join("app")).commit_scratch("Begin").unwrap();
        let project = Project::discover(Home::at(root.join("home")), &root.join("app")).unwrap();
        project.register().unwrap();
        Self { project, _folder: folder }
    }

    pub fn git(&self, line: &str) {
        let mut git = crate::git::unbound_command("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&self.project.root);
        let output = git.args(line.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {line}: {output:?}");
    }

    pub fn head(&self) -> CommitId {
        self.project.repo.head().unwrap().unwrap()
    }

    /// Commits a new file on `branch`.
    pub fn commit(&self, branch: &impl Display, file: &str) -> CommitId {
        self.git(&format!("switch --quiet {branch}"));
        fs::write(self.project.root.join(file), file).unwrap();
        self.git("add --all");
        self.git(&format!("commit --quiet --message={file}"));
        self.head()
    }

    /// A mission that has started from `main` as it is now, and is not recorded.
    pub fn mission(&self, name: &str, state: State) -> Task {
        let (name, base) = (name.parse().unwrap(), "main".parse().unwrap());
        let task =
            Task::new(TaskId::random(), name, String::new(), base, self.project.root.clone());
        let mut task = task.beginning_as(state);
        task.attempt.base_commit = self.project.repo.tip(&task.camp_base).unwrap();
        self.git(&format!("branch {} main", task.camp_branch));
        task
    }

    pub fn records(&self) -> Records {
        Records::of(&self.project)
    }

    pub fn record(&self, task: &Task) -> TaskId {
        self.records().lock_unstruck().unwrap().add(task).unwrap();
        task.id
    }
}

/// A pending mission that is in no project.
pub fn bare_task() -> Task {
    let (name, base) = ("task".parse().unwrap(), "main".parse().unwrap());
    Task::new(TaskId::random(), name, String::new(), base, "/app".into())
}

/// A running mission whose turn is on another machine.
pub fn remote_task() -> Task {
    let mut task = bare_task();
    task.apply(Transition::Admit).unwrap();
    task.internal.remote.insert(RemoteNotes::on("big".parse().unwrap())).turn =
        Some(RemoteTurn::new());
    task
}

pub fn done() -> State {
    State::Done { summary: String::new() }
}
