//! Deciding which of the two git directories follows the other.

use anyhow::{Context, Result};

use super::parcel::Parcel;
use super::state::{Agreement, Inside, Outside, PrivateGit};
use crate::progress::Progress;
use crate::store::{Document, Lock};

impl PrivateGit<'_> {
    /// Makes it if need be, and lets whichever side has moved move the other. If both have, the outside
    /// wins, and the commits from inside are kept in the camp's reflog.
    pub fn reconcile(&self, progress: &dyn Progress) -> Result<()> {
        let _lock = Lock::acquire(&self.sandbox.agreement_lock())?;
        let (outside, inside) = (self.outside()?, self.inside());
        let Some(agreed) = self.agreement() else {
            self.create(&outside)?;
            return self.agree(outside, self.inside());
        };
        let has_moved_inside = agreed.outside.is_none() || inside != agreed.inside;
        let branch = self.branch.as_ref().filter(|_| has_moved_inside);
        let parcel = branch.map(|branch| self.fetch(branch, &outside)).transpose();
        let parcel = parcel.context("cannot bring its commits out of its sandbox")?;

        if let Some(before) = agreed.outside.as_ref().filter(|before| **before != outside) {
            if let Some(parcel) = &parcel {
                warn_of_clash(parcel, [before, &outside], progress);
            }
            self.give(&outside)?;
            // By the earlier reflogs, a commit that was made meanwhile is still to be fetched.
            self.agree(outside, Inside { reflogs: inside.reflogs, ..self.inside() })
        } else if let Some((parcel, branch)) = parcel.zip(branch) {
            Agreement { outside: None, ..agreed }.save(&self.sandbox.agreement())?;
            self.agree(self.follow(&parcel, branch, &outside)?, inside)
        } else {
            Ok(())
        }
    }
}

fn warn_of_clash(parcel: &Parcel, outside: [&Outside; 2], progress: &dyn Progress) {
    if let Some(head) = parcel.head.filter(|&it| outside.iter().all(|side| side.head != Some(it))) {
        progress.warn(&format!(
            "the camp was changed outside its sandbox and inside at once; the commit from inside, {}, \
             is kept off the branch, and its files are still in the camp",
            head.short()
        ));
    }
}
