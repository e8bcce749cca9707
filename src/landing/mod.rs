//! Bringing missions in: a merge queue, a radar for conflicts, and pull requests.
//!
//! All rewriting and checking happens in a mission's own camp. The base changes in one step, a
//! fast-forward to a commit that has passed the checks, so it is never broken or half moved.

mod checks;
mod fix;
mod hold;
mod land;
pub mod queue;
pub mod radar;
mod setback;

pub use fix::is_possible as can_fix;
pub use land::{Landed, Options};
pub use setback::{Setback, some};
