//! Setting a task going, and stopping it.

pub mod admission;
pub mod lease;
pub mod steer;
pub mod stop;
