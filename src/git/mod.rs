//! The only user of git2 and of the git program.
//!
//! libgit2 serves identity, history, tree diffs and looking a ref up, where it saves a process. It runs
//! no filter, hook or merge driver, signs nothing, misreads config, sparse checkouts and nested ignore
//! rules, and is not safe beside `git gc`. Wherever one of those could matter, the git program does
//! the work.

mod changes;
mod checkout;
mod config;
mod contained;
mod filters;
mod forward;
mod head;
mod health;
mod history;
mod hooks;
mod ids;
mod ignored;
mod locks;
mod nested;
pub mod objects;
mod program;
mod put_back;
mod quick_dirty_check;
mod refs;
mod remote;
mod repair;
mod repo;
mod rewrite;
mod running;
mod scratch;
mod squash;
mod status;
mod trees;
mod trial;
mod uninterruptible;
mod unnormalized;
mod worktree;
mod worktree_tree;

pub use changes::{Commit, FileStat};
pub use forward::{FastForward, Forwarder};
pub use history::Change;
pub use hooks::NextCommit;
pub use ids::{BranchName, CommitId};
pub use locks::Owner;
pub use program::{Git, REPOSITORY_VARIABLES, unbound_command};
pub use remote::Remote;
pub use repair::{Loss, TaskWorktree};
pub use repo::Repo;
pub use rewrite::Rebase;
pub use status::{WorktreeStatus, is_real_folder};
pub use trees::TreeId;
pub use trial::{Side, TrialMerge};
pub use uninterruptible::Uninterruptible;
pub use worktree::{Link, Worktree};
