//! One task of another machine's, as it is kept here.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::camp::Pool;
use crate::context::Context;
use crate::git::{Repo, WorkState};
use crate::machine::{Channel, PodStay};
use crate::ops::decide;
use crate::os::environment::Environment;
use crate::progress::Progress;
use crate::project::Project;
use crate::store::{GuestDir, Lock, TaskId, atomic};
use crate::task::lifecycle::{steer, stop};
use crate::task::remote::protocol::{Open, Reply, Request};
use crate::task::supervision::liveness;
use crate::task::work::sandboxed;
use crate::task::{Amendment, Records, Status, Target, Task, TurnId, strike};

pub type Link = Channel<Request, Reply>;

pub struct GuestTask<'a> {
    pub id: TaskId,
    pub project: Project,
    pub records: Records,
    /// With the variables that have come over the connection.
    pub context: Context<'a>,
    /// Its files that are no part of a task at home.
    pub folder: PathBuf,
    /// How its camp stood when home was last told.
    pub told: Option<WorkState>,
    /// The commits and trees that home had when the connection began.
    known_at_start: Vec<String>,
    /// Those of the work that it has last taken in since.
    last_taken: Vec<String>,
}

/// What is noted of the turns that have come from home.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum TurnNote {
    LastBegun,
    /// This turn must not begin, though its handover may still be on its way in an older connection.
    LastRecalled,
}

impl<'a> GuestTask<'a> {
    pub fn open(
        guest: &GuestDir,
        own: &Environment,
        open: &Open,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let path = guest.repository(&open.project, open.project.repo());
        // For this user alone, as are the folders that are made in it.
        atomic::make_folder(guest.path())?;
        Repo::open_guest(&path)?;
        let context = Context::new(own.clone(), Some(path), progress)?;
        let project = context.project()?;
        project.register()?;
        let mut task = Self {
            id: open.task,
            records: Records::of(&project),
            project,
            context,
            folder: guest.task(open.task),
            told: open.agreed.clone(),
            known_at_start: open.known.clone(),
            last_taken: Vec::new(),
        };
        task.add_variables(&open.variables);
        Ok(task)
    }

    pub fn add_variables(&mut self, variables: &Environment) {
        self.context.environment.extend(variables);
    }

    pub fn answer_open(&mut self, open: &Open, link: &mut Link) -> Result<()> {
        let lock = self.lock()?;
        let has_record = self.records.load(self.id)?.is_some();
        let has_turn =
            has_record && open.turn.is_some_and(|turn| self.is_noted(TurnNote::LastBegun, turn));
        if let Some(turn) = open.turn.filter(|_| open.is_recalled) {
            self.note(TurnNote::LastRecalled, turn)?;
            if has_turn {
                stop::interrupt(&self.records, self.id, self.context.progress)?;
            }
        }
        if !has_turn && !self.is_supervised() {
            PodStay::ForTask.set(&self.context.environment)?;
        }
        drop(lock);
        let has_camp =
            self.camp_complete_mark().exists() && self.pool().sound_worktree_of(self.id)?.is_some();
        // Home names no commits if it has lost the task, and then it wants no work.
        let work = if has_camp && !open.known.is_empty() { self.changed_work()? } else { None };
        let known = self.project.repo.branch_tips()?;
        match work {
            Some((state, pack)) => link
                .send_with(&Reply::Opened { has_camp, has_turn, known, work: Some(state) }, pack),
            None => link.send(&Reply::Opened { has_camp, has_turn, known, work: None }),
        }
    }

    /// Sends the state of its camp, if that has changed.
    pub fn send_work(&mut self, link: &mut Link) -> Result<()> {
        let Some((state, pack)) = self.changed_work()? else { return Ok(()) };
        link.send_with(&Reply::Work(state), pack)
    }

    fn changed_work(&mut self) -> Result<Option<(WorkState, fs::File)>> {
        let (task, repo) = (self.task()?, &self.project.repo);
        sandboxed::try_to_catch_up(&self.records, &task);
        let Some((_, worktree)) = self.pool().sound_worktree_of(self.id)? else { return Ok(None) };
        let state = worktree.work_state(repo, &task.camp_branch)?;
        if self.told.as_ref() == Some(&state) {
            return Ok(None);
        }
        let known = self.known_at_start.iter().chain(&self.last_taken).cloned();
        let pack = repo.pack_beyond(state.roots(), known)?;
        self.told = Some(state.clone());
        Ok(Some((state, pack)))
    }

    pub fn note_taken(&mut self, state: &WorkState) {
        self.last_taken = state.roots().collect();
    }

    /// Gives the soldier a message. One that has just finished gets another turn, as if the message had
    /// come a moment sooner. For one that has asked or failed, it waits in the queue.
    pub fn amend(&self, amendment: Amendment) -> Result<()> {
        let _lock = self.lock()?;
        let task = self.task()?;
        if task.amendments.iter().any(|its| its.at == amendment.at) {
            return Ok(());
        }
        let started = steer::start_turn(&self.records, &task, &self.context, |task| {
            ensure!(
                matches!(task.status(), Status::Running | Status::Done | Status::Unconfirmed),
                Stopped
            );
            task.amend(amendment.clone());
            Ok(())
        });
        match started {
            Err(error) if error.is::<Stopped>() => {
                self.records.change(self.id, |task| task.amend(amendment))
            }
            started => started,
        }
        .map(drop)
    }

    /// A failure is only a warning, since the request may have been withdrawn meanwhile.
    pub fn answer(&self, decision: String, text: String) {
        let (task, reply) = (self.id.to_string(), decide::Reply::Answer(text));
        let request = decide::Request { task, reply, decision: Some(decision) };
        if let Err(error) = decide::decide(&self.context, &request) {
            self.context.progress.warn_of(&error);
        }
    }

    /// Strikes and forgets the task. Home has its work, so only what git cannot hold is kept.
    pub fn release(&self) -> Result<()> {
        let (project, context) = (&self.project, &self.context);
        if self.records.load(self.id)?.is_some() {
            let task = self.records.change(self.id, |task| task.internal.stack = None)?;
            let options = strike::Options { discard: true, force: true, dry_run: false };
            let target = Target { project: context.project()?.into(), task };
            if let Some(folder) = strike::strike(&target, options, context)?.shelved.salvage {
                context
                    .progress
                    .warn(&format!("what git cannot hold is kept in {}", folder.display()));
            }
            for snapshot in self.pool().snapshots(self.id)? {
                project.repo.delete_ref(&snapshot.reference(), snapshot.commit)?;
            }
            let store = &project.store;
            let files = [
                target.task.report_file(store),
                store.pause(&target.task.agent()),
                store.task(self.id),
            ];
            files.iter().try_for_each(|file| atomic::remove(file))?;
        }
        atomic::remove_all(project.store.run(self.id).path())?;
        atomic::remove_all(&self.folder)?;
        PodStay::Warm.set(&context.environment)
    }

    pub fn task(&self) -> Result<Task> {
        liveness::refresh(&self.records, self.records.get(self.id)?)
    }

    pub fn pool(&self) -> Pool<'_> {
        Pool::of(&self.project)
    }

    pub fn is_supervised(&self) -> bool {
        liveness::is_supervised(&self.records, self.id)
    }

    pub fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.project.store.run(self.id).operation_lock())
    }

    pub fn note(&self, note: TurnNote, turn: TurnId) -> Result<()> {
        atomic::write(&self.file_of(note), &serde_json::to_vec(&turn)?)
    }

    pub fn is_noted(&self, note: TurnNote, turn: TurnId) -> bool {
        let noted = fs::read(self.file_of(note)).unwrap_or_default();
        serde_json::from_slice(&noted).ok() == Some(turn)
    }

    fn file_of(&self, note: TurnNote) -> PathBuf {
        self.folder.join(<&str>::from(note))
    }

    /// The file that exists once a handover has given its camp everything.
    pub fn camp_complete_mark(&self) -> PathBuf {
        self.folder.join("furnished")
    }
}

#[derive(Debug, derive_more::Display, derive_more::Error)]
#[display("it has stopped")]
struct Stopped;
