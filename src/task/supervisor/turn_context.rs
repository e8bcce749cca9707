//! Readying the place where a soldier works: its camp, the set-up, and its pane.

use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, bail, ensure};

use super::control_socket::Incoming;
use super::{POLL_INTERVAL, Supervisor};
use crate::camp::{self, Camp};
use crate::excerpt::Tail;
use crate::os::child::{self, ChildEvent, End};
use crate::os::{processes, variable};
use crate::pane::{Pane, Window};
use crate::project::{Backend, Project, Settings};
use crate::store::Checkout;
use crate::task::work::proof::Proof;
use crate::task::{Environment, Task, dispatch};

const PANE_TIMEOUT: Duration = Duration::from_secs(30);

/// For the last output of a set-up command, if a server that it started keeps the pipe open.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_millis(500);

/// Where the soldier works.
pub struct TurnContext {
    pub project: Project,
    pub camp: Camp,
    /// The line to the host of its pane, while that is open.
    pub host: Option<UnixStream>,
    /// What the task had to show when it last stopped.
    pub earlier_proof: Option<Proof>,
}

impl Supervisor {
    pub(super) fn prepare_camp(&mut self) -> Result<TurnContext> {
        let project = Project::open(&self.records.home, &self.records.key)?;
        let (task, camp) = dispatch::lease_camp(&project, &self.task()?, &self.log)?;
        if task.attempt.backend == Backend::Headless {
            // Not with a pane, whose multiplexer's server might be among the orphans.
            processes::adopt_orphans();
        }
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
        Ok(TurnContext { project, camp, host: None, earlier_proof })
    }

    fn set_up(&mut self, environment: &Environment, camp: &Camp, script: &str) -> Result<()> {
        self.log.note(&format!("set-up: {script}"));
        let mut command = camp::setup::command(&camp.path, camp.port, script);
        command.env_clear().envs(environment.variables());
        // By way of `cat`, so that a server which it leaves running can go on writing after us. With
        // the file itself as its output, a `>/dev/stderr` would empty the log.
        let (pipe, output) = io::pipe()?;
        let copier =
            Command::new("cat").stdin(pipe).stdout(self.log.file()?).stderr(Stdio::null()).spawn();
        let mut copier = copier.context("cannot run cat")?;
        let mut reader = self.log.reader_from_end()?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        child::follow(command.spawn().context("cannot run the set-up")?, self.socket.reporter())?;
        drop(command);
        let (finished, written) = mpsc::channel();
        thread::spawn(move || finished.send(copier.wait()));
        let end = loop {
            if let Some(Incoming::Child(ChildEvent::Ended(end))) = self.listen(POLL_INTERVAL) {
                break end;
            }
        };
        let _ = written.recv_timeout(LAST_OUTPUT_TIMEOUT);
        if end == End::Exited(0) {
            return Ok(());
        }
        let mut tail = Tail::default();
        io::copy(&mut reader, &mut tail)?;
        let complaint = tail.last_line().map(|line| format!(": {line}")).unwrap_or_default();
        bail!("the set-up command `{script}` {end}{complaint}")
    }

    pub(super) fn open_pane(&mut self, task: &Task, camp: &Camp) -> Result<UnixStream> {
        // The host carries the task's mark, so that the pane closes with the task's processes.
        let mut command = vec!["env".into(), format!("{}={}", variable::TASK, task.id).into()];
        command.extend(self.own_command("host")?);
        let pane = Pane::open(
            task.attempt.backend,
            &Window { name: &task.agent(), folder: &camp.path, command: &command },
        )?;
        self.change(|task| task.internal.pane = Some(pane.clone()))?;
        let start = Instant::now();
        loop {
            ensure!(
                start.elapsed() < PANE_TIMEOUT,
                "vx did not start in its {} pane",
                task.attempt.backend
            );
            if let Some(Incoming::PaneOpened(host)) = self.listen(POLL_INTERVAL) {
                return Ok(host);
            }
        }
    }
}
