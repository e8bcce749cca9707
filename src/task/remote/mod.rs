//! Tasks whose soldier works on another machine.
//!
//! Over there the task has a record, a camp and a supervisor of its own, so a turn goes on with no
//! connection. Here it has a camp too, into which its work is brought. So landing, the radar, review and
//! strike look at nothing else.

pub mod arrival;
mod connection;
#[cfg(test)]
mod fuzz;
mod handover;
pub mod log;
mod pods;
pub mod protocol;
mod release;
pub mod steps;
pub mod strays;
pub mod work;

pub use connection::{Connection, Opened};
pub use pods::Lost;
pub use release::{fetch_changes, refuse_work_over_there, release, work_over_there};
