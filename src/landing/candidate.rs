//! A mission that is to land, with the checks that it must pass.

use anyhow::{Result, ensure};

use super::checks::Checks;
use super::locked_camp::LockedTask;
use super::look_ahead::LookAhead;
use super::mission::Mission;
use super::waiting_list::WaitingList;
use super::{Landed, Options};
use crate::progress::Cancelled;
use crate::project::{Project, Settings};
use crate::refusal::refusal;
use crate::task::work::merged;
use crate::task::{Status, Target, Task};

pub struct Candidate<'a> {
    pub target: &'a Target,
    /// None, if it needs no checks.
    settings: Option<Settings>,
    queue: &'a Queue<'a>,
}

/// What the missions of one command share.
pub struct Queue<'a> {
    pub list: Option<WaitingList>,
    pub look_ahead: LookAhead<'a>,
}

impl<'a> Candidate<'a> {
    pub fn new(target: &'a Target, options: &Options, queue: &'a Queue<'a>) -> Result<Self> {
        Ok(Self { target, settings: options.settings_to_check(target)?, queue })
    }

    /// Enters its camp, unless `vx stop` has taken it out. Once it is entered, `vx stop` cancels it there.
    pub fn enter(&self, locked: LockedTask<'a>, options: &'a Options) -> Result<Mission<'a>> {
        let mut mission = Mission::enter(locked, options, self.checks(options).is_some())?;
        ensure!(
            self.queue.list.as_ref().is_none_or(|list| list.has(self.target.task.id)),
            Cancelled
        );
        mission.is_known_clean = self.queue.look_ahead.has_found_clean(&mission.camp.task);
        Ok(mission)
    }

    pub fn checks(&self, options: &Options) -> Option<Checks<'_>> {
        Checks::of(self.settings.as_ref()?, options.recheck)
    }

    /// Whether one run of the checks and one move of a base can serve both.
    pub fn can_batch_with(&self, other: &Self, options: &Options) -> bool {
        let [one, other] = [self, other].map(|Self { target, settings, .. }| {
            (
                &target.project.key,
                options.base_of(&target.task),
                settings.as_ref().map(Settings::checks_digest),
                // The checks run in one camp, on the files of all.
                (target.task.is_sandboxed(), target.task.machine()),
            )
        });
        one == other
    }
}

/// A struck mission has no camp to enter, and may be in its base all the same.
pub fn struck_and_in(project: &Project, task: &Task, options: &Options) -> Result<Option<Landed>> {
    let base = options.base_of(task);
    if task.status() != Status::Struck || *base != task.camp_base || !merged::is_in(project, task)?
    {
        return Ok(None);
    }
    ensure!(
        merged::is_pulled(project, task)?,
        refusal!("it was merged upstream, and {base} is behind").hint(format!("pull {base}"))
    );
    Landed::already(project, base).map(Some)
}
