//! A mission that no other command can touch, with its camp clean and on its branch.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::checks;
use super::setback::{names, some};
use crate::camp::{Camp, Lease, Pool};
use crate::git::{CommitId, Repo, Shelter, Worktree};
use crate::os::shell;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::Lock;
use crate::task::log::Log;
use crate::task::span::Span;
use crate::task::{Kind, Records, Target, Task, halt, proof};

/// A task under its reservation, as it stands now.
pub struct Reserved<'a> {
    pub project: &'a Project,
    pub task: Task,
    pub progress: &'a dyn Progress,
    lock: Lock,
}

pub struct Hold<'a> {
    pub project: &'a Project,
    pub task: Task,
    pub progress: &'a dyn Progress,
    pub camp: Camp,
    pub worktree: Worktree,
    pub shelter: Shelter,
    _lock: Lock,
}

/// What to do about uncommitted files in the camp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uncommitted {
    Refuse,
    /// Refuse, and point to `land --commit`.
    OfferCommit,
    Commit,
}

impl<'a> Reserved<'a> {
    pub fn take(target: &'a Target, progress: &'a dyn Progress) -> Result<Self> {
        let records = target.records();
        let lock = records.reserve(&target.task, progress)?;
        let task = halt::refresh(&records, records.get(target.task.id)?)?;
        Ok(Self { project: &target.project, task, progress, lock })
    }

    pub fn refuse_busy(&self) -> Result<()> {
        let task = &self.task;
        let next = task.next_command().unwrap_or_else(|| task.command("wait"));
        ensure!(
            !task.needs_supervisor(),
            refusal!("it is still {}", task.status()).mend(format!("try again after `{next}`"))
        );
        Ok(())
    }

    /// Enters the camp, and ends the checks and the rebase that a killed command has left in it.
    /// Other changes stay, since anybody may have made them.
    pub fn enter(self) -> Result<Hold<'a>> {
        self.refuse_busy()?;
        let Self { project, task, progress, mut lock } = self;
        ensure!(
            task.kind == Kind::Mission,
            refusal!("it is a scout, which ends in a report and not in commits")
                .mend(format!("read that, then `{}`", task.command("strike")))
        );
        task.camp()?;
        let commit = task.base_commit.context("it has never started")?;
        let lease =
            Lease { task: task.id, branch: &task.camp_branch, commit, checkout: &task.checkout };
        let camp = Pool::of(project).lease(&lease, progress)?;
        let mut worktrees = project.repo.own_worktrees()?.into_iter();
        let worktree = worktrees.find(|worktree| worktree.path() == camp.path);
        let worktree = worktree.context("its camp is not a worktree that vx made")?;
        let shelter = Shelter::holding(&mut lock)?;
        let hold = Hold { project, task, progress, camp, worktree, shelter, _lock: lock };
        hold.refuse_shared_branch()?;
        if hold.task.internal.landing.at_work == Some(hold.task.internal.epoch) {
            checks::end_strays(hold.task.id)?;
            hold.worktree.break_locks(hold.repo(), &hold.task.camp_branch)?;
            let tip = hold.tip()?;
            if let Some(onto) = hold.task.internal.landing.onto
                && hold.worktree.has_remains_of_rebase(hold.repo(), tip, onto)?
            {
                hold.put_back(tip, "an interrupted rebase")?;
            } else if hold.worktree.operation().is_none() {
                // git may have finished the rebase alone, and the submodules not have followed.
                hold.worktree.catch_up_submodules(&hold.task.checkout, progress)?;
            }
        }
        hold.take_branch()?;
        Ok(hold)
    }
}

impl<'a> Hold<'a> {
    pub fn repo(&self) -> &'a Repo {
        &self.project.repo
    }

    pub fn log(&self) -> Log {
        Log::of(self.project.store.run(self.task.id))
    }

    pub fn tip(&self) -> Result<CommitId> {
        self.repo().tip(&self.task.camp_branch)?.with_context(|| {
            refusal!("its branch {} is gone", self.task.camp_branch).mend("run `vx doctor`")
        })
    }

    pub fn span(&self) -> Result<Span> {
        Span::of(self.repo(), &self.task, self.tip()?)
    }

    /// Changes the record, unless the soldier has been set going in its pane meanwhile.
    pub fn update(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.task = Records::of(self.project).update(self.task.id, |task| {
            self.refuse_changed(task)?;
            change(task);
            Ok(())
        })?;
        Ok(())
    }

    fn refuse_changed(&self, now: &Task) -> Result<()> {
        ensure!(
            now.internal.epoch == self.task.internal.epoch,
            refusal!("its soldier was set going meanwhile, and is {}", now.status())
                .mend(format!("try again after `{}`", now.command("wait")))
        );
        Ok(())
    }

    /// Notes that from here on all that changes in the camp is our doing, until [`Self::leave`].
    pub fn begin(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.update(|task| {
            task.internal.landing.at_work = Some(task.internal.epoch);
            change(task);
        })
    }

    pub fn leave(&mut self) -> Result<()> {
        self.task = Records::of(self.project).update(self.task.id, |task| {
            task.internal.landing.at_work = None;
            Ok(())
        })?;
        Ok(())
    }

    /// Moving the branch would leave another worktree with files that are not its commit's.
    fn refuse_shared_branch(&self) -> Result<()> {
        let branch = &self.task.camp_branch;
        let users = self.repo().worktrees_using(branch)?;
        let Some(other) = users.iter().find(|&path| path != self.worktree.path()) else {
            return Ok(());
        };
        bail!(
            refusal!("its branch {branch} is checked out in {}", other.display())
                .mend("switch to another branch there, and try again")
        )
    }

    /// Brings the branch to the end of the soldier's work, and the camp onto the branch.
    fn take_branch(&self) -> Result<()> {
        let (branch, place) = (&self.task.camp_branch, shell::quote(&self.camp.path));
        if let Some(operation) = self.worktree.operation() {
            bail!(
                refusal!("a `git {operation}` is half done in its camp")
                    .mend(format!("have it finished with `{} TEXT`", self.task.command("prompt")))
                    .mend(format!("or finish or abort it yourself, in {place}"))
            );
        }
        if self.worktree.branch().as_ref() == Some(branch) {
            return Ok(());
        }
        let (old, head) = (self.tip()?, self.worktree.head(self.repo())?);
        let Some(tip) = proof::tip(self.repo(), &self.task)?.filter(|&tip| Some(tip) == head)
        else {
            bail!(
                refusal!(
                    "its camp has left its branch, for a commit that does not follow on from it"
                )
                .mend(format!("to take the branch: `git -C {place} switch {branch}`"))
                .mend(format!("to take that commit: `git -C {place} switch -C {branch}`"))
            );
        };
        self.repo().move_branch(branch, old, tip)?;
        self.worktree.attach(branch)
    }

    pub fn settle_files(&self, uncommitted: Uncommitted) -> Result<()> {
        let mut files = self.worktree.remains().uncommitted()?;
        // A repository of the soldier's would be committed as a link to nowhere.
        if uncommitted == Uncommitted::Commit
            && !files.is_empty()
            && !files.iter().any(|path| self.is_repository(path))
        {
            let message = format!("Commit the remaining work of {}", self.task.name);
            self.worktree.commit_all(&message, &self.shelter)?;
            files = self.worktree.remains().uncommitted()?;
        }
        if files.is_empty() {
            return Ok(());
        }
        let mut refusal = refusal!("its camp has uncommitted work in {}", some(&names(&files)));
        if uncommitted == Uncommitted::OfferCommit {
            refusal =
                refusal.mend(format!("`{}` commits it first", self.task.command("land --commit")));
        }
        bail!(
            refusal
                .mend(format!("`{} TEXT` has the soldier see to it", self.task.command("prompt")))
        )
    }

    fn is_repository(&self, path: &Path) -> bool {
        path.ends_with(".git") || self.camp.path.join(path).join(".git").exists()
    }

    /// Makes the camp just `commit` again, and names what `culprit` had changed.
    pub fn put_back(&self, commit: CommitId, culprit: &str) -> Result<()> {
        self.refuse_changed(&Records::of(self.project).get(self.task.id)?)?;
        let (branch, survey) = (&self.task.camp_branch, self.worktree.survey()?);
        let mut changed = names(&survey.files());
        if self.worktree.operation().is_some()
            || self.worktree.branch().as_ref() != Some(branch)
            || self.repo().tip(branch)? != Some(commit)
        {
            changed.insert(0, "HEAD".into());
        }
        if !changed.is_empty() {
            let saved = self.worktree.put_back(&survey, (branch, commit), &self.shelter)?;
            let warning = format!(
                "put back what {culprit} changed in the camp of {}: {} (kept as commit {saved}); \
                 `git -C {} restore --source={saved} .` brings it back",
                self.task.name,
                some(&changed),
                shell::quote(&self.camp.path),
                saved = saved.short()
            );
            self.log().warn(&warning);
            self.progress.warn(&warning);
        }
        self.worktree.follow_submodules(&self.task.checkout, self.progress)
    }

    /// Refuses a link to a submodule's commit that would go with the camp.
    pub fn refuse_unshared_submodules(&self, span: Span) -> Result<()> {
        let (ends, checkout) = ((span.start, span.tip), &self.task.checkout);
        let unshared = self.worktree.unshared_submodules(self.repo(), ends, checkout)?;
        let Some(path) = unshared.first() else { return Ok(()) };
        let (copy, clone) = (checkout.join(path), self.camp.path.join(path));
        let mut refusal =
            refusal!("it sets the submodule {} to a commit that only its camp has", path.display())
                .mend(format!("push that commit from {}", clone.display()));
        if copy.join(".git").exists() {
            refusal = refusal.mend(format!(
                "or take it into your copy: `git -C {} fetch {} HEAD:{}`",
                shell::quote(&copy),
                shell::quote(&clone),
                self.task.camp_branch
            ));
        }
        bail!(refusal)
    }

    pub fn refuse_empty(&self, span: Span) -> Result<()> {
        ensure!(
            !span.is_empty(),
            refusal!("it has no commit of its own")
                .mend(format!("`{}` shows what its soldier did", self.task.command("log")))
        );
        Ok(())
    }
}
