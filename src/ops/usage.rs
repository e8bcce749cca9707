//! What all of the user's tasks have used.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context as _, Result};
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::task::Usage;
use crate::task::spending::ledger::{self, Entry, Sheet};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// How far back.
    pub since: Duration,
}

#[derive(Serialize)]
pub struct Response {
    pub since: Timestamp,
    pub total: Usage,
    pub days: Vec<Share>,
    pub projects: Vec<Share>,
    pub models: Vec<Share>,
}

#[derive(Serialize)]
pub struct Share {
    pub name: String,
    pub usage: Usage,
}

pub fn usage(context: &Context, request: &Request) -> Result<Response> {
    let (since, sheets) = sheets_since(context, request.since)?;
    let shares = |name: fn(&Sheet, &Entry) -> String| {
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for sheet in &sheets {
            for entry in &sheet.entries {
                parts.entry(name(sheet, entry)).or_default().push(&entry.usage);
            }
        }
        parts
            .into_iter()
            .map(|(name, parts)| Share { name, usage: parts.into_iter().sum() })
            .collect()
    };
    Ok(Response {
        since,
        total: ledger::sum(&sheets),
        days: shares(|sheet, _| sheet.day.to_string()),
        projects: shares(|sheet, _| sheet.project.to_string()),
        models: shares(|_, Entry { harness, model, .. }| {
            model.iter().fold(harness.to_string(), |name, model| name + " " + model)
        }),
    })
}

/// The time that is so long `ago`, and the ledger from then on.
pub(super) fn sheets_since(context: &Context, ago: Duration) -> Result<(Timestamp, Vec<Sheet>)> {
    let start =
        ZonedDateTime::now().checked_sub(ago).ok().context("`--since` reaches too far back")?;
    let sheets = ledger::since(&context.home, &start)?;
    context.warn_of_each(&sheets.damaged);
    Ok((start.timestamp(), sheets.found))
}
