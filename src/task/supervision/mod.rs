//! Starting a task's [supervisor](crate::supervisor), and reaching it.

mod lock;
mod messages;

pub use lock::SupervisorLock;
pub(super) use messages::notify;
pub use messages::{Message, forward};
