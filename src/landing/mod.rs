//! Bringing missions in: a merge queue, a radar for conflicts, and pull requests.
//!
//! All rewriting and checking happens in a mission's own camp. The base changes in one step, a
//! fast-forward to a commit that has passed the checks, so it is never broken or half moved.

mod base;
mod checks;
mod finding;
mod fix;
mod fixable_failure;
mod github;
mod land;
mod locked_camp;
pub mod pull_request;
mod pull_request_text;
mod push_target;
pub mod queue;
pub mod radar;
mod review;
pub mod ship;

pub use base::Landed;
pub use fix::is_possible as can_fix;
pub use fixable_failure::FixableFailure;
pub use land::Options;
pub use locked_camp::clear_up_after_kill;
pub use push_target::PullRequestOptions;
