//! Working beside other gits: their locks, their processes, and their pruning.

pub(super) mod locks;
pub mod objects;
pub(super) mod running;
