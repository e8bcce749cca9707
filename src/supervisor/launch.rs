//! Starting the harness's process for a turn, and seeing it out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::soldier::Soldier;
use super::workplace::Workplace;
use super::{Supervisor, note_working};
use crate::excerpt;
use crate::exec::Invocation;
use crate::git::Repo;
use crate::harness::{self, Input, Turn};
use crate::os::{daemon, variable};
use crate::progress::Phase;
use crate::store::atomic;
use crate::task::storage::lookup;
use crate::task::turn::brief::{self, Surroundings};
use crate::task::turn::environment;
use crate::task::{Order, Task};

impl Supervisor<'_> {
    /// Starts the harness on the next order.
    pub(super) fn launch(&mut self, place: &mut Workplace) -> Result<Soldier> {
        self.activity.enter(Phase::Working);
        let task = self.update(|task| {
            task.internal.checks.are_due = false;
            note_working(task)
        })?;
        let order = task.attempt.orders.next().cloned().unwrap_or(Order::Resume);
        for (_, environment) in self.later_environments.extract_if(.., |(its, _)| *its == order) {
            self.turn_environment = environment;
        }
        let (invocation, first_line, mut soldier) = self.prepare(&task, order, place)?;
        soldier.process = place.runner.start(&invocation, first_line, self.socket.reporter())?;
        if let Some(pane) = place.runner.open_pane() {
            self.change(|task| task.internal.pane = Some(pane.clone()))?;
        }
        Ok(soldier)
    }

    /// The command for `order`, the first line of its input if that is a stream, and its soldier.
    fn prepare(
        &self,
        task: &Task,
        order: Order,
        Workplace { project, camp, runner, .. }: &Workplace,
    ) -> Result<(Invocation, Option<String>, Soldier)> {
        let (store, settings) = (&self.records.store, &task.settings(&self.records.home)?);
        let (pause, reports) = (self.pause_file(task), self.awaited_reports(task)?);
        let shared_dirs = [store.reports(), store.pauses()];
        shared_dirs.iter().try_for_each(|shared_dir| atomic::make_folder(shared_dir))?;
        atomic::remove(&pause)?;

        let reports: Vec<&Path> = reports.iter().map(AsRef::as_ref).collect();
        let message = brief::message(
            task,
            &order,
            &Surroundings { camp: &camp.path, pause: &pause, reports: &reports, settings },
        );
        atomic::write(&self.run.message(), message.as_bytes())?;
        self.log.note(&format!("{} starts a turn", task.agent()));
        self.log.entry(
            "> ",
            &excerpt::start(if order == Order::Brief { &task.prompt } else { &message }, 2000),
        );

        let in_pane = runner.has_terminal();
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
            environment: &self.turn_environment,
            camp: &camp.path,
            git_dirs: &[
                project.repo.common_dir().to_owned(),
                Repo::open(&camp.path)?.own_dir().to_owned(),
            ],
            shared_dirs: &shared_dirs,
            hook: in_pane.then_some(&hook),
        })?;

        for (path, contents) in &launch.files {
            atomic::write(path, contents.as_bytes())?;
        }
        let mut environment =
            environment::runner((project, task, camp), settings, &self.turn_environment)
                .environment()?;
        for (name, value) in launch.env {
            environment.set(name, value);
        }
        if let (Order::Answer { text }, None) = (&order, &launch.reader) {
            environment.set(variable::ANSWER, text);
        }
        // By the user's own `PATH`, since the harness may be installed in their checkout.
        let program = self.turn_environment.which(harness.program(), &camp.path);
        let program = program.map_or_else(|| OsString::from(harness.program()), Into::into);
        let invocation = Invocation {
            input: matches!(launch.input, Input::Message).then(|| self.run.message()),
            draws: in_pane && launch.reader.is_some(),
            ..Invocation::new(program, launch.args, &camp.path, &environment)
        };
        let first_line = if let Input::Stream(line) = launch.input { Some(line) } else { None };
        let title = if launch.reader.is_some() { harness.program() } else { "its script" };
        let mut soldier = Soldier::new(title, order, launch.reader);

        soldier.journal = launch.journal.map(|find| self.socket.follow_journal(find));
        Ok((invocation, first_line, soldier))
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
        place: &mut Workplace,
        timeout: Duration,
    ) {
        let mut shutdown = soldier.process.shut_down(timeout);
        while let Some(left) = shutdown.next_wait(&soldier.process) {
            if let Some(incoming) = self.listen(left) {
                self.take_in(incoming, soldier, place);
            }
        }
    }
}
