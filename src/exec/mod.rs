//! The one way to start, stream, time and end a process in a camp.
//!
//! An [`Invocation`] says what to run. A [`Runner`] starts it and reports as it goes, which suits a
//! soldier. A [`Job`] runs it to its end, which suits a set-up command or a check. Whatever either
//! starts carries a [`Mark`], by which it is found and ended later.

mod child;
mod invocation;
mod job;
mod mark;
pub mod pane_host;
mod runner;

pub use child::{ChildEvent, End};
pub use invocation::Invocation;
pub use job::{Finished, Job, Silence};
pub use mark::Mark;
pub use runner::{PaneRunner, Process, Runner};
