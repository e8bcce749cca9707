//! The only user of git2 and of the git program.
//!
//! libgit2 serves identity, refs, history and tree diffs, where it saves a process. It runs no
//! filter, hook or merge driver, signs nothing, and misreads sparse checkouts and nested ignore
//! rules. Wherever one of those could matter, the git program does the work.

mod changes;
mod checkout;
mod contained;
mod forward;
mod glance;
mod head;
mod health;
mod history;
mod hooks;
mod ids;
mod ignored;
mod nested;
mod program;
mod put_back;
mod refs;
mod remote;
mod repo;
mod rewrite;
mod scratch;
mod shelter;
mod sketch;
mod squash;
mod survey;
mod trees;
mod trial;
mod worktree;

pub use changes::{Commit, FileStat};
pub use forward::Destination;
pub use history::Change;
pub use hooks::NextCommit;
pub use ids::{BranchName, CommitId};
pub use program::{Git, REPOSITORY_VARIABLES, unbound_command};
pub use remote::Remote;
pub use repo::Repo;
pub use rewrite::Rebase;
pub use shelter::Shelter;
pub use survey::{Survey, is_real_folder};
pub use trees::TreeId;
pub use trial::{Side, Trial};
pub use worktree::{Link, Worktree};
