//! `layout.json`: what looks broken in the page. It reaches nobody unless the general sends it.

use serde::{Deserialize, Serialize};

use crate::store::{Document, Unknown};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// The width of the frame, in CSS pixels.
    pub width: u32,
    pub faults: Vec<Fault>,
    /// How many more were found than are listed.
    #[serde(default)]
    pub more: u32,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for Layout {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Fault {
    kind: Kind,
    selector: String,
    /// What is wrong, in words.
    detail: String,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Overflow,
    Clipped,
    Overlap,
}
