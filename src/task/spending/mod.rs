//! What tasks use, and how much they may.

pub mod budget;
pub mod ledger;
