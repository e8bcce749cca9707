//! All that a front end can ask of `vx`, one file for each operation.
//!
//! An operation is `fn(&Context, &Request) -> Result<Response>`. It takes its own [guards] and locks,
//! and prints nothing: warnings go to the context's progress, and its response is what `--json` shows.
//! [`ErrorKind`](crate::refusal::ErrorKind) tells its errors apart.
//!
//! A task is named in a request by its name, its id, or the start of its id.

pub mod attach;
pub mod camps;
pub mod compare;
pub mod confine;
pub mod decide;
pub mod diff;
pub mod digest;
pub mod dispatch;
pub mod exec;
pub mod gc;
pub mod guards;
pub mod land;
pub mod log;
pub mod machines;
pub mod outcome;
pub mod path;
pub mod pending;
pub mod pick;
pub mod prompt;
pub mod radar;
pub mod redispatch;
pub mod repair;
pub mod report;
pub mod restack;
pub mod restore;
pub mod resume;
pub mod setup;
pub mod ship;
pub mod status;
pub mod stop;
pub mod strike;
pub mod usage;
pub mod verify;
pub mod wait;
pub mod wakes;
pub mod warm;
pub mod yolo;

mod soldier_choice;
