//! The ids that name files. Each is checked when it is built, so none can lead out of its folder.

use std::str::FromStr;

use anyhow::{Error, Result, anyhow, ensure};
use derive_more::Display;
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// 16 hex digits, which tell one thing from all others of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
#[display("{_0:016x}")]
pub struct RandomId(u64);

impl RandomId {
    pub fn new() -> Self {
        // A random UUID has a few fixed bits in each half, in different places.
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self(high ^ low)
    }

    /// The first six digits.
    pub fn short(self) -> String {
        format!("{:06x}", self.0 >> 40)
    }
}

impl FromStr for RandomId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; 8];
        let decoded = hex::decode_to_slice(text, &mut bytes);
        ensure!(decoded.is_ok(), "{text:?} is not an id, which has 16 hex digits");
        Ok(Self(u64::from_be_bytes(bytes)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
pub struct TaskId(RandomId);

impl TaskId {
    pub fn random() -> Self {
        Self(RandomId::new())
    }

    /// The first six digits, which is how people see it.
    pub fn short(self) -> String {
        self.0.short()
    }
}

impl FromStr for TaskId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = |_| anyhow!("{text:?} is not a task id, which has 16 hex digits");
        text.parse().map(Self).map_err(malformed)
    }
}

/// A project's key, `<repo>-<hash>`: the name of its folder in the vexillum home.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
pub struct ProjectKey(String);

impl ProjectKey {
    /// The repository's name, without the hash.
    pub fn repo(&self) -> &str {
        self.0.rsplit_once('-').map_or(&self.0, |(repo, _)| repo)
    }
}

impl FromStr for ProjectKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let well_formed = text.rsplit_once('-').is_some_and(|(repo, hash)| {
            let is_folder_name = !matches!(repo, "" | "." | "..") && !repo.contains(['/', '\0']);
            is_folder_name && hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        });
        ensure!(well_formed, "{text:?} is not a project key, which reads <repo>-<8 hex digits>");
        Ok(Self(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_id_keeps_its_leading_zeros() {
        let id: TaskId = "00ab12cd34ef5678".parse().unwrap();
        assert_eq!((id.to_string().as_str(), id.short().as_str()), ("00ab12cd34ef5678", "00ab12"));
    }

    #[test]
    fn no_id_leads_out_of_its_folder() {
        for text in ["", "../../../etc/pwd", "+0ab12cd34ef5678", "ab12"] {
            assert!(text.parse::<TaskId>().is_err(), "{text}");
        }
        for text in ["", "app", "../app-0123abcd", "..-0123abcd", "app-0123abcg"] {
            assert!(text.parse::<ProjectKey>().is_err(), "{text}");
        }
    }
}
