//! Everything that `vx` keeps on disk: where it lies, and how it is written.
//!
//! The files are the truth, and any process may be killed at any moment. So a file is replaced
//! whole or not at all, a change to one happens under a lock, and a lock dies with its holder.

pub mod atomic;
pub mod build;
pub mod disk;
pub mod document;
pub mod files;
mod ids;
pub mod input;
mod lock;
pub mod log;
mod untrusted;

pub use document::{Document, Listing, Unknown};
pub use files::{
    Checkout, GitDir, GuestDir, Home, ProjectStore, RunDir, SandboxDir, SandboxedCamp,
};
pub use ids::{ProjectKey, RandomId, TaskId};
pub use lock::{Lock, SharedLock};
pub use log::Log;
pub use untrusted::UntrustedFolder;

use sha2::{Digest, Sha256};

/// The SHA-256 of `bytes`, in hex.
pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The first eight hex digits of the SHA-256 of `bytes`.
pub fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..4])
}
