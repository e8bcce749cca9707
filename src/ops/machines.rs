//! The user's other machines, and how busy each is.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::context::Context;
use crate::project::{Access, MachineName, Settings};
use crate::task::Status;
use crate::task::lifecycle::admission;

#[derive(Serialize)]
pub struct ListedMachine {
    pub name: MachineName,
    /// `ssh` or `kubernetes`.
    pub kind: &'static str,
    /// The destination, or the context and the namespace.
    pub address: String,
    pub max_soldiers: usize,
    /// Of all projects.
    pub running: usize,
    pub pending: usize,
    /// As its tasks have found it.
    pub out_of_reach_since: Option<Timestamp>,
}

/// It connects to none of them.
pub fn list(context: &Context) -> Result<Vec<ListedMachine>> {
    let (machines, tasks) =
        (Settings::machines(&context.home)?, admission::supervised(&context.home, |_| true)?);
    let listed = machines.iter().map(|(name, setting)| {
        let (kind, address) = match &setting.access {
            Access::Ssh(destination) => ("ssh", destination.clone()),
            Access::Kubernetes(cluster) => {
                let parts = [&cluster.context, &cluster.namespace]
                    .map(|it| it.as_deref().unwrap_or("(current)"));
                ("kubernetes", parts.join("/"))
            }
        };
        let there = tasks.iter().filter(|task| task.machine() == Some(name));
        let count = |status| there.clone().filter(|task| task.status() == status).count();
        let outages =
            there.clone().filter_map(|task| task.internal.remote.as_ref()?.outage.as_ref());
        ListedMachine {
            name: name.clone(),
            kind,
            address,
            max_soldiers: setting.max_soldiers,
            running: count(Status::Running),
            pending: count(Status::Pending),
            out_of_reach_since: outages.map(|outage| outage.since).min(),
        }
    });
    Ok(listed.collect())
}
