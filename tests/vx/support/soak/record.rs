//! Tasks as their files have them. `vx status` would notice deaths and post wakes, and so hide
//! that nothing else does.

use std::path::PathBuf;
use std::{fmt, fs};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::mix::Shape;
use super::world::World;

#[derive(Clone, Deserialize)]
pub struct Record {
    pub id: String,
    pub name: String,
    pub status: String,
    pub reason: Option<String>,
    pub camp_branch: String,
    pub camp_path: Option<PathBuf>,
    #[serde(default)]
    pub after: Vec<String>,
    internal: Value,
}

impl Record {
    pub fn is_active(&self) -> bool {
        matches!(&*self.status, "pending" | "running")
    }

    pub fn is_resumable(&self) -> bool {
        matches!(&*self.status, "failed" | "interrupted")
    }

    /// Whether another turn needs no other task to land. A recovered one has no script for that.
    pub fn can_go_on(&self) -> bool {
        self.after.is_empty() && !self.is_recovered()
    }

    /// Whether the doctor has made it, for work that had no task.
    pub fn is_recovered(&self) -> bool {
        self.name.starts_with("recovered-")
    }

    pub fn has(&self, shape: Shape) -> bool {
        match shape {
            Shape::Sandboxed => self.internal["permissions"] == "sandboxed",
            Shape::Stacked => !self.internal["stack"]["parent"].is_null(),
            Shape::Remote => !self.internal["remote"].is_null(),
        }
    }

    /// When an earlier attempt was last put away.
    pub fn last_shelved_at(&self) -> Option<Timestamp> {
        self.internal["shelved"].as_array()?.last()?["shelved_at"].as_str()?.parse().ok()
    }

    /// Whether its record says that some of its work may be only on its machine.
    pub fn has_work_away(&self) -> bool {
        let notes = &self.internal["remote"];
        !notes["turn"].is_null() || (self.is_resumable() && notes["has_unfetched_changes"] == true)
    }

    /// The nearest task under it that is not struck, unless that has landed.
    pub fn parent(&self, world: &World) -> Option<Self> {
        let under = of(world, self.internal["stack"]["sent_from"].as_str()?)?;
        match &*under.status {
            "landed" => None,
            "struck" => under.parent(world),
            _ => Some(under),
        }
    }

    /// All that has to land for its work to be in, lowest first.
    pub fn stack(&self, world: &World) -> Vec<Self> {
        let mut stack = self.parent(world).map(|it| it.stack(world)).unwrap_or_default();
        stack.extend((self.status != "landed").then(|| self.clone()));
        stack
    }

    pub fn reason_has(&self, words: &str) -> bool {
        self.reason.as_ref().is_some_and(|reason| reason.contains(words))
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        text.contains(&self.name) || text.contains(&self.id)
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, name, status, reason, .. } = self;
        write!(f, "{name} ({id}, {status}: {})", reason.as_deref().unwrap_or("no reason"))
    }
}

pub fn of(world: &World, id: &str) -> Option<Record> {
    let path = world.store.join(format!("tasks/{id}.json"));
    let parsed = serde_json::from_slice(&fs::read(&path).ok()?);
    Some(parsed.unwrap_or_else(|error| panic!("{} is damaged: {error}", path.display())))
}

pub fn all(world: &World) -> Vec<Record> {
    listed_in(world, "tasks")
}

pub fn unstruck(world: &World) -> Vec<Record> {
    listed_in(world, "roster").into_iter().filter(|task| task.status != "struck").collect()
}

fn listed_in(world: &World, folder: &str) -> Vec<Record> {
    let entries = fs::read_dir(world.store.join(folder)).into_iter().flatten().flatten();
    entries.filter_map(|entry| of(world, entry.path().file_stem()?.to_str()?)).collect()
}
