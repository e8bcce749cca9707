//! One turn of a soldier: what it is told, what it runs with, and how its end is judged.

pub mod brief;
pub mod environment;
#[cfg(test)]
mod fuzz;
pub mod pause;
pub mod permission;
pub mod question;
pub mod verdict;
