//! Review in the browser: the general marks up an agent's page, and the commander is woken.
//!
//! ```text
//! panel ──socket──> queue ──Send──> outbox ──listener──> inbox, wake, transcript
//! ```
//!
//! A review is its files, changed under one lock. So `reply`, `inbox`, `poll` and `end` need no
//! server, and the server needs no memory: it watches the files, and shows each tab what they say.

mod artifact;
mod attachment;
mod edit;
mod ids;
pub mod inbox;
mod item;
mod layout;
mod listener;
mod markdown;
mod opening;
pub mod pack;
pub mod pages;
pub mod poll;
mod presence;
mod review;
pub mod server;
mod transcript;
mod whiteboard;

pub use ids::Uid;
pub use opening::{Invitation, Opened};
pub use review::{Review, Subject};
