//! The files of one task's soldier.

root! {
    /// A task's folder: `runs/<id>/` in its project's folder.
    RunDir
}

table! { RunDir, ROWS:
    /// Held while the task's record changes.
    record_lock() = "record.lock", SafeWhen("the task is struck");
    /// Held while a command lands, ships, strikes or steers the task.
    operation_lock() = "operation.lock", SafeWhen("the task is struck");
    /// Held by the task's supervisor for as long as it lives.
    supervisor_lock() = "supervisor.lock", SafeWhen("the task is struck");
    /// Held by whichever of the follower and its standby is at work.
    following_lock() = "following.lock", SafeWhen("the task is struck");
    /// The task's phase and activity. A command holds it while it works in the camp.
    activity() = "activity.json", SafeWhen("the task is struck");
    /// Asks that command to stop.
    stop_request() = "stop", Safe("the command goes on");
    /// Where commands, hooks and the pane reach the supervisor.
    socket() = "socket", SafeWhen("the task is struck");
    /// Where a sandboxed harness reaches the supervisor, which takes only its events there.
    harness_socket() = "harness/socket", SafeWhen("the task is struck");
    /// Where the supervisor and the interface reach a Codex that works in a pane.
    codex_socket() = "codex.socket", SafeWhen("the task is struck");
    /// What the soldier was last told: at first, its brief.
    message() = "brief.md", SafeWhen("the task is struck");
    /// What a harness is given for this task alone: its settings, an extension, a conversation.
    harness_file(name: &str) in harness_files = "harness/{name}", SafeWhen("the task is struck");
    /// What the soldier said and did, and the output of set-up and checks.
    log() = "log", SafeWhen("the task is struck");
    /// The older half of a long log.
    older_log() = "log.1", Safe("the start of the log is lost");
    /// The log without any output, for `vx log --brief`.
    brief_log() = "log.brief", Safe("its start is lost");
    /// The older half of that.
    older_brief_log() = "log.brief.1", Safe("its start is lost");
    /// Held from the end of its turn, until its stack has been brought in line.
    restack_lock() = "restack.lock", Safe("`vx wait` may return before its children have been moved");
}
