//! Which pod a task has, and those that are kept warm for the next.

use anyhow::{Result, bail};
use derive_more::Display;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::machine::{Cluster, OutOfReach, PodName, PodState, PodStay};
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
    pub name: PodName,
    pub machine: MachineName,
    /// The [digest](Cluster::digest) of its spec.
    spec: String,
    ends_at: Timestamp,
}

impl Document for SparePod {}

impl SparePod {
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        Ok(Self::load_all(&project.store.spare_pods())?.found)
    }

    pub fn add(cluster: Cluster, project: &Project, name: PodName) -> Result<()> {
        let (machine, spec) = (cluster.name().clone(), cluster.digest());
        let path = project.store.spare_pod(&name.to_string());
        Self { name, machine, spec, ends_at: PodStay::Warm.end() }.save(&path)
    }

    pub fn is_warm(&self, cluster: Cluster) -> bool {
        self.spec == cluster.digest() && Timestamp::now() + MARGIN < self.ends_at
    }

    pub fn forget(&self, project: &Project) -> Result<()> {
        atomic::remove(&project.store.spare_pod(&self.name.to_string()))
    }
}

/// Connects to the task's pod, or else to a warm one, or else to a new one. A pod that turns out to be of
/// no use is deleted.
pub(super) fn connect<Channel>(
    cluster: Cluster,
    (project, task): (&Project, &Task),
    connect: impl Fn(&PodName) -> Result<Channel>,
    progress: &dyn Progress,
) -> Result<(PodName, Channel)> {
    let mut own = task.internal.remote.as_ref().and_then(|notes| notes.pod.clone());
    let has_turn = task.remote_turn().is_some();
    loop {
        let (pod, is_new) =
            own.take().map_or_else(|| assign(cluster, project, task), |it| Ok((it, false)))?;
        let give_up =
            || cluster.delete(std::slice::from_ref(&pod)).and_then(|()| note(project, task, None));
        let first = if is_new {
            // It may have been made though the answer was lost, so `vx camp gc` looks for such.
            cluster
                .create(&pod, &project.key)
                .or_else(|error| note(project, task, None).and(Err(error)))?;
            None
        } else {
            Some(connect(&pod))
        };
        let connected = match first {
            Some(Err(error)) if error.is::<OutOfReach>() => None,
            first => first,
        };
        let connected = match connected {
            Some(connected) => connected,
            None => match cluster.await_start(&pod, progress)? {
                PodState::Running | PodState::Starting { .. } => connect(&pod),
                PodState::CannotStart(refusal) => Err(refusal.into()),
                PodState::Ended(how) => {
                    give_up()?;
                    let what = format!("its pod {pod} {how}");
                    if has_turn || is_new {
                        bail!(Lost(what));
                    }
                    progress.step(&format!("Taking another pod, as {what}"));
                    continue;
                }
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

/// Notes a pod as the task's, and says whether it has yet to be made.
fn assign(cluster: Cluster, project: &Project, task: &Task) -> Result<(PodName, bool)> {
    let lock = Lock::acquire(&project.store.pods_lock())?;
    let spare = SparePod::all(project)?.into_iter().filter(|it| it.machine == *cluster.name());
    let (mut warm, cold): (Vec<_>, Vec<_>) = spare.partition(|it| it.is_warm(cluster));
    let taken = warm.pop().filter(|_| !task.internal.wants_fresh_camp);
    cold.iter().chain(&taken).try_for_each(|pod| pod.forget(project))?;
    let (pod, is_new) = taken.map_or_else(|| (PodName::random(), true), |it| (it.name, false));
    note(project, task, Some(pod.clone()))?;
    drop(lock);
    // They have ended by themselves, and are only listed still.
    let _ = cluster.delete(&cold.into_iter().map(|it| it.name).collect::<Vec<_>>());
    Ok((pod, is_new))
}

fn note(project: &Project, task: &Task, pod: Option<PodName>) -> Result<()> {
    let change = |task: &mut Task| {
        if let Some(notes) = &mut task.internal.remote {
            (notes.pod, notes.port) = (pod, None);
        }
    };
    Records::of(project).change(task.id, change).map(drop)
}
