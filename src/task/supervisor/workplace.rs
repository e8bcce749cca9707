//! Readying the place where a soldier works: its camp, the set-up, and the way to run there.

use std::os::unix::net::UnixStream;
use std::sync::mpsc::Receiver;

use anyhow::{Result, bail};

use super::Supervisor;
use crate::camp::Camp;
use crate::exec::{Invocation, Job, Mark, PaneRunner, Runner};
use crate::os::environment::Environment;
use crate::project::{Backend, Project, Settings};
use crate::store::Checkout;
use crate::task::Task;
use crate::task::lifecycle::lease::lease_camp;
use crate::task::work::proof::Proof;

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
        // That conversation would go on working in a camp that may be another task's by now.
        if task.attempt.conversation.is_some() && task.attempt.orders.camp != task.camp_path {
            self.log.note("the task has another camp now, so the soldier is briefed anew");
            self.change(Task::forget_conversation)?;
        }
        if !task.internal.set_up {
            let settings = Settings::load(&project.home, &Checkout::at(&task.checkout))?;
            for script in &settings.setup {
                let environment = self.soldier_environment(&task, &project, &camp)?;
                self.set_up(&environment, &camp, script)?;
            }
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
                host_command: self.own_command("host")?,
                hosts,
                open: None,
            })),
        })
    }

    fn set_up(&self, environment: &Environment, camp: &Camp, script: &str) -> Result<()> {
        self.log.note(&format!("set-up: {script}"));
        let job = Job::new(Invocation::shell(script, &camp.path, environment));
        let finished = job.logged_to(self.log.clone()).run(&self.log)?;
        if finished.is_success() {
            return Ok(());
        }
        let complaint =
            finished.output.last_line().map(|line| format!(": {line}")).unwrap_or_default();
        bail!("the set-up command `{script}` {}{complaint}", finished.ending())
    }
}
