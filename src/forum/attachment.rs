//! The files that go with feedback: uploaded images, and copies of whiteboards.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::ids::digest;
use crate::store::files::ReviewDir;
use crate::store::input::Limit;
use crate::store::{Unknown, atomic};

const MAX_ATTACHMENTS: usize = 4;
/// The extension of a whiteboard's scene.
pub const SCENE: &str = "excalidraw";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub path: PathBuf,
    #[serde(rename = "type")]
    pub media_type: String,
    pub bytes: u64,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Attachment {
    /// The review's attachment called `name`, which must be a file name and not a path.
    pub fn named(dir: &ReviewDir, name: &OsStr) -> Result<Self> {
        let places = [dir.attachments(), dir.whiteboards()].map(|folder| folder.join(name));
        let is_there = |path: &PathBuf| path.file_name() == Some(name) && path.is_file();
        let path = places.into_iter().find(is_there);
        let path = path.with_context(|| format!("{} is no attachment", name.display()))?;
        let media_type = if path.extension() == Some(SCENE.as_ref()) {
            "application/vnd.excalidraw+json".to_owned()
        } else {
            mime_guess::from_path(&path).first_or_octet_stream().to_string()
        };
        Ok(Self { bytes: fs::metadata(&path)?.len(), path, media_type, unknown: Unknown::new() })
    }
}

/// Describes each from the file itself: of what the browser claims, only the name is used.
pub fn verified(dir: &ReviewDir, claimed: &[Attachment]) -> Result<Vec<Attachment>> {
    ensure!(claimed.len() <= MAX_ATTACHMENTS, "a message takes at most {MAX_ATTACHMENTS} images");
    let names = claimed.iter().map(|claim| claim.path.file_name().unwrap_or_default());
    names.map(|name| Attachment::named(dir, name)).collect()
}

/// Stores an upload under the hash of its content.
pub fn store_image(dir: &ReviewDir, bytes: &[u8]) -> Result<Attachment> {
    let name = format!("{}.{}", digest(bytes), image_extension(bytes)?);
    atomic::write(&dir.attachments().join(&name), bytes)?;
    Attachment::named(dir, name.as_ref())
}

/// Only what both a browser and a model can look at. SVG is left out, as it can hold a script.
pub fn image_extension(bytes: &[u8]) -> Result<&'static str> {
    Limit::IMAGE.check("the image", bytes.len())?;
    Ok(match bytes {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpg",
        [b'G', b'I', b'F', ..] => "gif",
        _ if bytes.get(8..12) == Some(b"WEBP") => "webp",
        _ => bail!("that is not a PNG, JPEG, GIF or WebP image"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_known_by_its_first_bytes() {
        let starts: [&[u8]; 6] =
            [b"\x89PNG\r\n", b"\xff\xd8\xff\xe0", b"GIF89a", b"RIFF\0\0\0\0WEBP", b"<svg>", b""];
        let expected = [Some("png"), Some("jpg"), Some("gif"), Some("webp"), None, None];
        assert_eq!(starts.map(|it| image_extension(it).ok()), expected);
    }
}
