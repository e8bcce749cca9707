//! Which pod a task has, and those that are kept warm for the next.

use std::slice;

use anyhow::{Error, Result, bail};
use derive_more::Display;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::machine::{Cluster, OutOfReach, Pod, PodState, PodStay};
use crate::progress::{Cancelled, Progress};
use crate::project::{MachineName, Project};
use crate::store::{Document, Lock, atomic};
use crate::task::{Records, Task};

/// A pod that is nearer its end than this is not given to a task.
const MARGIN: SignedDuration = SignedDuration::from_mins(1);

/// The cause of an error: the place where a task's soldier worked is no more.
#[derive(Debug, Display, derive_more::Error)]
pub struct Lost(#[error(not(source))] pub String);

#[derive(Serialize, Deserialize)]
pub(super) struct SparePod {
    pub pod: Pod,
    machine: MachineName,
    ends_at: Timestamp,
}

impl Document for SparePod {}

impl SparePod {
    pub fn all(cluster: Cluster, project: &Project) -> Result<Vec<Self>> {
        let mut all = Self::load_all(&project.store.spare_pods())?.found;
        all.retain(|spare| spare.machine == *cluster.name());
        Ok(all)
    }

    /// Keeps `pod` for the next task, if it is worth that.
    pub fn add(cluster: Cluster, project: &Project, pod: Pod) -> Result<()> {
        if !pod.is_young() {
            return cluster.delete(&[pod]);
        }
        let path = project.store.spare_pod(&pod.name.to_string());
        Self { pod, machine: cluster.name().clone(), ends_at: PodStay::Warm.end() }.save(&path)
    }

    pub fn is_warm(&self) -> bool {
        Timestamp::now() + MARGIN < self.ends_at
    }

    pub fn forget(&self, project: &Project) -> Result<()> {
        atomic::remove(&project.store.spare_pod(&self.pod.name.to_string()))
    }
}

/// Connects to the task's pod, or else to a warm one, or else to a new one. A pod that turns out to be of
/// no use is deleted.
pub(super) fn connect<Channel>(
    cluster: Cluster,
    (project, task): (&Project, &Task),
    connect: impl Fn(&Pod) -> Result<Channel>,
    progress: &dyn Progress,
) -> Result<(Pod, Channel)> {
    let mut own = task.internal.remote.as_ref().and_then(|notes| notes.pod.clone());
    let has_turn = task.remote_turn().is_some();
    loop {
        let old =
            own.take().map_or_else(|| take_warm(cluster, project, task), |it| Ok(Some(it)))?;
        let is_new = old.is_none();
        let pod = old.map_or_else(|| create(cluster, project, task), Ok)?;
        let give_up =
            || cluster.delete(slice::from_ref(&pod)).and_then(|()| note(project, task, None));
        // The cluster is asked about a pod only if that does not answer.
        let connected = match (!is_new).then(|| connect(&pod)) {
            Some(tried) if !tried.as_ref().is_err_and(Error::is::<OutOfReach>) => tried,
            _ => match cluster.await_start(&pod, progress) {
                Ok(PodState::Ended(how)) => {
                    give_up()?;
                    let what = format!("its pod {} {how}", pod.name);
                    if has_turn || is_new {
                        bail!(Lost(what));
                    }
                    progress.step(&format!("Taking another pod, as {what}"));
                    continue;
                }
                started => started.and_then(|_| connect(&pod)),
            },
        };
        return match connected {
            Err(error) if !(has_turn || error.is::<OutOfReach>() || error.is::<Cancelled>()) => {
                give_up().and(Err(error))
            }
            connected => connected.map(|channel| (pod, channel)),
        };
    }
}

fn take_warm(cluster: Cluster, project: &Project, task: &Task) -> Result<Option<Pod>> {
    let lock = Lock::acquire(&project.store.pods_lock())?;
    let (mut warm, cold): (Vec<_>, Vec<_>) =
        SparePod::all(cluster, project)?.into_iter().partition(SparePod::is_warm);
    warm.sort_by_key(|spare| spare.ends_at);
    let taken = warm.pop_if(|it| !task.internal.wants_fresh_camp && cluster.is_like_new(&it.pod));
    cold.iter().chain(&taken).try_for_each(|spare| spare.forget(project))?;
    let taken = taken.map(|spare| spare.pod);
    note(project, task, taken.clone())?;
    drop(lock);
    // They have ended by themselves, and are only listed still.
    let _ = cluster.delete(&cold.into_iter().map(|spare| spare.pod).collect::<Vec<_>>());
    Ok(taken)
}

/// One that was made though the answer was lost is a stray, which ends by itself.
fn create(cluster: Cluster, project: &Project, task: &Task) -> Result<Pod> {
    let pod = cluster.new_pod()?;
    note(project, task, Some(pod.clone()))?;
    match cluster.create(&pod, &project.key) {
        Ok(()) => Ok(pod),
        Err(error) => note(project, task, None).and(Err(error)),
    }
}

fn note(project: &Project, task: &Task, pod: Option<Pod>) -> Result<()> {
    let change = |task: &mut Task| {
        if let Some(notes) = &mut task.internal.remote {
            (notes.pod, notes.port) = (pod, None);
        }
    };
    Records::of(project).change(task.id, change).map(drop)
}
