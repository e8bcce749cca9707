//! Review in the browser: the general marks up an agent's page, and the commander is woken.
//!
//! ```text
//! panel ──socket──> queue ──Send──> outbox ──forward──> inbox, wake, transcript
//!             └───> an order from one of vx's own pages ──> ops
//! ```
//!
//! A review is its files, changed under one lock. So `reply`, `inbox`, `poll` and `end` need no
//! server, which watches the files and shows each tab what they say. All that it alone knows is the
//! environment for orders, and how those went.

mod attachment;
mod draft;
mod edit;
mod ids;
mod inbox;
mod item;
mod layout;
mod markdown;
mod open;
mod opening;
pub mod ops;
mod orders;
mod outbox;
pub mod pack;
mod pages;
pub mod poll;
mod presence;
mod review;
mod reviewed_page;
mod rounds;
mod send;
pub mod server;
mod transcript;
pub mod unread;
mod whiteboard;

pub use ids::Uid;
pub use open::Opened;
pub use orders::serve as serve_order;
