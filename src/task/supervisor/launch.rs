//! Getting a soldier started: its camp, the set-up, its pane, and the harness's process.

use std::ffi::OsString;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::host::Invocation;
use super::line::Signal;
use super::soldier::Soldier;
use super::{Supervisor, TICK};
use crate::camp::{self, Camp};
use crate::git::Repo;
use crate::harness::{self, Input, Turn};
use crate::os::child::{self, End, News};
use crate::os::processes::{self, GRACE, Signal as Kill};
use crate::os::{daemon, socket};
use crate::pane::{Pane, Window};
use crate::project::{Backend, Project, Settings};
use crate::store::{Checkout, Home, atomic};
use crate::task::brief::{self, Places};
use crate::task::commander::TASK_VARIABLE;
use crate::task::environment::Environment;
use crate::task::excerpt::{self, Tail};
use crate::task::orders::Order;
use crate::task::proof::Proof;
use crate::task::{Status, Task, dispatch, lookup};

const PANE_PATIENCE: Duration = Duration::from_secs(30);

/// Where the soldier works.
pub struct Station {
    pub project: Project,
    pub camp: Camp,
    /// The line to the host of its pane, while that is open.
    pub host: Option<UnixStream>,
    /// What the task had to show when it last stopped.
    pub earlier_proof: Option<Proof>,
}

impl Supervisor {
    pub(super) fn take_station(&mut self) -> Result<Station> {
        let project = Project::open(&self.records.home, &self.records.key)?;
        let (task, camp) = dispatch::encamp(&project, &self.task()?, &self.log)?;
        if task.backend == Backend::Headless {
            // Not with a pane, whose multiplexer's server might be among the orphans.
            processes::adopt_orphans();
        }
        // That conversation would go on working in a camp that may be another task's by now.
        if task.internal.conversation.is_some() && task.internal.orders.camp != task.camp_path {
            self.log.note("the task has another camp now, so the soldier is briefed anew");
            self.change(Task::forget_conversation)?;
        }
        if !task.internal.set_up {
            let settings = Settings::load(&project.home, &Checkout::at(&task.checkout))?;
            for script in &settings.setup {
                self.set_up(&task, &camp, script)?;
            }
        }
        let earlier_proof = Proof::of(&project.repo, &task)?;
        Ok(Station { project, camp, host: None, earlier_proof })
    }

    fn set_up(&mut self, task: &Task, camp: &Camp, script: &str) -> Result<()> {
        self.log.note(&format!("set-up: {script}"));
        let mut command = camp::setup::command(&camp.path, camp.port, script);
        command.env_clear().envs(self.soldier_environment(task, camp).variables());
        // Straight into the log, so that a server which it leaves running can go on writing.
        let output = self.log.file()?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let mut reader = self.log.reader_from_end()?;
        child::follow(command.spawn().context("cannot run the set-up")?, self.line.reporter())?;
        let end = loop {
            if let Some(Signal::Child(News::Ended(end))) = self.listen(TICK) {
                break end;
            }
        };
        if end == End::Exited(0) {
            return Ok(());
        }
        let mut tail = Tail::default();
        io::copy(&mut reader, &mut tail)?;
        let complaint = tail.last_line().map(|line| format!(": {line}")).unwrap_or_default();
        bail!("the set-up command `{script}` {end}{complaint}")
    }

    fn soldier_environment(&self, task: &Task, camp: &Camp) -> Environment {
        let mut environment = self.environment.clone();
        environment.set(Home::VARIABLE, self.records.home.path());
        environment.set(TASK_VARIABLE, task.id.to_string());
        environment.set("VX_PROJECT", &task.checkout);
        environment.set("VX_PORT", camp.port.to_string());
        environment.set("VX_PAUSE", self.pause_file(task));
        let report = task
            .report
            .clone()
            .unwrap_or_else(|| self.records.store.report(&task.agent(), task.id));
        environment.set("VX_REPORT", report);
        environment
    }

    /// Starts the harness on the next order.
    pub(super) fn launch(&mut self, station: &mut Station) -> Result<Soldier> {
        let mut task = self.task()?;
        if task.reason.is_some() {
            task = self.change(|task| task.advance(Status::Running, None))?;
        }
        let order = task.internal.orders.next().cloned().unwrap_or(Order::Resume);
        for (_, environment) in self.later_environments.extract_if(.., |(its, _)| *its == order) {
            self.environment = environment;
        }
        let (invocation, opening, mut soldier) = self.prepare(&task, order, station)?;

        if task.backend == Backend::Headless {
            let stdin = if opening.is_some() { Stdio::piped() } else { Stdio::null() };
            let started = invocation.command(stdin).and_then(|mut command| command.spawn());
            let mut process =
                started.with_context(|| format!("cannot run {}", invocation.program.display()))?;
            if let Some((stdin, opening)) = process.stdin.take().zip(opening) {
                soldier.open_input(stdin, opening);
            }
            soldier.pid = Some(process.id());
            child::follow(process, self.line.reporter())?;
        } else {
            let host =
                station.host.take().map_or_else(|| self.open_pane(&task, &station.camp), Ok)?;
            socket::send(&host, &invocation).context("its pane closed")?;
            station.host = Some(host);
        }
        Ok(soldier)
    }

    /// The command for `order`, the first line of its input if that is a stream, and its soldier.
    fn prepare(
        &self,
        task: &Task,
        order: Order,
        Station { project, camp, .. }: &Station,
    ) -> Result<(Invocation, Option<String>, Soldier)> {
        let store = &self.records.store;
        let (pause, reports) = (self.pause_file(task), self.awaited_reports(task)?);
        let desks = [store.reports(), store.pauses()];
        desks.iter().try_for_each(|desk| atomic::make_folder(desk))?;
        atomic::remove(&pause)?;

        let reports: Vec<&Path> = reports.iter().map(AsRef::as_ref).collect();
        let message = brief::message(
            task,
            &order,
            &Places { camp: &camp.path, pause: &pause, reports: &reports },
        );
        atomic::write(&self.run.message(), message.as_bytes())?;
        self.log.note(&format!("{} starts a turn", task.agent()));
        self.log.entry(
            "> ",
            &excerpt::start(if order == Order::Brief { &task.prompt } else { &message }, 2000),
        );

        let in_pane = task.backend != Backend::Headless;
        let hook = self.own_command("hook")?;
        let harness = harness::get(task.harness);
        let launch = harness.launch(&Turn {
            agent: &task.agent(),
            message: &message,
            run: &self.run,
            conversation: task.internal.conversation.as_deref(),
            model: task.model.as_deref(),
            effort: task.effort.as_deref(),
            permissions: task.internal.permissions,
            variable: &|name| self.environment.get(name),
            camp: &camp.path,
            git_dirs: &[
                project.repo.common_dir().to_owned(),
                Repo::open(&camp.path)?.own_dir().to_owned(),
            ],
            desks: &desks,
            hook: in_pane.then_some(&hook),
        })?;

        let mut environment = self.soldier_environment(task, camp);
        for (name, value) in launch.env {
            environment.set(name, value);
        }
        if let (Order::Answer { text }, None) = (&order, &launch.dialect) {
            environment.set("VX_ANSWER", text);
        }
        let invocation = Invocation {
            program: harness.program().into(),
            args: launch.args,
            folder: camp.path.clone(),
            environment,
            input: matches!(launch.input, Input::Message).then(|| self.run.message()),
            draws: in_pane && launch.dialect.is_some(),
        };
        let opening = if let Input::Stream(line) = launch.input { Some(line) } else { None };
        let title = if launch.dialect.is_some() { harness.program() } else { "its script" };
        let mut soldier = Soldier::new(title, order, launch.dialect);

        soldier.journal = launch.journal.map(|find| self.line.follow_journal(find));
        Ok((invocation, opening, soldier))
    }

    fn awaited_reports(&self, task: &Task) -> Result<Vec<PathBuf>> {
        let report =
            |id| Ok(lookup::anywhere(&self.records.home, id)?.and_then(|(_, task)| task.report));
        task.after.iter().filter_map(|&id| report(id).transpose()).collect()
    }

    /// A hidden command of `vx` that calls this supervisor.
    fn own_command(&self, name: &str) -> Result<Vec<OsString>> {
        Ok(vec![daemon::own_binary()?.into(), name.into(), self.run.socket().into()])
    }

    fn open_pane(&mut self, task: &Task, camp: &Camp) -> Result<UnixStream> {
        // The host carries the task's mark, so that the pane closes with the task's processes.
        let mut command = vec!["env".into(), format!("{TASK_VARIABLE}={}", task.id).into()];
        command.extend(self.own_command("host")?);
        let pane = Pane::open(
            task.backend,
            &Window { name: &task.agent(), folder: &camp.path, command: &command },
        )?;
        self.change(|task| task.internal.pane = Some(pane.clone()))?;
        let start = Instant::now();
        loop {
            ensure!(
                start.elapsed() < PANE_PATIENCE,
                "vx did not start in its {} pane",
                task.backend
            );
            if let Some(Signal::PaneOpened(host)) = self.listen(TICK) {
                return Ok(host);
            }
        }
    }

    /// Sees the harness's process out. It has `patience` to leave by itself.
    pub(super) fn dismiss(
        &mut self,
        soldier: &mut Soldier,
        station: &mut Station,
        patience: Duration,
    ) {
        soldier.close_input();
        for (signal, patience) in
            [(None, patience), (Some(Kill::SIGTERM), GRACE), (Some(Kill::SIGKILL), GRACE)]
        {
            if let Some((pid, signal)) = soldier.pid.zip(signal) {
                processes::signal(pid, signal);
            }
            let deadline = Instant::now() + patience;
            while soldier.pid.is_some() {
                let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
                if let Some(signal) = self.listen(left) {
                    self.hear(signal, soldier, station);
                }
            }
        }
    }
}
