//! What is left on other machines of tasks that no longer need it.

use anyhow::Result;
use serde::Serialize;

use super::connection::Connection;
use super::pods::SparePod;
use super::protocol::{Reply, Request};
use crate::context::Context;
use crate::machine::{Cluster, Machine, Pod, PodState};
use crate::progress::Progress;
use crate::project::{MachineName, Project};
use crate::store::{Lock, atomic};
use crate::task::{Records, Status, Task};

#[derive(Debug, Serialize, derive_more::Display)]
#[display("{kind} {name} on {machine}")]
pub struct Stray {
    pub machine: MachineName,
    pub kind: StrayKind,
    /// The pod's name, the id of the camp's task, or the project's key.
    pub name: String,
}

#[derive(Clone, Copy, Debug, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum StrayKind {
    #[strum(to_string = "the pod")]
    Pod,
    #[strum(to_string = "the camp of task")]
    Camp,
    #[strum(to_string = "the history and the idle camps of")]
    Project,
}

#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub project: &'a Project,
    /// Also what is kept for the next task.
    pub all: bool,
    pub dry_run: bool,
}

impl Sweep<'_> {
    /// On each machine that the project has used. One that cannot be tidied is a warning.
    pub fn run(self, context: &Context) -> Result<Vec<Stray>> {
        let (mut strays, progress) = (Vec::new(), context.progress);
        for name in atomic::parsed_names::<MachineName>(&self.project.store.used_machines(), "")? {
            progress.step(&format!("Looking over {name}"));
            let sweep = |machine: Machine| match machine.cluster() {
                Some(cluster) => self.pods(cluster),
                None => self.camps(machine, progress),
            };
            match Machine::open(&name, &context.home, &context.environment).and_then(sweep) {
                Ok(found) => strays.extend(found.into_iter().map(|(kind, its)| Stray {
                    machine: name.clone(),
                    kind,
                    name: its,
                })),
                Err(error) => progress.warn_of(&error.context(format!("{name} is not tidied"))),
            }
        }
        Ok(strays)
    }

    fn pods(self, cluster: Cluster) -> Result<Vec<(StrayKind, String)>> {
        // Listed first: a pod is noted as its task's before it is made.
        let (project, listed) = (self.project, cluster.pods(&self.project.key)?);
        let lock = Lock::acquire(&project.store.pods_lock())?;
        let tasks = Records::of(project).unstruck()?;
        if let Some(error) = tasks.damaged.into_iter().next() {
            return Err(error);
        }
        let spare = SparePod::all(cluster, project)?.into_iter();
        let (warm, cold): (Vec<_>, Vec<_>) = spare.partition(|it| !self.all && it.is_warm());
        let notes = tasks.found.iter().filter_map(|task| task.internal.remote.as_ref());
        let is_needed = |(pod, state): &(Pod, _)| {
            let mut own =
                notes.clone().filter(|notes| notes.pod.iter().any(|its| its.name == pod.name));
            // A relay has yet to read why that of a turn has ended.
            own.any(|notes| !matches!(state, PodState::Ended(_)) || notes.turn.is_some())
                || warm.iter().any(|spare| spare.pod.name == pod.name)
        };
        let strays: Vec<_> =
            listed.into_iter().filter(|it| !is_needed(it)).map(|(pod, _)| pod).collect();
        if !self.dry_run {
            cold.iter().try_for_each(|pod| pod.forget(project))?;
            drop(lock);
            cluster.delete(&strays)?;
        }
        Ok(strays.iter().map(|pod| (StrayKind::Pod, pod.name.to_string())).collect())
    }

    fn camps(self, machine: Machine, progress: &dyn Progress) -> Result<Vec<(StrayKind, String)>> {
        let (project, name, mut strays) = (self.project, machine.name.clone(), Vec::new());
        let Some(mut connection) = Connection::to(machine, None, progress)? else {
            return Ok(strays);
        };
        connection.channel.send(&Request::ListTasks(project.key.clone()))?;
        let (Reply::Tasks(ids), _) = connection.receive(progress)? else {
            return Err(connection.unexpected_reply());
        };
        let records = Records::of(project);
        for &id in &ids {
            // The lock keeps it from being restored meanwhile.
            let lock = records.load(id)?.map(|task| records.try_lock(&task)).transpose()?;
            let is_needed =
                |task: Task| task.status() != Status::Struck && task.machine().is_some();
            if matches!(lock, Some(None)) || records.load(id)?.is_some_and(is_needed) {
                continue;
            }
            if !self.dry_run {
                connection.open_stray(project, id, progress)?;
                connection.ask(&Request::Release, progress)?;
            }
            strays.push((StrayKind::Camp, id.to_string()));
        }
        let is_in_use = records.unstruck()?.found.iter().any(|it| it.machine() == Some(&name));
        if self.all && strays.len() == ids.len() && !is_in_use {
            if !self.dry_run {
                connection.ask(&Request::RemoveProject(project.key.clone()), progress)?;
                atomic::remove(&project.store.used_machine(&name.to_string()))?;
            }
            strays.push((StrayKind::Project, project.key.repo().to_owned()));
        }
        Ok(strays)
    }
}
