//! Taking a task over from its home: its record, its settings, its camp, and perhaps a turn.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::{fs, io, iter};

use anyhow::{Context, Result, ensure};

use super::guest_task::{GuestTask, TurnNote};
use crate::git::{HalfDone, PrivateGit, WorkState};
use crate::machine::{Attachment, PodStay};
use crate::store::atomic;
use crate::store::input::Limit;
use crate::task::activity::ActivityFile;
use crate::task::lifecycle::lease::lease_camp;
use crate::task::lifecycle::stop;
use crate::task::remote::protocol::Handover;
use crate::task::supervision::SupervisorLock;
use crate::task::{Kind, Task, TurnId};
use crate::{sandbox, sentinel};

impl GuestTask<'_> {
    /// Keeps an included file for the handover.
    pub fn stage(
        &self,
        path: &Path,
        mode: u32,
        is_link: bool,
        mut contents: Attachment,
    ) -> Result<()> {
        let is_inside = path.components().all(|step| matches!(step, Component::Normal(_)));
        ensure!(is_inside, "{} is not inside a camp", path.display());
        let file = self.staged().join(path);
        atomic::make_parent(&file)?;
        atomic::remove(&file)?;
        if is_link {
            let target = Limit::FILE.read("a link's target", contents)?;
            return Ok(symlink(OsString::from_vec(target), file)?);
        }
        let mut file = fs::File::options().write(true).create_new(true).mode(mode).open(file)?;
        Ok(io::copy(&mut contents, &mut file).map(drop)?)
    }

    pub fn take_over(&mut self, handover: Handover, pack: Attachment) -> Result<()> {
        let _lock = self.lock()?;
        let is_old = |turn| {
            self.is_noted(TurnNote::LastBegun, turn) || self.is_noted(TurnNote::LastRecalled, turn)
        };
        if handover.turn.is_some_and(is_old) {
            return Ok(());
        }
        let (records, context) = (&self.records, &self.context);
        let earlier = records.load(self.id)?;
        // A camp never has two soldiers.
        let may_have_soldier = |task: &Task| {
            self.is_supervised()
                || task.needs_supervisor()
                || (handover.turn.is_some() && task.status().is_resumable())
        };
        if earlier.as_ref().is_some_and(may_have_soldier) {
            stop::interrupt(records, self.id, context.progress)?;
        }
        self.take_settings(&handover)?;
        self.project.repo.add_pack(pack.into_file()?)?;
        let Handover { task, turn, is_new, base, work, report, awaited_reports, .. } = handover;
        let mut task = self.localize(task.into(), earlier, is_new);
        if task.is_sandboxed() && is_new {
            sandbox::probe::require(&context.environment)?;
        }
        if let Some(tip) = base {
            self.project.repo.set_guest_branch(&task.camp_base, tip)?;
        }
        self.take_reports(&mut task, report, awaited_reports)?;

        // As in a dispatch, the lock is taken before the task is recorded as running.
        let take_lock =
            |_| SupervisorLock::take(records, self.id)?.context("it has a soldier already");
        let supervisor = turn.map(take_lock).transpose()?;
        records.lock_unstruck()?.add(&task)?;
        let (task, camp) = lease_camp(&self.project, &task, context)?;
        if let Some((state, half_done)) = &work {
            self.take_work(&task, state, half_done.as_ref())?;
        }
        self.pool().include_from(camp.slot, &self.staged())?;
        atomic::touch(&self.camp_complete_mark())?;

        if let Some((turn, supervisor)) = turn.zip(supervisor) {
            self.begin_turn(&task, turn, supervisor)?;
        }
        if let Some(state) = work.map(|(state, _)| state).or(self.told.take()) {
            self.note_taken(&state);
            self.told = Some(state);
        }
        Ok(())
    }

    fn begin_turn(&self, task: &Task, turn: TurnId, supervisor: SupervisorLock) -> Result<()> {
        let (records, context) = (&self.records, &self.context);
        PodStay::UntilDeadline.set(&context.environment)?;
        records.log(self.id).clear()?;
        ActivityFile::of(records, self.id).begin_turn(!task.internal.set_up);
        self.note(TurnNote::LastBegun, turn)?;
        supervisor.start(&context.environment)?;
        // The sentinel ends what a killed supervisor has left running, even with no connection.
        sentinel::ensure(&context.home).unwrap_or_else(|error| context.progress.warn_of(&error));
        Ok(())
    }

    fn take_settings(&self, handover: &Handover) -> Result<()> {
        let files = [self.context.home.settings(), self.project.checkout().settings()];
        for (file, settings) in iter::zip(files, &handover.settings) {
            atomic::write_if_other(&file, &serde_json::to_vec(settings)?)?;
        }
        self.project.repo.set_guest_config(&handover.git_config)
    }

    /// Gives the record from home what is known only here.
    fn localize(&self, mut task: Task, earlier: Option<Task>, is_new: bool) -> Task {
        task.checkout.clone_from(&self.project.root);
        // Or `report_file` would give the path that the report has at home.
        task.attempt.report = None;
        task.attempt.report =
            (task.kind == Kind::Scout).then(|| task.report_file(&self.project.store));
        task.internal.set_up = !is_new && earlier.as_ref().is_some_and(|it| it.internal.set_up);
        if let Some(earlier) = earlier {
            (task.camp_slot, task.camp_path) = (earlier.camp_slot, earlier.camp_path);
        }
        task
    }

    fn take_reports(
        &self,
        task: &mut Task,
        own: Option<String>,
        awaited: Vec<(PathBuf, String)>,
    ) -> Result<()> {
        let path = task.report_file(&self.project.store);
        match own {
            Some(text) => atomic::write_if_other(&path, text.as_bytes())?,
            None => atomic::remove(&path)?,
        }
        let notes = task.internal.guest.get_or_insert_default();
        for (name, text) in awaited {
            let path =
                self.folder.join("reports").join(name.file_name().context("a report has no name")?);
            atomic::write_if_other(&path, text.as_bytes())?;
            notes.awaited_reports.push(path);
        }
        Ok(())
    }

    fn take_work(
        &self,
        task: &Task,
        state: &WorkState,
        half_done: Option<&HalfDone>,
    ) -> Result<()> {
        let (repo, branch) = (&self.project.repo, &task.camp_branch);
        let (slot, worktree) =
            self.pool().sound_worktree_of(self.id)?.context("its camp is gone")?;
        // What was half done in a pod that has gone cannot be finished here.
        let state = WorkState { operation: None, autostash: None, ..state.clone() };
        worktree.set_work_state(repo, branch, [&worktree.work_state(repo, branch)?, &state])?;
        if let Some(half_done) = half_done {
            worktree.set_half_done(half_done)?;
        }
        // The sandbox's git directory is made anew, from the camp as it is now.
        self.pool().sandbox(slot).map_or(Ok(()), |sandbox| PrivateGit::discard(&sandbox))
    }

    fn staged(&self) -> PathBuf {
        self.folder.join("included")
    }
}
