//! Keeping idle camps at the base's tip and set up, in the background.
//!
//! One process does that for a project, one camp at a time, and leaves when no request is left. Whoever
//! wants the camp that it is working on ends its step and gets the camp, so nobody waits for a set-up.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::locked_slot::LockedSlot;
use super::{FailedStep, Output, Pool, Slot, State};
use crate::context::Context;
use crate::exec::Mark;
use crate::git::{BranchName, CommitId};
use crate::os::environment::Environment;
use crate::os::{daemon, variable};
use crate::progress::Progress;
use crate::project::{Permissions, Settings};
use crate::store::{Checkout, Document, Lock, atomic};

/// How long a refresh may take to let go of a camp, before a new one is made instead.
const LONGEST_HANDOVER: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Request {
    base: BranchName,
    /// Whose settings count.
    checkout: PathBuf,
}

impl Document for Request {}

impl<'project> Pool<'project> {
    /// Has the idle camps follow `base`, if there is a step that could run ahead of need.
    pub fn request_refresh(self, base: &BranchName, caller: &Environment) -> Result<()> {
        let (project, store) = (self.project, &self.project.store);
        if project.settings()?.setup.iter().all(|step| step.inputs.is_none())
            || !self.slots()?.iter().any(Slot::is_spare)
        {
            return Ok(());
        }
        let checkout = project.checkout().path().to_owned();
        Request { base: base.clone(), checkout }.save(&store.refresh_request())?;
        self.start_refreshing(caller)
    }

    /// Starts the process that serves a request, if there is one and nobody else will.
    pub fn start_refreshing(self, caller: &Environment) -> Result<()> {
        let (project, store) = (self.project, &self.project.store);
        if !store.refresh_request().exists() || Lock::is_held(&store.refresh_lock()) {
            return Ok(());
        }
        atomic::remove(&store.refresh_log())?;
        let mut command = daemon::detached(&store.refresh_log())?;
        caller.give_to(&mut command).args(["refresh-camps", "--", &project.key.to_string()]);
        daemon::disown(command.env(variable::HOME, project.home.path()));
        daemon::start(&mut command)
    }

    /// The main loop of that process.
    pub fn serve_refreshes(self, context: &Context) -> Result<()> {
        let (path, lock) =
            (self.project.store.refresh_request(), self.project.store.refresh_lock());
        // The lock is free at each look, so that no request falls between the last one and the end.
        while path.exists()
            && let Some(_lock) = Lock::try_acquire(&lock)?
        {
            let request = Request::load(&path);
            fs::remove_file(&path)?;
            let Some(Request { base, checkout }) = request? else { continue };
            let settings = Settings::load(&self.project.home, &Checkout::at(&checkout))?;
            for slot in self.slots()?.into_iter().filter(Slot::is_spare) {
                let Some(tip) = self.project.repo.tip(&base)? else { break };
                let refreshed = self.refresh(slot, tip, (&settings, Output::Background), context);
                refreshed.unwrap_or_else(|error| context.progress.warn_of(&error));
            }
        }
        Ok(())
    }

    /// Brings a spare camp to `commit` and runs the steps that have `inputs`, unless it is busy or ready.
    pub(super) fn refresh(
        self,
        slot: Slot,
        commit: CommitId,
        (settings, output): (&Settings, Output),
        context: &Context,
    ) -> Result<()> {
        let (history, wanted) =
            (self.step_history(slot.number), self.project.store.slot_wanted(slot.number));
        let is_set_up = self.setup_at(settings, commit)?.iter().all(|step| history.has(step));
        // One in whose sandbox nothing has ever run has only mirrored a camp on another machine.
        let is_mirror = settings.permissions != Permissions::Sandboxed
            && self.sandbox(slot.number).is_some_and(|sandbox| !sandbox.home().exists());
        if (is_set_up && slot.commit == Some(commit)) || is_mirror || Lock::is_held(&wanted) {
            return Ok(());
        }
        let Some(mut locked) = self.try_lock_spare(slot)? else { return Ok(()) };
        let progress = UntilWanted { listener: context.progress, wanted };
        if !locked.slot.is_refreshing && !locked.confirm_idle(&progress)? {
            return Ok(());
        }
        progress.step(&format!("Bringing camp {} to {}", locked.slot.number, commit.short()));
        let source = self.source(self.project.checkout().path())?;
        let warm = locked.slot.commit.filter(|_| source.fits(&locked.slot));
        locked.update(|slot| {
            slot.assign(None, State::Preparing);
            (slot.is_refreshing, slot.recipe) = (true, Some(source.recipe.clone()));
        })?;

        let steps = settings.setup.iter().filter(|step| step.inputs.is_some());
        let prepared = locked.prepare_spare(
            (&source, warm, commit),
            (settings, output),
            &context.reporting_to(&progress),
            // The camp is still worth keeping if a step fails, which then runs for its next task.
            |runner| Ok(runner.set_up(steps, &progress)),
        );
        match prepared {
            Err(error) => locked.remove(&progress).and(Err(error)),
            Ok(Err(_)) if progress.is_cancelled() => Ok(()),
            Ok(ran) => ran.map_err(FailedStep::with_output),
        }
    }

    /// Locks a spare camp, and takes it away from a refresh if need be. If it is still
    /// [refreshing](Slot::is_refreshing) then, that was killed, and its files are of no use.
    pub(super) fn claim_spare(self, seen: Slot) -> Result<Option<LockedSlot<'project>>> {
        let (number, store) = (seen.number, &self.project.store);
        if let Some(locked) = self.try_lock_spare(seen)? {
            return Ok(Some(locked));
        }
        let Some(_wanted) = Lock::try_acquire(&store.slot_wanted(number))? else { return Ok(None) };
        let start = Instant::now();
        loop {
            let is_over =
                !Lock::is_held(&store.refresh_lock()) || start.elapsed() > LONGEST_HANDOVER;
            let now = self.slots()?.into_iter().find(|it| it.number == number && it.is_spare());
            let Some(now) = now else { return Ok(None) };
            if now.is_refreshing && !is_over {
                Mark::warming(&self.path(number)).kill_processes()?;
            }
            match self.try_lock_spare(now)? {
                None if !is_over => thread::sleep(Duration::from_millis(5)),
                locked => return Ok(locked),
            }
        }
    }

    fn try_lock_spare(self, seen: Slot) -> Result<Option<LockedSlot<'project>>> {
        let locked = self.try_lock_slot(seen)?;
        if let Some(locked) = locked.as_ref().filter(|locked| locked.slot.is_refreshing) {
            Mark::warming(&locked.path()).kill_processes()?;
        }
        Ok(locked)
    }
}

/// Cancels once somebody wants the camp.
struct UntilWanted<'a> {
    listener: &'a dyn Progress,
    wanted: PathBuf,
}

impl Progress for UntilWanted<'_> {
    fn step(&self, what: &str) {
        self.listener.step(what);
    }

    fn warn(&self, warning: &str) {
        self.listener.warn(warning);
    }

    fn is_cancelled(&self) -> bool {
        Lock::is_held(&self.wanted) || self.listener.is_cancelled()
    }
}
