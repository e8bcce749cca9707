//! A project's camps, and what is kept of struck ones.

use super::ProjectStore;
use crate::store::TaskId;

table! { ProjectStore, ROWS:
    /// Which camp is leased to which task.
    pool() = "camps/pool.json", Unsafe("use `vx strike` and `vx camp gc`");
    /// Held while the pool changes.
    pool_lock() = "camps/pool.lock", Unsafe("two tasks could get one camp");
    /// A camp: a registered git worktree.
    camp(slot: u32, repo: &str) in camps = "camps/{slot}/{repo}/",
        Unsafe("uncommitted work is lost; use `vx strike` and `vx camp gc`");
    /// What a struck camp held that git cannot store.
    salvage(id: TaskId) = "salvage/{id}/", SafeWhen("you have looked at it");
}
