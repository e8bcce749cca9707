//! Bringing missions in: the checks, a merge queue, and pull requests.
//!
//! All rewriting and checking happens in a mission's own camp. The base changes in one step, a
//! fast-forward to a commit that has passed the checks, so it is never broken or half moved.

mod base;
mod batch;
mod bisect;
mod candidate;
mod checks;
mod dry_run;
mod finding;
mod fix;
mod fix_request;
mod fixable_failure;
mod forks;
mod locked_camp;
mod look_ahead;
mod member;
mod mission;
mod options;
pub mod prerequisites;
pub mod pull_request;
mod push_target;
pub mod pushed_name;
pub mod queue;
mod refusals;
pub mod restack;
pub mod ship;
pub mod starting_point;
pub mod together;
pub mod update;
pub mod verify;
mod waiting_list;

pub use base::Landed;
pub use dry_run::DryRun;
pub use fix_request::{is_possible as can_fix, text as fix_request};
pub use fixable_failure::{FailedJob, FixableFailure, Remark};
pub use locked_camp::{clear_up_after_kill, try_to_clear_up};
pub use options::Options;
pub use push_target::remote_of_branch;
pub use ship::PullRequestOptions;
pub use waiting_list::withdraw;
