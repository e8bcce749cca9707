//! Missions that are rebased one onto the other, and reach their base in one move.

use anyhow::{Context, Result, ensure};

use super::Landed;
use super::checks::{Checks, Verdict};
use super::mission::Mission;
use crate::exec::Mark;
use crate::git::{FastForward, FastForwarder, Moved};
use crate::os::environment::Changes;
use crate::progress::Progress;
use crate::task::work::commit_range::CommitRange;

pub struct Member<'a> {
    /// Its index among those that wait to land.
    pub index: usize,
    pub mission: Mission<'a>,
    pub range: CommitRange,
}

impl Member<'_> {
    /// Refuses if its soldier was set going, or somebody has committed, since it was rebased.
    pub fn refuse_changed(&self) -> Result<()> {
        self.mission.camp.refuse_changed()?;
        self.mission.camp.refuse_moved(self.range)
    }

    /// The result of its landing as far as the checks go, with no commits yet.
    pub fn checked(&self, checks: Option<Checks>, pass: Option<&Verdict>) -> Landed {
        Landed {
            checks: checks.map_or(0, Checks::count),
            flaky: pass.is_some_and(|it| it.result.is_flaky()),
            checked_earlier: pass.is_some_and(|it| it.is_earlier),
            ..Landed::nothing(self.mission.base.clone())
        }
    }

    pub fn run_hook(&self, moved: &Moved) {
        let camp = &self.mission.camp;
        let variables = Mark::checks(camp.task.id).add_to(Changes::default());
        moved.run_hook(camp.repo(), &variables, &camp.progress);
    }
}

/// Protects the objects of all but the first, which [`Mission::prepare`] has protected.
pub fn protect_from_prune(members: &[Member]) -> Result<()> {
    let [first, .., last] = members else { return Ok(()) };
    let is_whole = first.mission.camp.repo().protect_from_prune(last.range.tip, first.range.tip)?;
    ensure!(is_whole, "a prune has taken objects as the rebases wrote them");
    Ok(())
}

/// Moves the base to the last of `members`. None, if it is no longer where the first begins.
pub fn move_base(
    members: &[Member],
    forwarder: &mut FastForwarder,
    progress: &dyn Progress,
) -> Result<Option<Moved>> {
    let (first, last) = members.first().zip(members.last()).context("no mission is to land")?;
    let Mission { camp, base, .. } = &first.mission;
    let step = FastForward {
        branch: base.clone(),
        from: first.range.start,
        to: last.range.tip,
        skips_hooks: members.iter().any(|member| member.mission.camp.task.is_isolated()),
    };
    forwarder.run(camp.repo(), &step, progress).with_context(|| format!("{base} cannot follow"))
}
