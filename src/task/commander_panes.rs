//! `commanders.json`: the herdr pane in which each harness's commander was last seen.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::os::environment::Environment;
use crate::pane;
use crate::project::{HarnessName, Project};
use crate::store::{Document, Lock, Unknown};

#[derive(Default, Serialize, Deserialize)]
struct CommanderPanes {
    commanders: BTreeMap<HarnessName, CommanderPane>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Default, Serialize, Deserialize)]
struct CommanderPane {
    pane_id: String,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for CommanderPanes {}

/// Notes the pane of the commander that is the caller, if that is in herdr.
pub fn record(project: &Project, context: &Context) -> Result<()> {
    let Some(pane_id) = pane::own_herdr_pane(&context.environment) else { return Ok(()) };
    let Some(commander) = context.commander() else { return Ok(()) };
    let _lock = Lock::acquire(&project.store.commanders_lock())?;
    let mut panes = CommanderPanes::load(&project.store.commanders())?.unwrap_or_default();
    panes.commanders.entry(commander.harness).or_default().pane_id = pane_id;
    panes.save(&project.store.commanders())
}

/// The recorded commanders that herdr still has working in the project, each with its pane.
pub fn live(project: &Project, environment: &Environment) -> Result<Vec<(HarnessName, String)>> {
    let panes = CommanderPanes::load(&project.store.commanders())?.unwrap_or_default();
    let checkout = project.checkout();
    let confirm = |(harness, pane): (HarnessName, CommanderPane)| {
        Some((
            harness,
            pane::herdr_agent_pane(harness, checkout.path(), &pane.pane_id, environment)?,
        ))
    };
    Ok(panes.commanders.into_iter().filter_map(confirm).collect())
}
