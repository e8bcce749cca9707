//! Where tasks are kept: their records, logs and wakes, and finding one.

pub mod board_notes;
pub mod lookup;
pub mod news;
pub mod pointer;
pub(super) mod records;
pub mod unstruck;
pub mod wake;
