//! What git says of a task's work: which commits are its own, and where they have got to.

pub mod commit_range;
pub mod diff;
pub mod merged;
pub mod proof;
pub mod radar;
pub mod repair;
pub mod sandboxed;
pub mod stack;
pub mod tally;
