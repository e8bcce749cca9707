//! Bringing missions in: a merge queue, a radar for conflicts, and pull requests.
//!
//! All rewriting and checking happens in a mission's own camp. The base changes in one step, a
//! fast-forward to a commit that has passed the checks, so it is never broken or half moved.

mod checks;
mod fix;
mod github;
mod hold;
mod land;
mod pitch;
pub mod pull;
pub mod queue;
pub mod radar;
mod review;
mod route;
mod setback;
pub mod ship;

pub use fix::is_possible as can_fix;
pub use hold::clear_up_after_kill;
pub use land::{Landed, Options};
pub use route::Proposal;
pub use setback::Setback;
