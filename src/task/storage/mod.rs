//! Where tasks are kept: their records, logs and wakes, and finding one.

pub mod log;
pub mod lookup;
pub mod pointer;
pub(super) mod records;
pub mod wake;
