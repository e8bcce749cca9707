//! One turn of a soldier: what it is told, what it runs with, and how its end is judged.

pub(super) mod brief;
pub mod environment;
#[cfg(test)]
mod fuzz;
pub(super) mod pause;
pub(super) mod question;
pub mod verdict;
