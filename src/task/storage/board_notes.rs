//! What the general has done in the browser. It wakes nobody, and goes with the next wake.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::{Document, ProjectStore, Unknown, atomic};

/// With no commander to tell, older ones are dropped.
const MOST: usize = 20;

#[derive(Serialize, Deserialize)]
struct Note {
    text: String,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Note {}

pub fn add(store: &ProjectStore, text: String) -> Result<()> {
    let name = Timestamp::now().as_nanosecond().to_string();
    Note { text, unknown: Unknown::new() }.save(&store.board_note(&name))?;
    untold(store).iter().rev().skip(MOST).try_for_each(|(path, _)| atomic::remove(path))
}

/// Oldest first, each with the file to remove once it is told.
pub fn untold(store: &ProjectStore) -> Vec<(PathBuf, String)> {
    let paths = atomic::entries(&store.board_notes()).unwrap_or_default();
    let read = |path: PathBuf| Some((path.clone(), Note::load(&path).ok()??.text));
    paths.into_iter().filter_map(read).collect()
}
