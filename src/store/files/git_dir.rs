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
}
