//! The environment variables that pass between the processes of `vx`, its soldiers and its user.

// What the user sets.
pub const HOME: &str = "VX_HOME";
pub const BACKEND: &str = "VX_BACKEND";
pub const LOG: &str = "VX_LOG";

// What a soldier is told, as `docs/tasks.md` describes. `TASK` also marks all that it starts.
pub const TASK: &str = "VX_TASK";
pub const PROJECT: &str = "VX_PROJECT";
pub const REPORT: &str = "VX_REPORT";
pub const PAUSE: &str = "VX_PAUSE";
pub const PORT: &str = "VX_PORT";
pub const WITH: &str = "VX_WITH";
pub const ANSWER: &str = "VX_ANSWER";
pub const SANDBOXED: &str = "VX_SANDBOXED";

/// `<harness>:<pid>`, by which Pi's extension and OpenCode's plugin announce their commander.
pub const COMMANDER: &str = "VX_COMMANDER";
/// Claude Code sets this for its hooks and its shell tool.
pub const CLAUDE_PID: &str = "CLAUDE_PID";
/// And this, also in the versions that set no `CLAUDE_PID`.
pub const IN_CLAUDE: &str = "CLAUDECODE";
/// Codex sets this for its shell tool.
pub const CODEX_THREAD: &str = "CODEX_THREAD_ID";

/// Holds the task's id in a check or a reviewer, which tells them from the soldier's processes.
pub const CHECK: &str = "VX_CHECK";
/// Holds the task's id in a conversation that `vx attach` has opened.
pub const ATTACHED: &str = "VX_ATTACHED";
/// Holds the camp's path in the set-up of a camp that has no task yet.
pub const WARMING: &str = "VX_WARMING";
/// Holds a random id in one run of a harness, a set-up command, a check or a reviewer.
pub const RUN: &str = "VX_RUN";
/// In front of the name of each variable that is meant for the inside of a sandbox.
pub const INSIDE: &str = "VX_INSIDE_";
/// Set in a process that serves all tasks, and so is ended with none.
pub const SERVICE: &str = "VX_SERVICE";
/// In a pod, the file with the time at which the pod is to end.
pub const POD_END: &str = "VX_POD_END";

/// Those by which processes are found, and ended.
pub const MARKS: [&str; 5] = [TASK, CHECK, ATTACHED, WARMING, RUN];

/// A last `*` in a pattern stands for any ending.
pub fn is_among(name: &str, patterns: impl IntoIterator<Item: AsRef<str>>) -> bool {
    patterns.into_iter().any(|pattern| {
        let pattern = pattern.as_ref();
        pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
    })
}
