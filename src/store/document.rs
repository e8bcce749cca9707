//! The JSON documents that `vx` stores.
//!
//! Each carries its format's version. Several builds of `vx` may share a home, so a field that this
//! one does not know survives its rewrite, and a format that it does not know is refused.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{atomic, input, short_hash};
use crate::refusal::refusal;

/// The fields that a later build added. Every stored struct has one, `#[serde(flatten)]`ed, but for
/// small values that are only ever replaced whole.
pub type Unknown = serde_json::Map<String, serde_json::Value>;

/// A value with its `schema_version` in front of its own fields.
#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    pub schema_version: u32,
    #[serde(flatten)]
    pub body: T,
}

/// The documents of a folder. One that is damaged stops none of the others.
pub struct Listing<T> {
    pub found: Vec<T>,
    pub damaged: Vec<Error>,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { found: Vec::new(), damaged: Vec::new() }
    }
}

impl<T> FromIterator<Result<Option<T>>> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = Result<Option<T>>>>(reads: I) -> Self {
        let mut listing = Self::default();
        for read in reads {
            match read {
                Ok(document) => listing.found.extend(document),
                Err(error) => listing.damaged.push(error),
            }
        }
        listing
    }
}

pub trait Document: Serialize + DeserializeOwned {
    const VERSION: u32 = 1;

    /// What to do about a damaged one.
    const HINT: &str = "it was left as it is: correct it, or move it aside";

    /// Reads the document at `path`, if there is one.
    fn load(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = input::bytes(path)? else { return Ok(None) };
        Self::parse(&path.display().to_string(), &bytes).map(Some)
    }

    /// Reads a document that is stored under `name`.
    fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let damaged = || refusal!("{name} is damaged").hint(Self::HINT);
        // Some are committed, and any may have been corrected in an editor.
        let text = input::decode("it", bytes).with_context(damaged)?;
        let parsed = serde_json::from_str::<Versioned<Self>>(&text);
        let version = match &parsed {
            Ok(document) => Some(document.schema_version),
            Err(_) => version_of(&text),
        };
        if let Some(version) = version.filter(|&version| version > Self::VERSION) {
            bail!(
                refusal!("{name} has format {version}, and this vx reads up to {}", Self::VERSION)
                    .hint("install the newer vx that wrote it")
            );
        }
        Ok(parsed.with_context(damaged)?.body)
    }

    /// Reads every `*.json` in `folder`, in order of name.
    fn load_all(folder: &Path) -> Result<Listing<Self>> {
        let paths = atomic::entries(folder)?;
        let documents = paths.iter().filter(|path| path.extension() == Some("json".as_ref()));
        Ok(documents.map(|path| Self::load(path)).collect())
    }

    /// One of a later build is not damaged.
    fn is_damaged(path: &Path) -> Result<bool> {
        Ok(damaged_bytes::<Self>(path)?.is_some())
    }

    /// Moves a damaged document to the place that `shelf` names for its hash, and tells whether it did.
    fn shelve_if_damaged(path: &Path, shelf: impl FnOnce(&str) -> PathBuf) -> Result<bool> {
        let Some(bytes) = damaged_bytes::<Self>(path)? else {
            return Ok(false);
        };
        atomic::write(&shelf(&short_hash(&bytes)), &bytes)?;
        atomic::remove(path).map(|()| true)
    }

    /// The bytes that [`save`](Self::save) writes.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let document = Versioned { schema_version: Self::VERSION, body: self };
        let mut bytes = serde_json::to_vec_pretty(&document)?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    fn save(&self, path: &Path) -> Result<()> {
        let bytes = self.to_bytes()?;
        // What could not be read back must not replace what can.
        input::Limit::FILE.check(&path.display().to_string(), bytes.len())?;
        atomic::write(path, &bytes)
    }
}

fn damaged_bytes<D: Document>(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(input::bytes(path)?.filter(|bytes| {
        let version = input::decode("it", bytes).ok().and_then(|text| version_of(&text));
        version <= Some(D::VERSION) && D::parse("it", bytes).is_err()
    }))
}

fn version_of(text: &str) -> Option<u32> {
    let document: Versioned<Unknown> = serde_json::from_str(text).ok()?;
    Some(document.schema_version)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[derive(Debug, Serialize, Deserialize)]
    struct Counter {
        count: u32,
        #[serde(flatten)]
        unknown: Unknown,
    }

    impl Document for Counter {}

    #[test]
    fn a_field_from_a_later_build_survives_a_rewrite() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("counter.json");
        fs::write(&path, r#"{"later": [1], "count": 1, "schema_version": 1}"#).unwrap();

        let mut counter = Counter::load(&path).unwrap().unwrap();
        counter.count += 1;
        counter.save(&path).unwrap();

        let saved: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(saved, serde_json::json!({"schema_version": 1, "count": 2, "later": [1]}));
    }

    #[test]
    fn a_document_reads_the_same_however_an_editor_saved_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("counter.json");
        let text = "\u{feff}{\r\n\"schema_version\": 1,\r\n\"count\": 7}";
        let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();

        for bytes in [text.as_bytes(), &utf_16] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(Counter::load(&path).unwrap().unwrap().count, 7);
        }
    }

    #[test]
    fn newer_and_damaged_documents_are_told_apart_and_stop_no_other() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("a.json", r#"{"count": "three", "schema_version": 2}"#),
            ("b.json", r#"{"schema_version": 1, "cou"#),
            ("c.json", r#"{"schema_version": 1, "count": 3}"#),
            ("d.tmp", ""),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }

        let Listing { found, damaged } = Counter::load_all(folder.path()).unwrap();

        assert_eq!(found.iter().map(|counter| counter.count).collect::<Vec<_>>(), [3]);
        let [newer, cut] = &damaged[..] else { panic!("{damaged:?}") };
        assert!(newer.to_string().ends_with("a.json has format 2, and this vx reads up to 1"));
        assert!(cut.to_string().ends_with("b.json is damaged"));
    }
}
