//! Giving a task a camp: the one that it has, an idle one, or a new one.

use std::thread;

use anyhow::{Context as _, Result, bail};

use super::locked_slot::LockedSlot;
use super::populate::Source;
use super::step_history::Fingerprint;
use super::{Camp, Lease, Pool, Slot, Snapshot, State};
use crate::context::Context;
use crate::git::{CommitId, Link, Repo};
use crate::progress::Progress;
use crate::project::Settings;
use crate::refusal::refusal;

/// What a camp is to hold for its task.
struct Filling<'a> {
    lease: &'a Lease<'a>,
    source: Source,
    /// The commit that its files are at, if they will serve.
    warm: Option<CommitId>,
    /// Where the task's branch is, or is to be made.
    tip: CommitId,
    is_new_branch: bool,
    snapshot: Option<Snapshot>,
}

impl<'project> Pool<'project> {
    /// Gives the task a camp on its branch.
    ///
    /// A camp that it has already is left as it is. One that is half made, or was deleted by hand,
    /// is made again, and the branch stays where it is. A failure leaves nothing new behind.
    pub fn lease(self, lease: &Lease, context: &Context) -> Result<Camp> {
        self.lease_holding(lease, None, context)
    }

    /// Gives a task that has no camp one with all that `snapshot` holds.
    pub fn restore(self, lease: &Lease, snapshot: &Snapshot, context: &Context) -> Result<Camp> {
        self.lease_holding(lease, Some(snapshot.clone()), context)
    }

    fn lease_holding(
        self,
        lease: &Lease,
        mut snapshot: Option<Snapshot>,
        context: &Context,
    ) -> Result<Camp> {
        let progress = context.progress;
        self.project.register()?;
        let held = self.lock_slot_unless_cleared(lease.task, progress)?;
        if let Some(locked) = &held {
            match locked.locate()? {
                (Some(worktree), Link::Sound) if locked.slot.state == State::Ready => {
                    worktree.remove_dead_locks(lease.branch)?;
                    if lease.is_sandboxed {
                        locked.make_sandbox()?;
                    }
                    return locked.camp();
                }
                (_, Link::Foreign) => bail!(
                    refusal!("{} is no longer a worktree that vx made", locked.path().display())
                        .hint(format!("`vx strike --discard {}` salvages it", lease.task))
                ),
                // The folder is gone, but git still has its HEAD and its index.
                (Some(_), _) if locked.slot.state == State::Ready => {
                    let contents = self.contents(lease.task, lease.branch)?;
                    snapshot = self.snapshot(&contents, Some(lease.commit))?;
                }
                _ => snapshot = snapshot.or(self.pending_snapshot(lease.task)?),
            }
        }
        self.project.repo.require_task_branches()?;
        self.refuse_branch_in_use(lease, held.as_ref())?;

        let source = self.source(lease.checkout)?;
        let begin = |slot: &mut Slot| {
            slot.assign(Some((lease.task, lease.branch)), State::Preparing);
            slot.recipe = Some(source.recipe.clone());
            slot.snapshot = snapshot.as_ref().map(|snapshot| snapshot.number);
        };
        let (mut locked, warm) = match held {
            Some(mut locked) => locked.update(begin).map(|()| (locked, None))?,
            None => self.take_slot(&source, lease, begin, progress)?,
        };

        let repo = &self.project.repo;
        let existing = repo.tip(lease.branch)?;
        let tip = existing.or(snapshot.as_ref().and_then(Snapshot::tip)).unwrap_or(lease.commit);
        let filling =
            Filling { lease, source, warm, tip, is_new_branch: existing.is_none(), snapshot };
        let made = locked.fill(&filling, context);
        if made.is_err() {
            // On a full disk the ledger may refuse, while the branch can still go.
            let undone = locked.remove(progress).and(match existing {
                None => repo.delete_ref(&lease.branch.reference(), tip).map(drop),
                Some(_) => Ok(()),
            });
            undone.unwrap_or_else(|error| progress.warn(&format!("{error:#}")));
        }
        made.context("cannot make a camp")
    }

    fn refuse_branch_in_use(self, lease: &Lease, held: Option<&LockedSlot>) -> Result<()> {
        let own = held.map(LockedSlot::path);
        if let Some(other) = self.project.repo.other_worktree_using(lease.branch, own.as_deref())? {
            bail!(
                refusal!("{} is checked out in {}", lease.branch, other.display())
                    .hint("switch to another branch there")
            );
        }
        Ok(())
    }

    /// The spare camp that has least to do, with the commit that its files are at if they will serve.
    /// Or else a new camp.
    fn take_slot(
        self,
        source: &Source,
        lease: &Lease,
        begin: impl FnOnce(&mut Slot),
        progress: &dyn Progress,
    ) -> Result<(LockedSlot<'project>, Option<CommitId>)> {
        let mut spare: Vec<_> = self.slots()?.into_iter().filter(Slot::is_spare).collect();
        let settings = lease.settings.filter(|_| spare.len() > 1);
        let steps = settings.map_or(Ok(Vec::new()), |it| self.setup_at(it, lease.commit))?;
        spare.sort_by_cached_key(|slot| {
            let history = self.step_history(slot.number);
            let to_run = steps.iter().filter(|step| !history.has(step)).count();
            let is_other_kind = self.sandbox(slot.number).is_some() != lease.is_sandboxed;
            (
                !source.fits(slot),
                is_other_kind,
                to_run,
                slot.is_refreshing,
                slot.commit != Some(lease.commit),
            )
        });
        for slot in spare {
            progress.step("Looking over an idle camp");
            let Some(mut locked) = self.claim_spare(slot)? else { continue };
            if locked.slot.is_refreshing || locked.confirm_idle(progress)? {
                let warm =
                    locked.slot.commit.filter(|_| source.fits(&locked.slot) && !lease.is_fresh);
                locked.update(begin)?;
                return Ok((locked, warm));
            }
        }
        let mut slot = Slot::default();
        begin(&mut slot);
        Ok((self.new_locked_slot(slot)?, None))
    }

    /// The steps of the set-up that have `inputs`.
    pub(super) fn setup_at(
        self,
        settings: &Settings,
        commit: CommitId,
    ) -> Result<Vec<Fingerprint>> {
        let of = |step| Fingerprint::of(&self.project.repo, settings, step, commit).transpose();
        settings.setup.iter().filter_map(of).collect()
    }
}

impl LockedSlot<'_> {
    /// Takes a camp from `preparing` to `ready`.
    fn fill(&mut self, filling: &Filling, context: &Context) -> Result<Camp> {
        let &Filling { lease, ref source, warm, tip, is_new_branch, ref snapshot } = filling;
        let (project, progress) = (self.pool.project, context.progress);
        let start = snapshot.as_ref().and_then(Snapshot::head).unwrap_or(tip);
        let worktree = thread::scope(|scope| {
            // Each is a run of git, and neither needs the other.
            let (root, branch) = (project.root.as_path(), lease.branch.reference());
            let create = move || Repo::open(root)?.create_ref(&branch, tip);
            let creating = is_new_branch.then(|| scope.spawn(create));
            let worktree = self.check_out((source, warm, start), lease.is_sandboxed, progress);
            creating
                .map_or(Ok(()), |it| it.join().expect("running git does not panic"))
                .and(worktree)
        })?;
        match snapshot {
            Some(snapshot) => snapshot.place_head(&project.repo, &worktree)?,
            None => worktree.attach(lease.branch)?,
        }
        self.furnish(&worktree, source, start, context)?;
        if let Some(snapshot) = snapshot {
            snapshot.unpack(&project.repo, &worktree, source.folder(), progress)?;
            self.bring_back_salvage(snapshot, progress)?;
        }
        let camp = self.camp()?;
        self.update(|slot| (slot.state, slot.snapshot) = (State::Ready, None))?;
        Ok(camp)
    }
}
