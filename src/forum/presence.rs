//! Whether a commander is there to read a review's feedback.

use serde::Serialize;

use super::review::{Review, Session};
use crate::context::Commander;
use crate::os::environment::Environment;
use crate::project::Project;
use crate::sentinel;
use crate::store::{Lock, ProjectKey};
use crate::task::commander_panes;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    /// An awaiter or a poll would hear of feedback at once.
    Listening,
    /// A commander is alive, but is not waiting. It has no awaiter during a turn that a wake began.
    Busy,
    Absent,
}

impl Presence {
    pub fn of(review: &Review, session: &Session, environment: &Environment) -> Self {
        let (home, project) = (&review.home, session.project.as_ref());
        let has_commander_pane = |key: &ProjectKey| {
            let live =
                || Project::open(home, key).and_then(|it| commander_panes::live(&it, environment));
            home.project(key).commanders().exists() && live().is_ok_and(|it| !it.is_empty())
        };
        if Lock::is_held(&review.dir.poll_lock())
            || project.is_some_and(|key| sentinel::has_awaiter(home, key, session.commander))
        {
            Self::Listening
        } else if session.commander.is_some_and(Commander::lives)
            || project
                .is_some_and(|key| sentinel::has_commander(home, key) || has_commander_pane(key))
        {
            Self::Busy
        } else {
            Self::Absent
        }
    }
}
