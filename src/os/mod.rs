//! Processes, their variables, file events and shell words, the same on Linux and macOS.

pub mod child;
pub mod daemon;
pub mod processes;
pub mod shell;
pub mod socket;
pub mod streams;
pub mod variable;
pub mod watch;
