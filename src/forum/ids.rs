//! The forum's ids and secrets. Each is checked when it is built, so none can lead out of a folder.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use derive_more::Display;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

macro_rules! hex_id {
    ($(#[$doc:meta])+ $name:ident, $what:literal, $digits:literal) => {
        $(#[$doc])+
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[derive(Display, SerializeDisplay, DeserializeFromStr)]
        pub struct $name(String);

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let is_hex = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
                ensure!(
                    is_hex && text.len() == $digits,
                    "{text:?} is not {}, which has {} hex digits", $what, $digits
                );
                Ok(Self(text.to_owned()))
            }
        }
    };
}

hex_id! {
    /// A review's id, which is the hash of its page's path.
    SessionId, "a session", 16
}

hex_id! {
    /// An item of feedback. The panel chooses it, so that an edit that is resent adds it once.
    Uid, "a uid", 12
}

hex_id! {
    /// One load of a panel, which numbers its edits.
    WriterId, "a writer", 12
}

hex_id! {
    /// A whiteboard. The panel derives it from the diagram's name.
    BoardId, "a whiteboard", 12
}

hex_id! {
    /// A token that authorizes a request.
    Secret, "a secret", 32
}

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn of(file: &Path) -> Self {
        Self(digest(file.as_os_str().as_bytes()))
    }
}

impl Uid {
    pub fn random() -> Self {
        Self(Secret::random().0.split_off(20))
    }
}

impl Secret {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    pub fn matches(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

/// A hash of `bytes`, as sixteen hex digits.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}
