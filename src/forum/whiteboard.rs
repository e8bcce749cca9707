//! What the general has drawn over a page's diagrams.
//!
//! A board has a current scene and preview, which each stroke replaces. What is sent, or set aside
//! for a new diagram, is a copy that never changes.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::attachment::{self, Attachment, SCENE};
use super::ids::{BoardId, digest};
use crate::store::files::ReviewDir;
use crate::store::{atomic, input};

const PREVIEW: &str = "png";

pub struct Board<'a> {
    pub dir: &'a ReviewDir,
    pub id: BoardId,
}

/// Which diagram each board was drawn on: its `id`, `page`, `name` and `source`.
pub fn all(dir: &ReviewDir) -> Result<Vec<Value>> {
    let describe = |file: PathBuf| {
        let id: BoardId =
            file.file_name()?.to_str()?.strip_suffix(SCENE)?.strip_suffix('.')?.parse().ok()?;
        let scene: Value = serde_json::from_slice(&input::bytes(&file).ok()??).ok()?;
        let [page, name, source] = ["page", "id", "source"].map(|key| &scene["vexillum"][key]);
        Some(json!({ "id": id, "page": page, "name": name, "source": source }))
    };
    Ok(atomic::entries(&dir.whiteboards())?.into_iter().filter_map(describe).collect())
}

impl Board<'_> {
    fn file(&self, extension: &str) -> PathBuf {
        self.dir.whiteboards().join(format!("{}.{extension}", self.id))
    }

    pub fn scene(&self) -> Result<Option<Vec<u8>>> {
        input::bytes(&self.file(SCENE))
    }

    pub fn save_scene(&self, bytes: &[u8]) -> Result<()> {
        let scene: Value = serde_json::from_slice(bytes).unwrap_or_default();
        ensure!(scene["type"] == SCENE, "that is not a whiteboard's scene");
        atomic::write(&self.file(SCENE), bytes)
    }

    pub fn save_preview(&self, bytes: &[u8]) -> Result<()> {
        ensure!(attachment::image_extension(bytes)? == PREVIEW, "a preview is a PNG");
        atomic::write(&self.file(PREVIEW), bytes)
    }

    /// Copies the scene and its preview as they are now.
    pub fn copy(&self) -> Result<Vec<Attachment>> {
        let read = |extension| {
            input::bytes(&self.file(extension))?.context("the whiteboard has not been saved")
        };
        let (scene, preview) = (read(SCENE)?, read(PREVIEW)?);
        let stem = format!("{}-{}", self.id, digest(&scene));
        let copy = |(extension, bytes): (&str, Vec<u8>)| {
            let name = format!("{stem}.{extension}");
            atomic::write(&self.dir.whiteboards().join(&name), &bytes)?;
            Attachment::named(self.dir, name.as_ref())
        };
        [(SCENE, scene), (PREVIEW, preview)].into_iter().map(copy).collect()
    }
}
