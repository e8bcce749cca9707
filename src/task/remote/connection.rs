//! A connection to the machine of one task.

use std::time::Duration;

use anyhow::{Context, Error, Result, bail};

use super::pods;
use super::protocol::{Open, Reply, Request};
use super::work::Agreement;
use crate::excerpt;
use crate::git::{CommitId, Repo, WorkState};
use crate::harness;
use crate::machine::{Attachment, Channel, Machine, OutOfReach, Place, Pod, PodState};
use crate::os::environment::Environment;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::Refusal;
use crate::store::{TaskId, atomic};
use crate::task::{Stage, Task};

pub struct Connection {
    pub machine: Machine,
    pub pod: Option<Pod>,
    pub channel: Channel<Reply, Request>,
}

/// How the task stands over there.
pub struct Opened {
    pub has_camp: bool,
    /// Whether its remote turn has arrived there.
    pub has_turn: bool,
    pub known: Vec<CommitId>,
    /// What has changed in the camp there, with its pack.
    pub work: Option<(WorkState, Attachment)>,
}

impl Connection {
    /// To the place that the task has. On a cluster, it gets a pod if it has none, or if its own has
    /// ended with no turn under way.
    pub fn for_work(
        project: &Project,
        task: &Task,
        caller: &Environment,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let name = task.machine().context("it works on this machine")?;
        // The settings may be in the middle of an edit.
        let machine = Machine::open(name, &project.home, caller).map_err(|error| {
            match task.remote_turn() {
                Some(_) => OutOfReach(format!("{error:#}")).into(),
                None => error,
            }
        })?;
        let harness =
            task.remote_turn().is_none().then(|| harness::get(task.attempt.harness, &project.home));
        let harness = harness.transpose()?;
        let program = harness.as_ref().map(|harness| harness.program());
        atomic::touch(&project.store.used_machine(&name.to_string()))?;
        let connect =
            |pod: Option<&Pod>| Place { machine: &machine, pod }.connect(program, progress);
        let (pod, channel) = match machine.cluster() {
            Some(cluster) => {
                let connect = |pod: &Pod| connect(Some(pod));
                let (pod, channel) = pods::connect(cluster, (project, task), connect, progress)?;
                (Some(pod), channel)
            }
            None => (None, connect(None)?),
        };
        Ok(Self { machine, pod, channel })
    }

    /// None, on a cluster where there is no such pod running.
    pub fn to(machine: Machine, pod: Option<Pod>, progress: &dyn Progress) -> Result<Option<Self>> {
        let channel = Self::channel_to(&machine, pod.as_ref(), progress)?;
        Ok(channel.map(|channel| Self { machine, pod, channel }))
    }

    /// As [`to`](Self::to), for a caller that needs the machine even with no connection.
    pub(super) fn channel_to(
        machine: &Machine,
        pod: Option<&Pod>,
        progress: &dyn Progress,
    ) -> Result<Option<Channel<Reply, Request>>> {
        let cluster = machine.cluster();
        if cluster.is_some() && pod.is_none() {
            return Ok(None);
        }
        let connected = Place { machine, pod }.connect(None, progress);
        if connected.is_err()
            && let Some((cluster, pod)) = cluster.zip(pod)
            && !matches!(cluster.state(pod)?, PodState::Running)
        {
            return Ok(None);
        }
        connected.map(Some)
    }

    pub fn place(&self) -> Place<'_> {
        Place { machine: &self.machine, pod: self.pod.as_ref() }
    }

    pub fn open(
        &mut self,
        project: &Project,
        task: &Task,
        progress: &dyn Progress,
    ) -> Result<Opened> {
        let agreement = Agreement::of(project, task.id);
        let repo = &project.repo;
        let mut states: Vec<_> = agreement.iter().flat_map(|it| [&it.here, &it.there]).collect();
        states.dedup();
        states.retain(|state| repo.has_all_of(state, task.attempt.base_commit));
        let commits =
            [repo.tip(&task.camp_base)?, repo.tip(&task.camp_branch)?, task.attempt.base_commit];
        let known = objects_in(repo, &commits, states.into_iter().flat_map(WorkState::roots));
        let turn = task.remote_turn();
        let open = Open {
            turn: turn.map(|turn| turn.id),
            is_recalled: turn.is_some_and(|turn| turn.stage != Stage::Followed),
            // What was cut off on its way into the camp here is asked for again.
            agreed: agreement.filter(|it| !it.is_arriving).map(|it| it.there),
            known,
            ..self.opening(project, task.id)
        };
        self.send_open(open, progress)
    }

    /// For a task that has no record here, or none that is about this machine.
    pub(super) fn open_stray(
        &mut self,
        project: &Project,
        id: TaskId,
        progress: &dyn Progress,
    ) -> Result<()> {
        self.send_open(self.opening(project, id), progress).map(drop)
    }

    fn opening(&self, project: &Project, task: TaskId) -> Open {
        let (project, variables) = (project.key.clone(), self.machine.variables());
        Open {
            project,
            task,
            variables,
            turn: None,
            is_recalled: false,
            agreed: None,
            known: Vec::new(),
        }
    }

    fn send_open(&mut self, open: Open, progress: &dyn Progress) -> Result<Opened> {
        self.channel.send(&Request::Open(open))?;
        match self.receive(progress)? {
            (Reply::Opened { has_camp, has_turn, known, work }, pack) => {
                Ok(Opened { has_camp, has_turn, known, work: work.map(|state| (state, pack)) })
            }
            _ => Err(self.unexpected_reply()),
        }
    }

    /// Makes a request that has no other answer than that it is done.
    pub fn ask(&mut self, request: &Request, progress: &dyn Progress) -> Result<()> {
        self.channel.send(request)?;
        self.await_done(progress)
    }

    pub fn await_done(&mut self, progress: &dyn Progress) -> Result<()> {
        if let (Reply::Done, _) = self.receive(progress)? {
            Ok(())
        } else {
            Err(self.unexpected_reply())
        }
    }

    pub fn receive(&mut self, progress: &dyn Progress) -> Result<(Reply, Attachment)> {
        loop {
            let frame = self.channel.receive(progress)?;
            if let Some(reply) = self.unless_warning(frame, progress)? {
                return Ok(reply);
            }
        }
    }

    pub fn receive_within(
        &mut self,
        timeout: Duration,
        progress: &dyn Progress,
    ) -> Result<Option<(Reply, Attachment)>> {
        while let Some(frame) = self.channel.receive_within(timeout)? {
            if let Some(reply) = self.unless_warning(frame, progress)? {
                return Ok(Some(reply));
            }
        }
        Ok(None)
    }

    /// Passes a warning on, and makes an error of a failure.
    fn unless_warning(
        &self,
        frame: (Reply, Attachment),
        progress: &dyn Progress,
    ) -> Result<Option<(Reply, Attachment)>> {
        let there =
            |text: &str| format!("on {}: {}", self.machine.name, excerpt::start(text, 1000));
        match frame {
            (Reply::Warning(warning), _) => progress.warn(&there(&warning)),
            (Reply::Failed { message, hints }, _) => {
                let hints = hints.iter().take(3).map(|hint| there(hint));
                bail!(hints.fold(Refusal::new(there(&message)), Refusal::hint))
            }
            frame => return Ok(Some(frame)),
        }
        Ok(None)
    }

    pub fn unexpected_reply(&self) -> Error {
        Refusal::new(format!("{} has said what it was not asked", self.machine.name)).into()
    }
}

/// The ids of those `commits` and `others` that `repo` has.
pub(super) fn objects_in(
    repo: &Repo,
    commits: &[Option<CommitId>],
    others: impl Iterator<Item = String>,
) -> Vec<String> {
    let commits = commits.iter().flatten().map(CommitId::to_string);
    commits.chain(others).filter(|id| repo.has_object(id)).collect()
}
