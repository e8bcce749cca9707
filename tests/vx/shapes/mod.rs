//! Stacks, rival tries, other starts than the base, and a change across two repositories.

mod stack_property;
mod stacks;
mod starts;
mod together;
mod tries;

use crate::support::{Call, Sandbox, TaskRef};

/// For a script that can be asked to fix a conflict, which it does by keeping both sides' lines.
const RESOLVE: &str = r#"if [ "$VX_FIX" = conflict ]; then
    while [ -d "$(git rev-parse --git-path rebase-merge)" ]; do
        git diff --name-only --diff-filter=U | xargs -r sed -i.bak '/^[<=>]\{7\}/d'; rm -f *.bak
        git add -A; git commit -qC REBASE_HEAD; git rebase --continue
    done; exit
fi"#;

impl Sandbox {
    /// A mission that is done, on top of `parent`.
    #[track_caller]
    pub fn child(&self, name: &str, parent: &str, script: &str) -> TaskRef<'_> {
        let task = self.task(self.dispatching(name, script).args(["--base", parent]));
        task.settles_as("done");
        task
    }

    /// Waits until no soldier is at work, and no child is being moved.
    pub fn await_stacks(&self) {
        assert_ne!(self.vx(["wait", "--timeout", "3m"]).run().code, Some(124));
    }

    /// The refs, the tasks and the camps.
    fn everything(&self) -> String {
        let tasks = self.vx(["status", "--all"]).json()["tasks"].take();
        let tasks =
            tasks.as_array().unwrap().iter().map(|it| format!("{} {}", it["name"], it["status"]));
        tasks.fold(self.sh("git for-each-ref; git worktree list").ok(), |all, task| all + &task)
    }

    #[track_caller]
    fn refuses(&self, command: Call, words: &str) {
        let before = self.everything();
        let said = command.refused();
        assert!(said.contains(words), "{said}");
        assert_eq!(self.everything(), before);
    }

    fn drain(&self) -> Vec<String> {
        let wakes = self.vx(["sentinel", "drain"]).json()["wakes"].take();
        wakes.as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap().into()).collect()
    }
}

impl TaskRef<'_> {
    fn branch(&self) -> String {
        format!("vexillum/{}", self.id)
    }
}
