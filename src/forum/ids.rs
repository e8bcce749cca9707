//! The forum's ids and secrets. Each is checked when it is built, so none can lead out of a folder.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

macro_rules! hex_id {
    ($(#[$doc:meta])+ $name:ident, $what:literal, $digits:literal) => {
        $(#[$doc])+
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                let is_hex = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
                ensure!(
                    is_hex && text.len() == $digits,
                    "{text:?} is not {}, which has {} hex digits", $what, $digits
                );
                Ok(Self(text))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

hex_id! {
    /// A review's id, which follows from the path of its page.
    SessionId, "a session", 16
}

hex_id! {
    /// An item of feedback. The panel chooses it, so that saying a thing twice adds it once.
    Uid, "a uid", 12
}

hex_id! {
    /// A whiteboard. The panel derives it from the diagram's name.
    BoardId, "a whiteboard", 12
}

hex_id! {
    /// What a request must know.
    Secret, "a secret", 32
}

impl SessionId {
    pub fn of(file: &Path) -> Self {
        Self(digest(file.as_os_str().as_bytes()))
    }
}

impl Secret {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    pub fn admits(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

/// Sixteen hex digits that stand for `bytes`.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}
