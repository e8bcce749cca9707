//! What operations must see to, whoever asks for them.

use anyhow::{Result, ensure};

use crate::context::Context;
use crate::os::variable;
use crate::project::Project;
use crate::refusal::{ErrorKind, refusal};
use crate::store::Lock;
use crate::task::storage::lookup;
use crate::task::supervision::follower;
use crate::task::{Records, Target, Task};
use crate::{landing, sentinel};

/// Guards a command that changes a task or a setting. This stops accidents, not attacks.
pub fn refuse_soldier(context: &Context, command: &str) -> Result<()> {
    ensure!(
        !context.is_soldier(),
        refusal!(
            "a soldier only looks, so `vx {command}` is refused while {} is set",
            variable::TASK
        )
        .hint("say in your last message what the commander should do")
        .of_kind(ErrorKind::Forbidden)
    );
    Ok(())
}

/// The caller's project, unless the caller is a soldier.
pub fn project_to_change(context: &Context, command: &str) -> Result<Project> {
    let project = context.project()?;
    refuse_soldier(context, command)?;
    context.refuse_agent_sandbox().map(|()| project)
}

/// The tasks that a caller can name. Dropping this starts the sentinel if it is needed, also after a
/// failure, which may have come when a soldier was on its way already.
pub(super) struct Tasks<'a> {
    context: &'a Context<'a>,
    pub project: Project,
}

impl<'a> Tasks<'a> {
    pub fn to_read(context: &'a Context) -> Result<Self> {
        let project = context.project()?;
        revive_followers(context, &project);
        Ok(Self { context, project })
    }

    pub fn to_change(context: &'a Context, command: &str) -> Result<Self> {
        let tasks = Self::to_read(context)?;
        refuse_soldier(context, command)?;
        context.refuse_agent_sandbox().map(|()| tasks)
    }

    pub fn records(&self) -> Records {
        Records::of(&self.project)
    }

    pub fn find(&self, query: &str) -> Result<Target> {
        Target::find(&self.project, query)
    }

    /// Those that are not struck, oldest first, and whether all could be read.
    pub fn unstruck(&self) -> Result<(Vec<(Records, Task)>, bool)> {
        let listing = lookup::list_tasks(&self.records(), false)?;
        self.context.warn_of_each(&listing.damaged);
        Ok((listing.found, listing.damaged.is_empty()))
    }

    /// The task, read under its lock. This works whatever is amiss in its camp.
    pub fn lock(&self, query: &str) -> Result<(Target, Lock)> {
        let target = self.find(query)?;
        landing::try_to_clear_up(&target, self.context);
        self.lock_found(target)
    }

    /// As [`lock`](Self::lock), with its camp fit to send the soldier into.
    pub fn lock_for_turn(&self, query: &str) -> Result<(Target, Lock)> {
        let target = self.find(query)?;
        landing::clear_up_after_kill(&target, self.context)?;
        self.lock_found(target)
    }

    fn lock_found(&self, mut target: Target) -> Result<(Target, Lock)> {
        let records = target.records();
        let lock = records.lock(&target.task, self.context.progress)?;
        target.task = records.get(target.task.id)?;
        Ok((target, lock))
    }
}

impl Drop for Tasks<'_> {
    fn drop(&mut self) {
        keep_sentinel(self.context);
    }
}

/// A follower gets its caller's variables, so only a command of the user's own starts one.
pub(super) fn revive_followers(context: &Context, project: &Project) {
    let is_users =
        !context.is_soldier() && !context.is_service() && context.refuse_agent_sandbox().is_ok();
    if let Some(Err(error)) = is_users.then(|| follower::revive(project, context)) {
        context.progress.warn_of(&error.context("cannot follow its pull requests again"));
    }
}

pub(super) fn keep_sentinel(context: &Context) {
    if let Err(error) = sentinel::ensure(&context.home) {
        context.progress.warn_of(&error.context("cannot start the sentinel"));
    }
}
