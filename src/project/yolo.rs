//! The switch that lets the commander land a done mission without asking.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::{Checkout, Document, Unknown};

#[derive(Default, Serialize, Deserialize)]
struct Yolo {
    enabled: bool,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Yolo {}

pub fn is_on(checkout: &Checkout) -> Result<bool> {
    Ok(Yolo::load(&checkout.yolo())?.is_some_and(|yolo| yolo.enabled))
}

/// Sets the switch. Where there is no file it is off already, and none is made.
pub fn set(checkout: &Checkout, enabled: bool) -> Result<()> {
    let yolo = Yolo::load(&checkout.yolo())?.unwrap_or_default();
    if yolo.enabled == enabled {
        return Ok(());
    }
    Yolo { enabled, ..yolo }.save(&checkout.yolo())
}
