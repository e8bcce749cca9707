//! Review in the browser: the general marks up an agent's page, and the commander is woken.
//!
//! ```text
//! panel ──socket──> queue ──Send──> outbox ──forward──> inbox, wake, transcript
//! ```
//!
//! A review is its files, changed under one lock. So `reply`, `inbox`, `poll` and `end` need no
//! server, and the server keeps no state: it watches the files, and shows each tab what they say.

mod attachment;
mod edit;
mod ids;
mod inbox;
mod item;
mod layout;
mod markdown;
mod open;
pub mod ops;
mod outbox;
pub mod pack;
mod pages;
pub mod poll;
mod presence;
mod review;
mod reviewed_page;
pub mod server;
mod transcript;
pub mod unread;
mod whiteboard;

pub use ids::Uid;
pub use open::Opened;
