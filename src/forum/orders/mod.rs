//! What the general orders on one of `vx`'s own pages.
//!
//! An order runs the same operation as its command. For that the server needs the environment of the
//! `vx muster` or `vx review` that has opened the page. With none, the order goes to the commander.

mod carry_out;
mod follow_up;
mod order;
mod process;
mod relay;
mod runner;

pub use order::{Action, CardId, Order, Shape, ShownWork};
pub use process::serve;
pub use runner::{Caller, OrderRunner, Outcome, Outcomes, Stage};
