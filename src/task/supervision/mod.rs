//! Starting a task's [supervisor](crate::supervisor), reaching it, and noticing its death.

pub mod follower;
pub mod liveness;
mod messages;
mod process;
pub mod restack;
mod start;

pub(super) use messages::notify;
pub use messages::{Message, forward, link};
pub use start::SupervisorLock;
