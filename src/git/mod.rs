//! The only user of git2 and of the git program.
//!
//! libgit2 serves identity, refs, history and tree diffs, where it saves a process. It runs no
//! filter, hook or merge driver, signs nothing, and misreads sparse checkouts and nested ignore
//! rules. Wherever one of those could matter, the git program does the work.

mod checkout;
mod contained;
mod glance;
mod health;
mod history;
mod hooks;
mod ids;
mod nested;
mod program;
mod refs;
mod repo;
mod scratch;
mod survey;
mod trees;
mod worktree;

pub use history::Change;
pub use hooks::NextCommit;
pub use ids::{BranchName, CommitId};
pub use program::{Git, REPOSITORY_VARIABLES};
pub use repo::Repo;
pub use survey::{Survey, is_real_folder};
pub use trees::TreeId;
pub use worktree::{Link, Worktree};
