//! Processes, file events and shell words, the same on Linux and macOS.

pub mod daemon;
pub mod shell;
pub mod watch;
