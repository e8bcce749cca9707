//! Following a turn on another machine, until it is over or the connection is.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Error, Result};

use super::has_work_for_relay;
use crate::git::WorkState;
use crate::machine::Attachment;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::atomic;
use crate::store::input::Limit;
use crate::supervisor::{POLL_INTERVAL, Supervisor};
use crate::task::remote::Connection;
use crate::task::remote::log::LogCopy;
use crate::task::remote::protocol::{Reply, Request};
use crate::task::remote::work::Winner;
use crate::task::spending::budget;
use crate::task::supervision::restack::RestackLock;
use crate::task::turn::verdict::{self, Verdict};
use crate::task::work::proof::Proof;
use crate::task::{RemoteTurn, SoldiersPart, Stage, Status, Task};

struct FollowedTurn {
    connection: Connection,
    /// As it was when the connection was opened.
    turn: RemoteTurn,
    log: LogCopy,
    /// The latest that has come, with the camp's first port.
    soldier: Option<(Box<SoldiersPart>, Option<u16>)>,
    /// The ids of the messages and decisions that this connection has carried.
    passed_on: HashSet<String>,
    /// Why the latest work could not be taken in.
    refused_work: Option<Error>,
}

impl Supervisor<'_> {
    /// `work` is what has changed there since the last connection.
    pub(super) fn follow_remote_turn(
        &mut self,
        project: &Project,
        mut connection: Connection,
        work: Option<(WorkState, Attachment)>,
    ) -> Result<()> {
        let turn = self.task()?.remote_turn().context("it has no turn")?.clone();
        let log = LogCopy::open(&self.records, self.id, turn.id);
        connection.channel.on_news(self.socket.nudger());
        connection.channel.send(&Request::Follow(log.positions()))?;
        let mut following = FollowedTurn {
            connection,
            turn,
            log,
            soldier: None,
            passed_on: HashSet::new(),
            refused_work: None,
        };
        if let Some(work) = work {
            self.take_work(project, &mut following, work)?;
        }
        loop {
            let reply = following.connection.receive_within(Duration::ZERO, &self.log)?;
            let is_idle = reply.is_none();
            match reply {
                Some((Reply::Soldier { part, first_port }, _)) => {
                    if following.soldier.is_none() {
                        self.note_reached()?;
                    }
                    following.soldier = Some((part, first_port));
                }
                Some(other) => {
                    self.take_news(project, &mut following, other)?;
                    continue;
                }
                None => {}
            }
            let task = self.task()?;
            // A recall goes with the opening of a connection.
            if task.remote_turn().is_none_or(|turn| turn.stage != following.turn.stage) {
                return Ok(());
            }
            if self.take_latest_environment() {
                let variables =
                    following.connection.machine.setting.travelling(&self.turn_environment);
                following.connection.channel.send(&Request::Variables(variables))?;
            }
            following.pass_on(&task)?;
            if self.mirror(project, &task, &mut following)? {
                let _ = following.connection.channel.send(&Request::Settled);
                following.connection.channel.close();
                return Ok(());
            }
            if is_idle {
                self.listen(POLL_INTERVAL);
            }
        }
    }

    fn take_news(
        &self,
        project: &Project,
        following: &mut FollowedTurn,
        (reply, attached): (Reply, Attachment),
    ) -> Result<()> {
        match reply {
            Reply::Work(state) => self.take_work(project, following, (state, attached))?,
            Reply::Log(form, end) => {
                following.log.add(form, end, &Limit::FILE.read("its log", attached)?)
            }
            Reply::Doing(doing) => self.activity.mirror(doing),
            Reply::Report => {
                let report = Limit::FILE.read("its report", attached)?;
                atomic::write_if_other(&self.task()?.report_file(&self.records.store), &report)?
            }
            _ => return Err(following.connection.unexpected_reply()),
        }
        Ok(())
    }

    /// The soldier may yet amend a commit that git refuses, so that is no reason to stop.
    fn take_work(
        &self,
        project: &Project,
        following: &mut FollowedTurn,
        work: (WorkState, Attachment),
    ) -> Result<()> {
        let state = work.0.clone();
        let taken = self.receive_work(project, work, Winner::There);
        following.refused_work = taken.context("cannot bring its work home").err();
        match &following.refused_work {
            Some(error) => self.log.warn_of(error),
            None => following.connection.channel.send(&Request::Took(state))?,
        }
        Ok(())
    }

    /// Brings the record in line with the one there, and says whether the turn is over.
    fn mirror(
        &mut self,
        project: &Project,
        before: &Task,
        following: &mut FollowedTurn,
    ) -> Result<bool> {
        let Some((part, first_port)) = &following.soldier else { return Ok(false) };
        let stage = following.turn.stage;
        let counts = |task: &Task| {
            task.remote_turn().is_some_and(|turn| turn.stage == stage)
                && if stage == Stage::Followed { !part.is_behind(task) } else { part.is_final() }
        };
        if !counts(before) {
            return Ok(false);
        }
        // A turn that is to follow can put that right.
        let has_next_turn = stage != Stage::Followed && before.status() == Status::Running;
        if let Some(error) = following.refused_work.take_if(|_| part.is_final() && !has_next_turn) {
            let fix = format!("`{} TEXT` has its soldier put that right", before.command("prompt"));
            return Err(refusal!("{error:#}").hint(fix).into());
        }
        // What it has to show is judged by what has come home.
        let proof =
            part.has_finished().then(|| Proof::of(&project.repo, before)).transpose()?.flatten();
        let by_proof = |has_added_nothing| {
            verdict::by_proof(
                before.kind,
                proof.as_ref(),
                proof.as_ref().filter(|_| has_added_nothing),
            )
        };
        let restack_lock = part.is_final().then(|| RestackLock::take(&self.records, before));
        let mirror = |task: &mut Task| {
            if !counts(task) {
                return Ok(());
            }
            if stage == Stage::Followed {
                task.mirror(part, by_proof)?
            } else {
                task.mirror_recalled(part)
            }
            task.internal.remote.iter_mut().for_each(|notes| notes.port = *first_port);
            if part.is_final() {
                task.forget_remote_turn();
            }
            Ok(())
        };
        // First, so that whoever sees the turn end finds its usage in the ledger.
        self.change_usage(|task| {
            if counts(task) {
                task.take_usage(part);
            }
        })?;
        let task = self.update_and_maybe_unlock(mirror, has_work_for_relay)?;
        if task.remote_turn().is_some() {
            return self.hold_to_daily_budget(before, &task).map(|()| false);
        }
        self.start_restack(restack_lock.unwrap_or(Ok(None)), &task);
        Ok(true)
    }

    /// Only here is it known what all tasks have spent.
    fn hold_to_daily_budget(&self, before: &Task, task: &Task) -> Result<()> {
        let home = &self.records.home;
        let has_spent = before.usage != task.usage && task.status() == Status::Running;
        let Some(Ok(settings)) = has_spent.then(|| task.settings(home)) else { return Ok(()) };
        let Some(why) = budget::daily_reached(home, task, &settings)? else { return Ok(()) };
        self.apply(&Verdict::Halts(why).transition()).map(drop)
    }
}

impl FollowedTurn {
    /// Sends the messages and the answer that the soldier has been given here.
    fn pass_on(&mut self, task: &Task) -> Result<()> {
        let Some((part, _)) = self.soldier.as_ref().filter(|_| self.turn.stage == Stage::Followed)
        else {
            return Ok(());
        };
        let messages = part.lacks_messages(task).map(|it| (it.id(), Request::Amend(it.clone())));
        let answer = part.lacks_answer(task).map(|it| {
            (
                it.id(),
                Request::Answer { decision: it.id(), text: it.answer.clone().unwrap_or_default() },
            )
        });
        for (id, request) in answer.into_iter().chain(messages) {
            if self.passed_on.insert(id) {
                self.connection.channel.send(&request)?;
            }
        }
        Ok(())
    }
}
