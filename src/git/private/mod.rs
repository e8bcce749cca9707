//! The git directory that a sandbox has in place of the user's, and keeping the two in step.
//!
//! It borrows the repository's objects, and has its own refs, index and config. No git outside ever
//! opens it. What it has gained comes out as a [parcel], which is checked like a stranger's push. What
//! the camp's worktree has gained outside, as from a landing's rebase, is [copied in](give).

mod config;
mod give;
mod parcel;
mod reconcile;
mod state;
mod take;

pub use config::SharedConfig;
pub use parcel::export as export_private_git;
pub use state::PrivateGit;
