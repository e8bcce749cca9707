//! What a page is drawn from, and what it is drawn into.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::forum::orders::Outcomes;
use crate::forum::review::{Review, Session};
use crate::forum::rounds::Version;
use crate::forum::transcript::Transcript;
use crate::store::TaskId;

/// How long a page trusts what it has read from git. Files can change with no sign in a record or a branch.
pub const MAX_AGE: Duration = Duration::from_secs(10);

pub struct Scene<'a> {
    pub review: &'a Review,
    pub(in crate::forum) session: &'a Session,
    pub transcript: &'a Transcript,
    pub look: &'a Look,
    pub outcomes: Outcomes,
    /// Whether an order is carried out here, and not by the commander.
    pub can_act: bool,
}

/// How one tab looks at its page.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Look {
    /// The tasks whose log is open.
    pub logs: Vec<TaskId>,
    /// With none, the newest at the time of the first look.
    pub version: Option<Version>,
    /// Only what has changed since the general last sent.
    pub since: bool,
    /// Side by side.
    pub split: bool,
    /// Unchanged lines that are shown: a path, and the first and the last line.
    pub unfolded: Vec<(String, usize, usize)>,
    /// Generated files whose lines are wanted.
    pub opened: Vec<String>,
    /// The two tries that are set against each other. With none, the first two.
    pub old_try: Option<TaskId>,
    pub new_try: Option<TaskId>,
}

/// The HTML inside each element that has `data-part`, by its id. The outermost is `page`.
#[derive(Clone, Default)]
pub struct Parts(BTreeMap<String, Rc<str>>);

impl Parts {
    /// Gives the element that stands for it in the part around.
    pub fn add(&mut self, id: impl Display, content: Markup) -> Markup {
        self.add_drawn(id, content.0.into())
    }

    pub fn add_drawn(&mut self, id: impl Display, content: Rc<str>) -> Markup {
        self.0.insert(id.to_string(), content);
        html! { div id=(id.to_string()) data-part {} }
    }

    /// One that is gone is null.
    pub fn changes_since(&self, before: &Self) -> Map<String, Value> {
        let changed = self.0.iter().filter(|(id, content)| before.0.get(*id) != Some(content));
        let gone = before.0.keys().filter(|id| !self.0.contains_key(*id));
        let changed = changed.map(|(id, content)| (id.clone(), Value::from(&**content)));
        changed.chain(gone.map(|id| (id.clone(), Value::Null))).collect()
    }
}
