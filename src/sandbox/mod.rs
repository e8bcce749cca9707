//! Confining a command to its camp.
//!
//! A [`Policy`] says what the command gets: a [view](view::View) of the files in which nothing exists
//! unless it is listed, a [home] of its own, its [variables], and a list of [hosts]. The [outer] process
//! starts it under bubblewrap or `sandbox-exec`, and is its [proxy]. The [inner] one is the first to run
//! inside, and hands out the sockets on which that proxy listens.
//!
//! ```text
//! vx confine ── bwrap ── vx inside ── the command
//!     └── the proxy, the camp's ports, and its commits on their way out
//! ```

mod addresses;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod home;
mod hosts;
pub mod inner;
mod inner_socket;
mod logins;
mod needs;
pub mod outer;
mod policy;
mod ports;
pub mod probe;
mod proxy;
mod registries;
mod relay;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod system;
mod tools;
mod variables;
mod view;

pub use addresses::Destination;
pub use logins::Logins;
pub use needs::Needs;
pub use policy::Policy;
pub use variables::{meant_for_inside, wrap};
