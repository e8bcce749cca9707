//! Bringing a camp in line with the forge before a push: with a merge there, and with what others have pushed.

use anyhow::{Context as _, Result, bail, ensure};

use super::{PushTarget, is_ours};
use crate::landing::locked_camp::LockedCamp;
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::words::listed;

impl PushTarget<'_> {
    /// After a squash or a rebase on the forge, the base has the earlier work but not its commits. This moves
    /// the new commits onto the base, so that the next pull request holds only those.
    pub fn leave_merged_behind(
        &self,
        camp: &mut LockedCamp,
        range: CommitRange,
    ) -> Result<CommitRange> {
        let (repo, base) = (camp.repo(), &self.base);
        let Some(merged) = camp.task.internal.landing.merged else { return Ok(range) };
        let onto = repo
            .fetch(&self.base_remote, &base.reference())?
            .with_context(|| format!("{base} is gone"))?;
        let is_apart = |shipped| -> Result<bool> {
            Ok(!repo.reaches(merged, shipped)? && !repo.reaches(shipped, merged)?)
        };
        let old_end = match camp.task.internal.landing.shipped {
            // Somebody has rebased it before the merge. git then finds the old commits empty.
            Some(shipped)
                if repo.has_commit(shipped)
                    && is_apart(shipped)?
                    && repo.reaches(range.tip, shipped)? =>
            {
                shipped
            }
            _ => range.start,
        };
        if repo.reaches(onto, old_end)? || !repo.reaches(merged, range.start)? {
            return Ok(range);
        }
        ensure!(
            !repo.has_edited_merge(&range.commits(repo)?)?,
            refusal!("its earlier work is merged, and a merge commit keeps the rest from being moved onto {base}")
                .hint(format!("have it rebased onto {} with `{} TEXT`", onto.short(), camp.task.command("prompt")))
        );
        camp.record_rebase(range, onto)?;
        let conflicts = camp.rebase_or_abort(range, onto)?;
        if !conflicts.is_empty() {
            bail!(
                refusal!(
                    "its earlier work is merged, and the rest conflicts with {base} in {}",
                    listed(&conflicts)
                )
                .hint(format!(
                    "have its soldier run `git rebase --onto {} {}`, with `{} TEXT`",
                    onto.short(),
                    old_end.short(),
                    camp.task.command("prompt")
                ))
            );
        }
        camp.worktree.follow_submodules(&camp.task.checkout, &camp.progress)?;
        Ok(CommitRange { start: onto, tip: camp.head()? })
    }

    /// Brings what somebody else has pushed to the open pull request into a clean camp, between
    /// [`LockedCamp::begin`] and its end. A camp with no unpushed work just moves to their commit.
    pub fn take_in(&self, camp: &mut LockedCamp) -> Result<()> {
        let (repo, pushed) = (camp.repo(), camp.task.last_pushed_sha);
        if self.open.is_none() || camp.task.is_on_strangers_fork() {
            return Ok(());
        }
        let Some(there) = repo.fetch(&self.remote, &self.branch.reference())? else {
            return Ok(());
        };
        if is_ours(&camp.task, there) {
            // A push that was cut off may have arrived.
            return camp.update(|task| {
                task.last_pushed_sha = Some(there);
                Ok(())
            });
        }
        camp.progress.step(&format!("Taking in {} from {}", there.short(), self.remote.name));
        // They may have merged the base, or rebased onto it.
        let onto = repo.fetch(&self.base_remote, &self.base.reference())?;
        camp.task.internal.landing.onto = onto.or(camp.task.internal.landing.onto);
        let tip = camp.tip()?;
        if Some(tip) == pushed || repo.reaches(there, tip)? {
            camp.move_to(tip, there)?;
        } else if let Some(pushed) = pushed
            && repo.reaches(pushed, there)?
            && repo.reaches(tip, pushed)?
        {
            bail!(refusal!("somebody else has set its branch back to {}", there.short()).hint(
                format!(
                    "have its soldier drop what they removed, with `{} TEXT`",
                    camp.task.command("prompt")
                )
            ));
        } else if !repo.reaches(tip, there)? {
            camp.merge(there, "what others have pushed")?;
        }
        camp.log().note(&format!("took in {}, which somebody else has pushed", there.short()));
        camp.update(|task| {
            (task.last_pushed_sha, task.internal.landing.shipped) = (Some(there), Some(there));
            if let Some(notes) = task.pull_request_mut() {
                notes.others_tip = Some(there);
            }
            Ok(())
        })
    }
}
