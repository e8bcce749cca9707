//! `--merge`: what `vx land --merge-pr --strike` does.

use anyhow::Result;

use crate::context::Context;
use crate::git::CommitId;
use crate::ops::land::{self, Event, Options, Request};
use crate::task::Target;

/// Goes on from wherever an earlier try has got to. With a `head`, no other commit is merged.
pub fn land_and_strike(target: &Target, head: Option<CommitId>, context: &Context) -> Result<()> {
    let request = Request {
        tasks: Some(vec![target.task.id.to_string()]),
        options: Options { merge_pr: true, head, ..Options::default() },
        strike: true,
        ..Request::default()
    };
    let mut outcome = Ok(());
    land::land(context, &request, |_, event| match event {
        Event::Refused(_, error) => outcome = Err(error),
        Event::Landed(_, Some(Err(error))) => outcome = Err(error.context("cannot strike it")),
        _ => {}
    })?;
    outcome
}

pub fn note_queued(target: &Target, head: CommitId) -> Result<()> {
    let noted = target.records().change(target.task.id, |task| {
        if let Some(following) = task.following_mut() {
            following.queued = Some(head);
        }
    });
    noted.map(drop)
}
