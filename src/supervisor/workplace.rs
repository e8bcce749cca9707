//! Readying the place where a soldier works: its camp, the set-up, and the way to run there.

use std::os::unix::net::UnixStream;
use std::sync::mpsc::Receiver;

use anyhow::{Result, anyhow};

use super::Supervisor;
use crate::camp::{Camp, FailedStep};
use crate::exec::{Mark, PaneRunner, Runner};
use crate::os::daemon;
use crate::progress::{Phase, Unheard};
use crate::project::{Backend, Project};
use crate::task::Task;
use crate::task::activity::TaskProgress;
use crate::task::lifecycle::lease::lease_camp;
use crate::task::turn::environment;
use crate::task::work::proof::Proof;
use crate::task::work::sandboxed;

pub struct Workplace {
    pub project: Project,
    pub camp: Camp,
    pub runner: Runner,
    /// What the task had to show when it last stopped.
    pub earlier_proof: Option<Proof>,
}

impl Supervisor<'_> {
    pub(super) fn prepare_camp(&self, pane_hosts: Receiver<UnixStream>) -> Result<Workplace> {
        let project = Project::open(&self.records.home, &self.records.key)?;
        let (task, camp) = lease_camp(&project, &self.task()?, &self.context)?;
        let runner = self.runner(&task, pane_hosts)?;
        if task.is_sandboxed() {
            self.socket.listen_to_harness_at(&self.run.harness_socket())?;
            sandboxed::give_report(&project.store, &task)?;
            sandboxed::try_to_catch_up(&self.records, &task);
        }
        // That conversation would go on working in a camp that may be another task's by now.
        if task.attempt.conversation.is_some() && task.attempt.orders.camp != task.camp_path {
            self.log.note("the task has another camp now, so the soldier is briefed anew");
            self.change(Task::forget_conversation)?;
        }
        if !task.internal.set_up || has_other_companion_files(&project, &task)? {
            self.set_up(&project, &task, &camp)?;
        }
        let earlier_proof = Proof::of(&project.repo, &task)?;
        Ok(Workplace { project, camp, runner, earlier_proof })
    }

    fn runner(&self, task: &Task, hosts: Receiver<UnixStream>) -> Result<Runner> {
        Ok(match task.attempt.backend {
            Backend::Headless => Runner::local(),
            backend => Runner::Pane(Box::new(PaneRunner {
                backend,
                name: task.agent(),
                mark: Mark::task(task.id),
                environment: self.context.environment.clone(),
                host_command: vec![
                    daemon::own_binary()?.into(),
                    "host".into(),
                    self.run.socket().into(),
                ],
                hosts,
                open: None,
            })),
        })
    }

    fn set_up(&self, project: &Project, task: &Task, camp: &Camp) -> Result<()> {
        let settings = task.settings(&project.home)?;
        if settings.setup.is_empty() {
            return Ok(());
        }
        self.activity.enter(Phase::Setup);
        // The runner writes the log.
        let progress = TaskProgress::new(&Unheard, self.activity.clone());
        let runner = environment::runner((project, task, camp), &settings, &self.turn_environment);
        runner.set_up(&settings.setup, &progress).map_err(|error| {
            let failed = error.downcast_ref().map(FailedStep::with_last_line);
            failed.map_or(error, |failed| anyhow!("the set-up command {failed}"))
        })?;
        let other_camp = settings.other_camp_digest();
        let noted = self.change(|task| {
            task.internal.checks.set_up_on = task.attempt.base_commit;
            task.internal.checks.set_up_with.clone_from(&other_camp);
        });
        noted.map(drop)
    }
}

/// The set-up may have copied from the companion's camp, or linked to it.
fn has_other_companion_files(project: &Project, task: &Task) -> Result<bool> {
    Ok(task.internal.companion.is_some()
        && task.settings(&project.home)?.other_camp_digest() != task.internal.checks.set_up_with)
}
