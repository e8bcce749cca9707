//! A project's files in the vexillum home, but for its camps.

use super::RunDir;
use crate::store::TaskId;

root! {
    /// A project's folder in the vexillum home: `projects/<repo>-<hash>/`.
    ProjectStore
}

impl ProjectStore {
    pub fn run(&self, id: TaskId) -> RunDir {
        RunDir::at(self.path().join("runs").join(id.to_string()))
    }
}

table! { ProjectStore, ROWS:
    /// Where the repository is.
    location() = "project.json", Safe("nothing; the next command there writes it again");
    /// A damaged `project.json` that has been replaced.
    damaged_location(hash: &str) = "project.json.damaged-{hash}", Safe("nothing");
    /// A task.
    task(id: TaskId) in tasks = "tasks/{id}.json",
        Unsafe("its camp and branch become orphans; use `vx strike`");
    /// Marks a task as not struck, so that struck ones need not be read.
    unstruck_entry(id: TaskId) in unstruck_index = "roster/{id}",
        SafeWhen("the whole folder goes, which is then made again");
    /// Held while a task is named, or is given a place among the running.
    unstruck_lock() = "roster.lock", SafeWhen("no task is being dispatched");
    /// A task that this project sent into another one.
    cross_project_task(id: TaskId) in cross_project_tasks = "abroad/{id}.json",
        Safe("the task can be named only from its own project");
    /// A wake that waits for the commander.
    wake(id: TaskId) in wakes = "wakes/{id}.json", Safe("one notice is lost");
    /// A wake that is being delivered.
    claimed_wake(id: TaskId, claim: &str) = "wakes/{id}.json.claimed-{claim}",
        Safe("one notice may be lost");
    /// Shared by those who are delivering wakes.
    claims_lock() = "wakes.lock", Safe("a notice may come twice");
    /// A wake for the feedback of one review.
    forum_wake(session: &str) in forum_wakes = "wakes/forum/{session}.json", Safe("one notice is lost");
    /// A forum wake that is being delivered.
    claimed_forum_wake(session: &str, claim: &str) = "wakes/forum/{session}.json.claimed-{claim}",
        Safe("one notice may be lost");
    /// What the general has done on the board, until a wake tells the commander.
    board_note(name: &str) in board_notes = "board-notes/{name}.json", Safe("the commander is not told");
    /// A decision that the general owes.
    pending_decision(id: &str) in pending_decisions = "pending/{id}.json", Safe("it is forgotten");
    /// A scout's report, written by the scout.
    report(agent: &str, id: TaskId) in reports = "reports/{agent}-{id}.md", SafeWhen("it is read");
    /// A pause, written by the soldier.
    pause(agent: &str) in pauses = "pauses/{agent}.md",
        Safe("an idle soldier counts as unconfirmed again");
    /// The herdr pane of each harness's last commander.
    commanders() = "commanders.json", Safe("nothing; the next `vx dispatch` writes it again");
    /// Held while `commanders.json` changes.
    commanders_lock() = "commanders.lock", Safe("nothing");
}
