//! What is known of a task. Nothing here writes to the disk or asks git.
//!
//! A [`Task`](task::Task) has three forms: this one in memory, the one that is [`stored`], and the one
//! that programs are shown as [`json`].

pub(super) mod attempt;
mod budget_notes;
pub(super) mod check_notes;
pub(super) mod exchange;
mod internal;
pub(super) mod issue_notes;
pub(super) mod json;
pub(super) mod landing_notes;
pub(super) mod mirror;
pub(super) mod name;
mod next_command;
pub mod orders;
mod pull_request;
pub(super) mod pull_request_news;
pub(super) mod pull_request_notes;
pub(super) mod relation_notes;
mod relations;
pub(super) mod remote_notes;
pub(super) mod soldier_notes;
pub(super) mod state;
pub(super) mod status;
pub(super) mod stored;
pub(super) mod task;
pub(super) mod transition;
pub(super) mod usage;
