//! The files in the repository's own git directory.

root! {
    /// The git directory that all of a repository's worktrees share.
    GitDir
}

table! { GitDir, ROWS:
    /// The project's key and path, by which a move is told from a copy.
    identity() = "vexillum-project", SafeWhen("the repository has not moved since its first task");
    /// A camp's registration as a worktree, with its HEAD and its index.
    registration(name: &str) in registrations = "worktrees/vexillum-{name}/",
        Unsafe("its camp is no longer a worktree; use `vx strike` and `vx camp gc`");
    /// A registration on its way in or out.
    draft_registration(name: &str) = "vexillum-{name}.tmp/", Safe("nothing");
    /// Exists while a landing moves its base, and says how to undo that if it is killed.
    landing_journal() = "vexillum-landing",
        Unsafe("half a mission may stay in your checkout; use `vx doctor --fix`");
    /// Your next index, while a landing writes it.
    draft_index() = "vexillum-index.tmp", SafeWhen("no mission is landing");
    /// A task's branch, unless git has packed it.
    branch(id: &str) = "refs/heads/vexillum/{id}", Unsafe("its commits may be lost; use `vx strike`");
    /// The snapshots of struck tasks, the commits that tasks were told to start from, and what was put back in a camp, unless git has packed them.
    snapshots() = "refs/vexillum/", SafeWhen("you will restore none of them");
    /// Your pre-commit hook, and in it the lines that run `vx check`. `core.hooksPath` moves it.
    pre_commit_hook() = "hooks/pre-commit",
        SafeWhen("it holds nothing of yours; `vx upgrade` writes it again");
}
