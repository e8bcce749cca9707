//! Processes, their variables, file events and shell words, the same on Linux and macOS.

pub mod daemon;
pub mod environment;
pub mod orphans;
pub mod processes;
pub mod shell;
pub mod socket;
pub mod streams;
pub mod variable;
pub mod watch;
