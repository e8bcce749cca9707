//! Carrying a task's work between two repositories that share nothing but a stream.
//!
//! No ref's name travels. What comes is a [`WorkState`] and a pack, and the receiver alone says which
//! branch and which worktree they are for.

mod guest;
mod half_done;
mod pack;
mod work_state;

pub use guest::GuestConfig;
pub use half_done::HalfDone;
pub use work_state::WorkState;
