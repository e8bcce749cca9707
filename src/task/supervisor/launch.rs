//! Starting the harness's process for a turn, and seeing it out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::pane_host::Invocation;
use super::soldier::Soldier;
use super::turn_context::TurnContext;
use super::{Supervisor, note_working};
use crate::camp::{Camp, Pool};
use crate::excerpt;
use crate::git::Repo;
use crate::harness::{self, Input, Turn};
use crate::os::processes::{self, GRACE, Signal};
use crate::os::{child, daemon, socket, variable};
use crate::project::{Backend, Project};
use crate::store::atomic;
use crate::task::Task;
use crate::task::record::orders::Order;
use crate::task::storage::lookup;
use crate::task::turn::brief::{self, Places};
use crate::task::turn::environment::Environment;

impl Supervisor {
    pub(super) fn soldier_environment(
        &self,
        task: &Task,
        project: &Project,
        camp: &Camp,
    ) -> Result<Environment> {
        let mut environment = self.environment.clone();
        environment.redirect(&Pool::of(project).redirect(camp.slot)?);
        environment.set(variable::HOME, self.records.home.path());
        environment.set(variable::TASK, task.id.to_string());
        environment.set(variable::PROJECT, &task.checkout);
        environment.set(variable::PORT, camp.port.to_string());
        environment.set(variable::PAUSE, self.pause_file(task));
        environment.set(variable::REPORT, task.report_file(&self.records.store));
        Ok(environment)
    }

    /// Starts the harness on the next order.
    pub(super) fn launch(&mut self, context: &mut TurnContext) -> Result<Soldier> {
        let task = self.update(note_working)?;
        let order = task.attempt.orders.next().cloned().unwrap_or(Order::Resume);
        for (_, environment) in self.later_environments.extract_if(.., |(its, _)| *its == order) {
            self.environment = environment;
        }
        let (invocation, opening, mut soldier) = self.prepare(&task, order, context)?;

        if task.attempt.backend == Backend::Headless {
            let stdin = if opening.is_some() { Stdio::piped() } else { Stdio::null() };
            let started = invocation.command(stdin).and_then(|mut command| command.spawn());
            let mut process =
                started.with_context(|| format!("cannot run {}", invocation.program.display()))?;
            if let Some((stdin, opening)) = process.stdin.take().zip(opening) {
                soldier.open_input(stdin, opening);
            }
            soldier.pid = Some(process.id());
            child::follow(process, self.socket.reporter())?;
        } else {
            let host =
                context.host.take().map_or_else(|| self.open_pane(&task, &context.camp), Ok)?;
            socket::send(&host, &invocation).context("its pane closed")?;
            context.host = Some(host);
        }
        Ok(soldier)
    }

    /// The command for `order`, the first line of its input if that is a stream, and its soldier.
    fn prepare(
        &self,
        task: &Task,
        order: Order,
        TurnContext { project, camp, .. }: &TurnContext,
    ) -> Result<(Invocation, Option<String>, Soldier)> {
        let store = &self.records.store;
        let (pause, reports) = (self.pause_file(task), self.awaited_reports(task)?);
        let shared_dirs = [store.reports(), store.pauses()];
        shared_dirs.iter().try_for_each(|shared_dir| atomic::make_folder(shared_dir))?;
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

        let in_pane = task.attempt.backend != Backend::Headless;
        let hook = self.own_command("hook")?;
        let harness = harness::get(task.attempt.harness);
        let launch = harness.launch(&Turn {
            agent: &task.agent(),
            message: &message,
            run: &self.run,
            conversation: task.attempt.conversation.as_deref(),
            model: task.attempt.model.as_deref(),
            effort: task.attempt.effort.as_deref(),
            permissions: task.internal.permissions,
            variable: &|name| self.environment.get(name),
            camp: &camp.path,
            git_dirs: &[
                project.repo.common_dir().to_owned(),
                Repo::open(&camp.path)?.own_dir().to_owned(),
            ],
            shared_dirs: &shared_dirs,
            hook: in_pane.then_some(&hook),
        })?;

        let mut environment = self.soldier_environment(task, project, camp)?;
        for (name, value) in launch.env {
            environment.set(name, value);
        }
        if let (Order::Answer { text }, None) = (&order, &launch.reader) {
            environment.set(variable::ANSWER, text);
        }
        // By the user's own `PATH`, since the harness may be installed in their checkout.
        let program = which::which_in(harness.program(), self.environment.get("PATH"), &camp.path);
        let invocation = Invocation {
            program: program.map_or_else(|_| harness.program().into(), Into::into),
            args: launch.args,
            folder: camp.path.clone(),
            environment,
            input: matches!(launch.input, Input::Message).then(|| self.run.message()),
            draws: in_pane && launch.reader.is_some(),
        };
        let opening = if let Input::Stream(line) = launch.input { Some(line) } else { None };
        let title = if launch.reader.is_some() { harness.program() } else { "its script" };
        let mut soldier = Soldier::new(title, order, launch.reader);

        soldier.journal = launch.journal.map(|find| self.socket.follow_journal(find));
        Ok((invocation, opening, soldier))
    }

    fn awaited_reports(&self, task: &Task) -> Result<Vec<PathBuf>> {
        let report = |id| {
            Ok(lookup::anywhere(&self.records.home, id)?.and_then(|(_, task)| task.attempt.report))
        };
        task.after.iter().filter_map(|&id| report(id).transpose()).collect()
    }

    /// A hidden command of `vx` that calls this supervisor.
    pub(super) fn own_command(&self, name: &str) -> Result<Vec<OsString>> {
        Ok(vec![daemon::own_binary()?.into(), name.into(), self.run.socket().into()])
    }

    /// Sees the harness's process out. It has `timeout` to leave by itself.
    pub(super) fn end_harness(
        &mut self,
        soldier: &mut Soldier,
        context: &mut TurnContext,
        timeout: Duration,
    ) {
        soldier.close_input();
        for (signal, timeout) in
            [(None, timeout), (Some(Signal::SIGTERM), GRACE), (Some(Signal::SIGKILL), GRACE)]
        {
            if let Some((pid, signal)) = soldier.pid.zip(signal) {
                processes::signal(pid, signal);
            }
            let deadline = Instant::now() + timeout;
            while soldier.pid.is_some() {
                let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
                if let Some(signal) = self.listen(left) {
                    self.take_in(signal, soldier, context);
                }
            }
        }
    }
}
