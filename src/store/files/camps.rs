//! A project's camps, and what is kept of struck ones.

use super::ProjectStore;
use crate::store::TaskId;

table! { ProjectStore, ROWS:
    /// Which camp is leased to which task.
    pool() = "camps/pool.json", Unsafe("use `vx strike` and `vx camp gc`");
    /// Held while the pool changes.
    pool_lock() = "camps/pool.lock", Unsafe("two tasks could get one camp");
    /// A damaged `pool.json` that `vx doctor --fix` has replaced.
    damaged_pool(hash: &str) = "camps/pool.json.damaged-{hash}", Safe("nothing");
    /// Held while a camp is made, cleaned or removed.
    slot_lock(slot: u32) = "camps/{slot}.lock", SafeWhen("no other vx command is running");
    /// The ignored files that were copied into a camp, so that its next task does not get them.
    included(slot: u32) = "camps/{slot}.included",
        Safe("those copies stay in the camp for its next task");
    /// The steps with `inputs` that have succeeded in a camp.
    step_history(slot: u32) = "camps/{slot}.steps.json", Safe("those steps run again there");
    /// Held by a command that wants a camp which is being set up in the background.
    slot_wanted(slot: u32) = "camps/{slot}.wanted", Safe("nothing");
    /// Names the base that the idle camps are to be brought to.
    refresh_request() = "camps/refresh.json", Safe("the next dispatch has more to do");
    /// Held by the process that does that.
    refresh_lock() = "camps/refresh.lock", Safe("nothing");
    /// What it did last, and the end of the output of a step that failed.
    refresh_log() = "camps/refresh.log", Safe("nothing");
    /// A camp that is being deleted.
    removed_camp(name: &str) in removed_camps = "camps/removed/{name}/", Safe("nothing");
    /// A camp's own Cargo output, where yours goes to one folder for all checkouts.
    cargo_output(slot: u32) = "camps/{slot}.cargo/", Safe("the camp's next build starts from nothing");
    /// A camp: a registered git worktree.
    camp(slot: u32, repo: &str) in camps = "camps/{slot}/{repo}/",
        Unsafe("uncommitted work is lost; use `vx strike` and `vx camp gc`");
    /// What a struck camp held that git cannot store.
    salvage(id: TaskId) in all_salvage = "salvage/{id}/", SafeWhen("you have looked at it");
}
