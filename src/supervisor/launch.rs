//! Starting the harness's process for a turn, and seeing it out.

use std::ffi::OsString;
use std::process;
use std::time::Duration;

use anyhow::Result;

use super::soldier::Soldier;
use super::workplace::Workplace;
use super::{POLL_INTERVAL, Supervisor};
use crate::exec::Invocation;
use crate::git::Repo;
use crate::harness::{self, Event, Harness, Input, Launch, Reach, Turn};
use crate::os::{daemon, variable};
use crate::store::atomic;
use crate::task::turn::environment;
use crate::task::work::sandboxed;
use crate::task::{Order, Task};

impl Supervisor<'_> {
    /// Starts the harness on `orders`, or else on the next in the queue.
    pub(super) fn launch(&mut self, orders: Vec<Order>, place: &mut Workplace) -> Result<Soldier> {
        let (task, orders) = self.begin_turn(orders)?;
        let harness = harness::get(task.attempt.harness, &self.records.home)?;
        let mut launch = self.prepare(&*harness, &task, &orders, place)?;
        let mut invocation = self.invocation(&*harness, &launch, (&task, &orders[0]), place)?;

        let title =
            if launch.session.is_some() { task.attempt.harness.as_str() } else { "its script" };
        let mut soldier = Soldier::new(title, orders, launch.session.take());
        soldier.mark.put_on(&mut invocation.environment);
        let takes_lines = launch.input == Input::Stream;
        soldier.process = place.runner.start(&invocation, takes_lines, self.socket.reporter())?;
        soldier.open();
        self.change(|task| {
            task.internal.pane = place.runner.open_pane().cloned().or(task.internal.pane.take());
            task.internal.soldier.can_steer = Some(soldier.reach() == Reach::Steers);
            task.internal.soldier.supervisor_pid = Some(process::id());
        })?;
        Ok(soldier)
    }

    /// Writes all that the harness needs for `orders`.
    fn prepare(
        &self,
        harness: &dyn Harness,
        task: &Task,
        orders: &[Order],
        place @ Workplace { project, camp, runner, .. }: &Workplace,
    ) -> Result<Launch> {
        let store = &self.records.store;
        let (shared_dirs, socket) = match sandboxed::sandbox_of(store, task) {
            Some(sandbox) => (vec![sandbox.outbox()], self.run.harness_socket()),
            None => (vec![store.reports(), store.pauses()], self.run.socket()),
        };
        shared_dirs.iter().try_for_each(|shared_dir| atomic::make_folder(shared_dir))?;
        let message = self.message(task, orders, place)?;
        atomic::write(&self.run.message(), message.as_bytes())?;
        let launch = harness.launch(&Turn {
            agent: &task.agent(),
            message: &message,
            run: &self.run,
            socket: &socket,
            conversation: task.attempt.conversation.as_deref(),
            earlier_cost: task
                .attempt
                .counted
                .cost_usd
                .filter(|_| task.attempt.conversation.is_some()),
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
            lacks_auto_mode: task.internal.soldier.lacks_auto_mode,
            in_pane: runner.has_terminal(),
            vx: &daemon::own_binary()?,
        })?;
        for (path, contents) in &launch.files {
            atomic::write(path, contents.as_bytes())?;
        }
        Ok(launch)
    }

    fn invocation(
        &self,
        harness: &dyn Harness,
        launch: &Launch,
        (task, order): (&Task, &Order),
        Workplace { project, camp, runner, .. }: &Workplace,
    ) -> Result<Invocation> {
        let settings = task.settings(&self.records.home)?;
        let in_camp = environment::runner((project, task, camp), &settings, &self.turn_environment);
        let mut environment = in_camp.environment()?;
        for (name, value) in &launch.env {
            environment.set(name, value);
        }
        if let (Order::Answer { text }, None) = (order, &launch.session) {
            environment.set(variable::ANSWER, text);
        }
        // By the user's own `PATH`, since the harness may be installed in their checkout.
        let program = self.turn_environment.which(harness.program(), &camp.path);
        let program = program.map_or_else(|| OsString::from(harness.program()), Into::into);
        let words = [&launch.wrapper[..], &[program], &launch.args].concat();
        let invocation = Invocation {
            input: (launch.input == Input::Message).then(|| self.run.message()),
            draws: runner.has_terminal() && launch.session.is_some(),
            ..Invocation::new(&words[0], &words[1..], &camp.path, &environment)
        };
        in_camp.confined(invocation, Some(task.attempt.harness))
    }

    /// Sees the harness's process out. It has `timeout` to leave by itself.
    pub(super) fn end_harness(
        &mut self,
        soldier: &mut Soldier,
        place: &mut Workplace,
        timeout: Duration,
    ) -> Result<()> {
        let mut shutdown = soldier.process.shut_down(timeout);
        loop {
            while let Some((event, _)) = soldier.events.pop_front() {
                if let Event::Used(total) = event {
                    self.count_usage(soldier, total)?;
                }
            }
            let Some(left) = shutdown.next_wait(&soldier.process) else { return Ok(()) };
            if let Some(incoming) = self.listen(left) {
                self.take_in(incoming, soldier, place);
            }
        }
    }

    /// Ends the harness's process, if that still runs, with all that it has started.
    pub(super) fn cut_off(&mut self, soldier: &mut Soldier, place: &mut Workplace) -> Result<()> {
        // In a pane, its id may still be on its way.
        while soldier.process.pid.is_none()
            && soldier.end.is_none()
            && place.runner.open_pane().is_some()
        {
            let Some(incoming) = self.listen(POLL_INTERVAL) else { break };
            self.take_in(incoming, soldier, place);
        }
        if soldier.process.pid.is_some() {
            // A hook that waits could keep it from leaving.
            soldier.requests.clear();
            soldier.events.iter_mut().for_each(|(_, hook)| *hook = None);
            soldier.mark.end_processes()?;
        }
        self.end_harness(soldier, place, Duration::ZERO)
    }
}
