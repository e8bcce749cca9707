//! The files in the repository's own git directory.

root! {
    /// The git directory that all of a repository's worktrees share.
    GitDir
}

table! { GitDir, ROWS:
    /// The project's key and path, by which a move is told from a copy.
    identity() = "vexillum-project", SafeWhen("the repository has not moved since its first task");
}
