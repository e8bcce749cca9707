//! The only user of git2 and of the git program.
//!
//! libgit2 serves identity, history, tree diffs and looking a ref up, where it saves a process. It runs
//! no filter, hook or merge driver, signs nothing, misreads config, sparse checkouts and nested ignore
//! rules, and is not safe beside `git gc`. Wherever one of those could matter, the git program does
//! the work.

mod concurrency;
mod fast_forward;
mod history;
mod hooks;
mod ids;
mod private;
mod program;
mod repo;
mod status;
mod transfer;
mod worktree;

pub use concurrency::locks::Owner;
pub use concurrency::objects;
pub use fast_forward::{FastForward, FastForwarder, Moved};
pub use history::Change;
pub use history::changes::FileStat;
pub use history::commits::Commit;
pub use history::trial_merge::{Side, TrialMerge};
pub use hooks::NextCommit;
pub use ids::{BranchName, CommitId, CommitPrefix, TreeId};
pub use private::{PrivateGit, SharedConfig, export_private_git};
pub use program::uninterruptible::Uninterruptible;
pub use program::{Git, REPOSITORY_VARIABLES, unbound_command};
pub use repo::Repo;
pub use repo::address::Address;
pub use repo::remote::Remote;
pub use status::{WorktreeStatus, is_real_folder};
pub use transfer::{GuestConfig, HalfDone, WorkState};
pub use worktree::rebase::Rebase;
pub use worktree::repair::{Loss, TaskWorktree};
pub use worktree::{Link, Worktree};
